"""Finds and ends the processes that commands started.

A command is known by a random mark in its environment. Unlike a process id, a mark is never
given to another process.
"""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil

MARK = "HIVE_COMMAND_MARK"
_GRACE = 1.0
"""Seconds in which a process can tidy up, as git removes its locks."""


def end_marked(marks: Collection[str]) -> None:
    """End every process that bears one of the marks or comes from one that does. Blocks."""
    asked = _find(marks)
    if not asked:
        return
    _send(asked, signal.SIGTERM)
    _wait(asked)
    # A stopped process starts no other, so this search comes to an end.
    stopped: set[psutil.Process] = set()
    while running := _find(marks, known=asked | stopped) - stopped:
        _send(running, signal.SIGSTOP)
        stopped |= running
    _send(stopped, signal.SIGKILL)
    _wait(stopped)


def _find(marks: Collection[str], known: Iterable[psutil.Process] = ()) -> set[psutil.Process]:
    pending = list(filter(_is_alive, known))
    # By parent, and by the leader of their session, which outlasts a parent's death.
    followers: dict[int, list[psutil.Process]] = defaultdict(list)
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            followers[process.ppid()].append(process)
            followers[os.getsid(pid)].append(process)
            if process.environ().get(MARK) in marks:
                pending.append(process)
    found = set()
    while pending:
        found.add(process := pending.pop())
        pending += followers.pop(process.pid, [])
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
    deadline = time.monotonic() + _GRACE
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.01)
