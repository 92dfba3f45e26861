"""Holds a chat with no terminal: each message is sent once the queen and her bees are done."""

import os
from unittest import mock

import anyio

from hive.commands import launch
from hive.commands.messages import event_for
from hive.runtime.observer import RunObserver
from hive.sessions.project import Project
from store.events.event import QUEEN
from store.events.session import SessionFinished


class _User(RunObserver):
    is_interactive = True

    def __init__(self, script):
        self._script = script

    async def attend(self, user):
        session = user.session

        def is_idle():
            return not (session.steering.is_engaged or session.steering.undelivered(QUEEN))

        for each in self._script:
            if callable(each):
                await anyio.to_thread.run_sync(each)
            else:
                text, *meanwhile = [each] if isinstance(each, str) else each
                await user.record(event_for(session, text, None, "message"))
                for holds, *said in meanwhile:
                    await user.until(holds)
                    await user.record(event_for(session, *said))
                await user.until(is_idle)
        await user.record(SessionFinished(status="done"))


def chat(hive, *script, **flags):
    """Each item is a message, or a function to run between two.

    A message can come in a list with what is said meanwhile, each as (when, text, to, kind).
    """
    with mock.patch.dict(os.environ, hive.environ):
        return anyio.run(launch.chat, Project.find(hive.folder), "", flags, _User(script))


def chat_once(hive, message, **flags):
    """With nobody attending, the chat ends by itself."""
    with mock.patch.dict(os.environ, hive.environ):
        return anyio.run(launch.chat, Project.find(hive.folder), message, flags, RunObserver())
