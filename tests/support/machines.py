"""A real Temporal server, and machines that are processes with a clone and a home of their own."""

import os
import selectors
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from tests.support.cli import EXECUTABLE, wait_for
from tests.support.repository import git

KEY = "a secret that only these tests know"
TEMPORAL = shutil.which("temporal")
needs_temporal = pytest.mark.skipif(not TEMPORAL, reason="Temporal's command is not installed")


class Temporal:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        options = ["--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen([TEMPORAL, "server", "start-dev", *options], **quiet)
        self.pid = self._process.pid

    def __enter__(self):
        describe = [TEMPORAL, "task-queue", "describe", "-t", "hive", "--address", self.address]
        wait_for(lambda: subprocess.run(describe, capture_output=True).returncode == 0)
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._process.kill()
        self._process.wait()


class Line:
    """A machine's way to Temporal. While it is cut, nothing passes and no connection is closed."""

    prefix = ()

    def __init__(self, temporal):
        self._port = temporal.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.traffic = bytearray()
        self._is_whole, self._is_closed = threading.Event(), False
        self.mend()
        threading.Thread(target=self._relay, daemon=True).start()

    def cut(self):
        self._is_whole.clear()

    def mend(self):
        self._is_whole.set()

    def close(self):
        self._is_closed = True
        self.mend()

    def _relay(self):
        with selectors.DefaultSelector() as ready, ExitStack() as sockets:
            ready.register(sockets.enter_context(self._listener), selectors.EVENT_READ)
            while not self._is_closed:
                for key, _ in ready.select(0.2):
                    self._is_whole.wait()
                    with suppress(OSError, KeyError, ValueError):
                        if key.data:
                            self._pass_on(ready, key.fileobj, key.data)
                            continue
                        near = sockets.enter_context(self._listener.accept()[0])
                        far = socket.create_connection(("127.0.0.1", self._port))
                        for one, other in ((near, sockets.enter_context(far)), (far, near)):
                            one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                            ready.register(one, selectors.EVENT_READ, other)

    def _pass_on(self, ready, source, target):
        with suppress(OSError):
            if data := source.recv(1 << 16):
                self.traffic += data
                return target.sendall(data)
        for each in (source, target):
            ready.unregister(each)
            each.close()
        return None


class Machine:
    """Runs `hive join`. `settings` is the text of its own settings file."""

    def __init__(self, folder, origin, line, settings="", **environ):
        self.name, self.line = folder.name, line
        self.clone, self.home = folder / "clone", folder / "home"
        (self.home / "config/hive").mkdir(parents=True)
        (self.home / "config/hive/config.toml").write_text(settings)
        git(folder, "clone", "--quiet", "--no-local", str(origin), "clone")
        git(self.clone, "remote", "remove", "origin")
        folders = {f"XDG_{k.upper()}_HOME": str(self.home / k) for k in ("config", "cache", "data")}
        own = {"HOME": str(self.home), "HIVE_POOL_KEY": KEY, **folders, **environ}
        self._environ, self._log = os.environ | own, folder / "log"
        self.start()

    def start(self):
        command = [EXECUTABLE, "join", "--temporal", self.line.address, "--name", self.name]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*self.line.prefix, *command], cwd=self.clone, env=self._environ, stderr=log
            )

    @property
    def said(self):
        return self._log.read_text()

    def wait(self):
        wait_for(lambda: "has joined" in self.said or self.process.poll() is not None)
        assert self.process.poll() is None, self.said
        return self

    def commands(self):
        """Return the processes that run in its workspaces."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] * process.cwd().startswith(str(self.home))
        return found

    def kill(self):
        """End it and all its commands at once, as a power cut does."""
        self.process.kill()
        self.process.wait()
        for command in self.commands():
            with suppress(psutil.Error):
                command.kill()

    def leave(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)


@contextmanager
def joining(folder, temporal):
    """Provide a function that starts a machine, and kill all of them afterwards."""
    with ExitStack() as started:

        def join(name, origin, settings="", **environ):
            started.callback((line := Line(temporal)).close)
            machine = Machine(folder / name, origin, line, settings, **environ)
            started.callback(machine.kill)
            return machine

        yield join
