import os
from contextlib import ExitStack
from datetime import datetime, timedelta
from unittest import mock

import anyio
import pytest

from hive.runtime.observer import RunObserver
from hive.sessions.project import Project
from tests.support.installing import configure, use_judge
from tests.support.system_one import SystemOneServer


@pytest.fixture(params=["active", "shadow", "no answer"])
def mode(request):
    return request.param


@pytest.fixture
def judge(hive):
    """Give one point to a scripted judge, and switch the others off. Call it after `serve`."""
    with ExitStack() as servers:

        def start(point, script, mode="active", settings=""):
            broken = "empty object" if mode == "no answer" else None
            answer = script if callable(script) else lambda _: script
            server = servers.enter_context(SystemOneServer(answer, broken=broken))
            chosen = "shadow" if mode == "shadow" else "active"
            configure(f'{settings}\n[points."{point}"]\nmode = "{chosen}"\ntimeout = 60\n')
            use_judge(hive, server, point)
            return server

        yield start


@pytest.fixture
def skip_ahead(monkeypatch):
    """Move a live session's clock on by some seconds."""
    skipped = []

    class Clock:
        @staticmethod
        def now(zone):
            return datetime.now(zone) + timedelta(seconds=sum(skipped))

    monkeypatch.setattr("store.journal.live.datetime", Clock)
    return skipped.append


@pytest.fixture
def attend(hive):
    """Launch a session with a scripted user: an async function of the user's journal."""

    def launched(launch, person):
        class Person(RunObserver):
            is_interactive = True

            async def attend(self, user):
                with anyio.fail_after(90):
                    await person(user)

        with mock.patch.dict(os.environ, hive.environ):
            return anyio.run(launch, Project.find(hive.folder), Person())

    return launched
