"""Finds and kills the processes that commands started.

Each command gets a mark: a random token in an environment variable, which its descendants inherit.
Unlike a process id, a mark passes only to the same bee's next command, once they are all gone.

On macOS, where this has never been run, a process is missed if it leaves its session, clears its
environment and loses its parent all at once. On Linux it is found, through `supervisor.py`.
"""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil

MARK_VARIABLE = "HIVE_COMMAND_MARK"
"""The environment variable that holds the mark."""
_GRACE_SECONDS = 1.0
"""How long a process gets to clean up after SIGTERM. Git, for one, removes its lock files."""


def kill_marked(marks: Collection[str]) -> None:
    """Kill every process that has one of the marks or descends from one that does. Blocks."""
    terminated = _find(marks)
    if not terminated:
        return
    _send(terminated, signal.SIGTERM)
    _wait(terminated)
    # Stop the survivors before killing them. A stopped process cannot fork, so this loop ends.
    stopped: set[psutil.Process] = set()
    while running := _find(marks, known=terminated | stopped) - stopped:
        _send(running, signal.SIGSTOP)
        stopped |= running
    _send(stopped, signal.SIGKILL)
    _wait(stopped)


def _find(marks: Collection[str], known: Iterable[psutil.Process] = ()) -> set[psutil.Process]:
    pending = list(filter(_is_alive, known))
    # Indexed by parent and by session id, which stays the same when the parent dies.
    children: dict[int, list[psutil.Process]] = defaultdict(list)
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            children[process.ppid()].append(process)
            children[os.getsid(pid)].append(process)
            if process.environ().get(MARK_VARIABLE) in marks:
                pending.append(process)
    found = set()
    while pending:
        found.add(process := pending.pop())
        pending += children.pop(process.pid, [])
    return set(filter(_is_alive, found))


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _send(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)  # psutil first checks that the id was not reused.


def _wait(processes: Collection[psutil.Process]) -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.01)
