"""Starts `hive` as a real process, forked from one that has already imported its libraries.

That saves a test some seconds. The process has its own id, locks and signals, and can be killed.
A test of how hive starts or exits, or one that gives it a terminal or input, needs `Hive.start`.
"""

import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from hive.__main__ import main

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


class WarmProcess:
    """The part of `subprocess.Popen` that the tests use."""

    def __init__(self, command, environ):
        ours, theirs = zip(*(_CONTEXT.Pipe(duplex=False) for _ in range(2)), strict=True)
        self._process = _CONTEXT.Process(target=_run, args=(command, environ, theirs), daemon=True)
        self._process.start()
        self.kill = self._process.kill
        self.stdout, self.stderr = (os.fdopen(os.dup(each.fileno())) for each in ours)
        for end in (*ours, *theirs):
            end.close()

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self._process.is_alive():
            os.kill(self._process.pid, number)

    def communicate(self, timeout=180):
        with self.stdout, self.stderr, ThreadPoolExecutor() as threads:
            out, err = threads.submit(self.stdout.read), threads.submit(self.stderr.read)
            self._process.join(timeout)
            if is_hanging := self._process.is_alive():
                self.kill()
        assert not is_hanging, err.result()
        return out.result(), err.result()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.communicate()


def _run(command, environ, outputs):
    for descriptor, pipe in enumerate(outputs, start=1):
        with pipe:
            os.dup2(pipe.fileno(), descriptor)
    sys.stdout, sys.stderr = os.fdopen(1, "w"), os.fdopen(2, "w", buffering=1)
    os.environ.clear()
    os.environ.update(environ)
    sys.argv = command
    main()
