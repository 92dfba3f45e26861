"""Finds the files that a command reaches without naming them: by a wildcard, or in a search."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from agents.shell_rules.call import COMPUTED, WILDCARD, ShellCall, has_option, operands
from agents.shell_rules.forbidden import read_operands, written_operands
from agents.shell_rules.git import GitCall
from agents.shell_rules.unwrapping import calls_in
from store.events.capability import BanKind

_GREPS = ("grep", "egrep", "fgrep")
_SEARCH_OF_A_PIPE = re.compile(r"\|\s*(rg|ag)\b")


def files_swept_by(
    command: str, root: Path, listed: Sequence[str], *, sees_ignored: bool
) -> Iterator[tuple[BanKind, str]]:
    """Yield each use, with its path from `root`. `listed` are the files that are not ignored."""
    folder = root
    for call in calls_in(command):
        if call.program == "cd":
            folder = folder.joinpath(*operands(call.arguments)[:1])
        if COMPUTED in str(folder):
            return
        written = [each for each in (*call.writes, *written_operands(call)) if WILDCARD in each]
        yield from (("edit", each) for each in _existing(written, folder, root))
        git = GitCall.of(call.arguments) if call.program == "git" else None
        is_git_grep = git is not None and git.verb == "grep"
        words = operands(git.arguments)[1:] if git and is_git_grep else read_operands(call)
        if is_git_grep or _is_search(call, command):
            places = list(_existing(words, folder, root)) or [os.path.relpath(folder, root)]
            walks = sees_ignored and call.program in _GREPS
            for place in places:
                names = _walk(root, place) if walks else listed
                below = (each for each in names if _is_below(each, place))
                yield from (("read", each) for each in below if _is_searched(each, call))
        else:
            found = _existing([each for each in words if WILDCARD in each], folder, root)
            yield from (("read", each) for each in found if (root / each).is_file())


def _is_search(call: ShellCall, command: str) -> bool:
    if call.program in _GREPS:
        return has_option(call.arguments, "rR", "recursive", "dereference-recursive")
    return call.program in ("rg", "ag") and not _SEARCH_OF_A_PIPE.search(command)


def _existing(words: Sequence[str], folder: Path, root: Path) -> Iterator[str]:
    for word in (each for each in words if COMPUTED not in each):
        pattern = word.replace(WILDCARD, "") if WILDCARD in word else glob.escape(word)
        for name in glob.iglob(pattern, root_dir=folder):  # noqa: PTH207
            yield os.path.relpath(folder / name, root)


def _walk(root: Path, place: str) -> Iterator[str]:
    yield place
    for folder, folders, files in () if place.startswith("..") else os.walk(root / place):
        folders[:] = [each for each in folders if each != ".git"]
        start = os.path.relpath(folder, root)
        yield from (os.path.normpath(f"{start}/{each}") for each in files)


def _is_below(name: str, place: str) -> bool:
    return name != "." and (place == "." or f"{name}/".startswith(f"{place}/"))


def _is_searched(path: str, call: ShellCall) -> bool:
    """Whether a file passes grep's `--include`, `--exclude` and `--exclude-dir`."""
    *folders, name = path.split("/")

    def matches(option: str, parts: Sequence[str]) -> list[bool]:
        given = (each.removeprefix(option) for each in call.arguments if each.startswith(option))
        return [any(fnmatchcase(p, each.replace(WILDCARD, "")) for p in parts) for each in given]

    is_excluded = any(matches("--exclude=", [name]) + matches("--exclude-dir=", folders))
    return not is_excluded and any(matches("--include=", [name]) or [True])
