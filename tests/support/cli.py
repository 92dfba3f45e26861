"""The `hive` command, as a process of its own or inside the test's."""

import contextlib
import io
import json
import os
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

import anyio
import click

from hive import api
from hive.cli.main import hive, main
from tests.support.warm import WarmProcess

EXECUTABLE = str(Path(sys.executable).with_name("hive"))


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Hive:
    """Runs commands in a folder. Calling it saves a process's start; `start` makes a real one."""

    def __init__(self, folder, environ=None, store=None):
        self.folder = Path(folder)
        self.environ = dict(environ or {})
        self._store = store
        self._options = ["-C", str(folder), *(["--store", str(store)] if store else [])]
        self.program = shlex.join(["hive", *self._options])
        """How the commands that it suggests start."""

    def __call__(self, *arguments, code=0):
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.environ),
            mock.patch.object(sys, "argv", ["hive", *self._options, *map(str, arguments)]),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            try:
                main()
            except SystemExit as exit:
                done = Done(exit.code, out.getvalue(), err.getvalue())
        assert code is None or done.code == code, done
        return done

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [EXECUTABLE, *self._options, *map(str, arguments)]
        return subprocess.Popen(command, env=os.environ | self.environ, **options)

    @property
    def warm(self):
        """The same, but its processes start with hive's libraries loaded. See `warm.py`."""
        return _WarmHive(self.folder, self.environ, self._store)

    def process(self, *arguments, code=0, **options):
        """Run a command to its end in a process of its own, which any thread may do."""
        started = self.start(*arguments, **options)
        out, err = started.communicate(timeout=180)
        done = Done(started.returncode, out, err)
        assert code is None or done.code == code, done
        return done

    def json(self, *arguments, code=0):
        return self(*arguments, "--json", code=code).json

    def events(self, *arguments):
        return [json.loads(line) for line in self("log", *arguments, "--json").out.splitlines()]

    def aside(self, name, *arguments, **options):
        """Call a method of the Python API, which any thread may do, and which starts no process."""
        return anyio.run(partial(getattr(self._api(), name), *arguments, **options))

    def peek(self, *types, **filters):
        """Return the latest session's events, from any thread."""

        async def read():
            return [each async for each in self._api().log(types=types, **filters)]

        return anyio.run(read)

    def _api(self):
        return api.Hive(self.folder, store=self._store)

    def findings(self, *arguments):
        return {each["id"]: each for each in self.json("board", "--all", *arguments)["findings"]}

    def assert_replays(self, *session):
        result = self.json("replay", *session, code=None)
        assert result["identical"], result["divergence"]
        assert not result["reworded"]
        assert result["events"] == len(self.events(*session))

    def refusal(self, *arguments, code=2):
        """Return the error of a command that must be refused in a line or two."""
        done = self(*arguments, code=code)
        assert not done.out
        assert 1 <= len(done.err.splitlines()) <= 2, done.err
        return done.err


class _WarmHive(Hive):
    def start(self, *arguments):
        command = [EXECUTABLE, *self._options, *map(str, arguments)]
        return WarmProcess(command, os.environ | self.environ)


def all_commands(command=hive, path=""):
    """Return every Click command and group by the words that run it, in the order of the help."""
    found = {path: command}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            found |= all_commands(command.get_command(context, name), f"{path} {name}".strip())
    return found


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
