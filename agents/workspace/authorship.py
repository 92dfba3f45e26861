"""Tells which changes in the checkout a command made itself, while the user may be editing too.

A change is the command's if its text names the path, and nobody else can have written there: the
command is over at once, or the file was written exactly as often as the text says.
"""

import ctypes
import glob
import os
import re
import struct
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agents.shell_rules.call import COMPUTED, WILDCARD, ShellCall, operands
from agents.shell_rules.forbidden import written_operands
from agents.shell_rules.unwrapping import calls_in

_COPIERS = frozenset({"cp", "mv", "ln", "install"})
_KEEP_CONTENT = frozenset({"rm", "rmdir", "unlink", "chmod", "ln"})
_INSTANT = _KEEP_CONTENT | _COPIERS | {
    "", "cd", "echo", "printf", "cat", "sed", "mkdir", "touch", "tee", "truncate",
}  # fmt: skip
"""The programs that end at once, and change only the paths that they are given."""
_MAY_SKIP = re.compile(r"\|\||\b(then|do|esac|exit)\b|&&.*[;\n]\s*\S")
"""Matches a command that can succeed without having run each of its programs."""


@dataclass
class Targets:
    """What the text of a command says that it changes."""

    writes: Counter[Path] = field(default_factory=Counter)
    """How often it writes each path. That is 0 for one that it only removes or gives a mode."""
    first_writes: Counter[Path] = field(default_factory=Counter)
    """The same, up to its first slow program. The rest may not have run if the command failed."""
    linked: set[str] = field(default_factory=set)
    """The paths from the root by which a link leads its change to a file outside the checkout."""
    is_instant: bool = True
    is_complete: bool = True
    """It changes nothing else."""


def targets_of(command: str, root: Path) -> Targets:
    """Read a command that is about to run in `root`. Wildcards are expanded."""
    targets, folder = Targets(), root
    may_skip = _MAY_SKIP.search(command) is not None
    for place, call in enumerate(calls_in(command)):
        if call.program == "cd":
            folder = folder.joinpath(*operands(call.arguments)[:1])
        is_sure = place == 0 or not may_skip
        for path, count in (writes := list(_writes_of(call, folder))):
            targets.writes[path] += count * is_sure
            targets.first_writes[path] += count * is_sure * targets.is_instant
        targets.linked.update(_linked(call, folder, root, [path for path, _ in writes]))
        targets.is_instant &= call.program in _INSTANT and not call.doubt
        is_computed = any(COMPUTED in word for word in (*call.words, *call.writes))
        targets.is_complete &= targets.is_instant and not is_computed
    return targets


def _writes_of(call: ShellCall, folder: Path) -> Iterator[tuple[Path, int]]:
    yield from ((_real(path), 1) for path in _expanded(call.writes, folder))
    if not (written := written_operands(call)) or call.program == "mkdir":
        return
    program = operands(call.arguments)[0] if call.program == "git" else call.program
    count = int(program not in _KEEP_CONTENT)
    if program not in _COPIERS:
        for path in _expanded(written, folder):
            yield from [(path, count), *([(_real(path), 0)] if count else [])]
        return
    sources = _expanded(operands(call.arguments)[call.program == "git" : -1], folder)
    yield from ((path, 0) for path in sources if program == "mv")
    for target in _expanded(written[-1:], folder):
        is_folder = os.access(f"{target}/.", os.F_OK)
        for path in [target / each.name for each in sources] if is_folder else [target]:
            yield (_real(path) if program == "cp" else path), count


def _linked(call: ShellCall, folder: Path, root: Path, changed: list[Path]) -> Iterator[str]:
    """Yield the paths that seem to be in the checkout, and lead to a changed one that is not."""
    places = (_real(path.parent) / path.name for path in changed)
    outside = [each for each in places if not each.is_relative_to(root) and _holds_data(each)]
    for path in _expanded([*call.writes, *written_operands(call)], folder) if outside else ():
        seeming = Path(os.path.normpath(path))
        if root in seeming.parents and any(each.is_relative_to(_real(path)) for each in outside):
            yield str(seeming.relative_to(root))


def _holds_data(path: Path) -> bool:
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113


def _expanded(words: Iterable[str], folder: Path) -> list[Path]:
    paths = []
    for word in (each for each in words if COMPUTED not in each + str(folder)):
        # As in bash, and not in `Path.glob`, a wildcard does not match a name's leading dot.
        name = word.replace(WILDCARD, "")
        paths += glob.glob(name, root_dir=folder) if WILDCARD in word else [name]  # noqa: PTH207
    return [folder / each for each in paths]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


_MODIFY, _CLOSE_WRITE, _MOVED_TO, _OVERFLOW = 0x2, 0x8, 0x80, 0x4000
_EVENT = struct.Struct("iIII")


class WriteCounter:
    """Counts how often some files are written or replaced, through Linux's inotify.

    `counts` lacks a file that cannot be watched, as in a new folder or on another system.
    """

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self.counts: dict[str, int] = {}
        self.descriptor = -1
        self._paths: dict[tuple[int, bytes], str] = {}
        if sys.platform != "linux":
            return
        system = ctypes.CDLL(None)
        self.descriptor = system.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        # Without the modifications between them, the kernel would report two writes as one.
        kinds = _MODIFY | _CLOSE_WRITE | _MOVED_TO
        for path in paths:
            folder, name = os.path.split(os.fsencode(root / path))
            if (watch := system.inotify_add_watch(self.descriptor, folder, kinds)) >= 0:
                self._paths[watch, name], self.counts[path] = path, 0

    def update(self) -> set[str]:
        """Count the writes since the last update, and return the files that they were to."""
        written = set()
        for watch, kind, name in self._events():
            if kind & _OVERFLOW:
                self.counts.clear()
            elif kind != _MODIFY and (path := self._paths.get((watch, name))) in self.counts:
                self.counts[path] += 1
                written.add(path)
        return written

    def close(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
        self.descriptor = -1

    def _events(self) -> Iterator[tuple[int, int, bytes]]:
        with suppress(BlockingIOError):
            while self.descriptor >= 0:
                data, start = os.read(self.descriptor, 1 << 16), 0
                while start < len(data):
                    watch, kind, _, length = _EVENT.unpack_from(data, start)
                    start += _EVENT.size + length
                    yield watch, kind, data[start - length : start].rstrip(b"\0")
