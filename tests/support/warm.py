"""Starts `hive` as a real process, forked from one that has already imported its libraries.

That saves a test some seconds. The process has its own id, locks and signals, and can be killed.
A test of how hive starts or exits, or one that reads a pipe as it fills, needs `Hive.start`.
"""

import multiprocessing
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hive.__main__ import main

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


class WarmProcess:
    """The part of `subprocess.Popen` that the tests use."""

    def __init__(self, command, environ):
        self._folder = TemporaryDirectory()
        self._outputs = [Path(self._folder.name, name) for name in ("out", "err")]
        self._process = _CONTEXT.Process(target=_run, args=(command, environ, self._outputs))
        self._process.start()
        self.kill = self._process.kill

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self._process.pid, number)

    def communicate(self, timeout=180):
        self._process.join(timeout)
        if is_hanging := self._process.is_alive():
            self.kill()
        with self._folder:
            out, err = (each.read_text() for each in self._outputs)
        assert not is_hanging, err
        return out, err

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.communicate()


def _run(command, environ, outputs):
    for descriptor, file in enumerate(outputs, start=1):
        with file.open("w") as opened:
            os.dup2(opened.fileno(), descriptor)
    os.environ.clear()
    os.environ.update(environ)
    sys.argv = command
    main()
