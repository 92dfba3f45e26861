"""Measures how closely each file of a patch is related to its other files.

The signs are imports, shared commits and shared identifiers. They help to spot an unrelated file.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import anyio

from agents.patches.blobs import open_blobs
from agents.workspace.git.client import Git
from agents.workspace.git.trees import Difference
from store.events.patch import Ties

MAX_FILES = 40
MAX_COMMITS = 500
MAX_CHARACTERS = 400_000
HISTORY_SECONDS = 10
NEARBY_LINES = 3

_NAME = re.compile(r"[^\W\d]\w{3,60}")
_IMPORT = re.compile(r"^.{0,200}\b(?:import|from|require|include|use|mod)\b.{0,200}", re.MULTILINE)
_PACKAGE_FILES = ("__init__", "index", "mod")


@dataclass(frozen=True)
class _FileNames:
    """The identifiers in one changed file."""

    path: str
    imported: set[str]
    """The words in its import lines."""
    names: Counter[str]
    """How often each identifier occurs, in the old or the new version."""
    changed: set[str]
    """The identifiers in and near its changed lines."""
    new: set[str]
    """The identifiers that occur in only one of the two versions."""


async def measure_ties(git: Git, head: str, changes: Sequence[Difference]) -> list[Ties]:
    """Return the ties of the first `MAX_FILES` changes, or none for a patch of one file."""
    if len(changes := changes[:MAX_FILES]) < 2:
        return []
    commits = await _commits(git, head, changes)
    async with open_blobs(git, (side for each in changes for side in (each.old, each.new))) as read:

        def measure() -> list[Ties]:
            files = [_read(each.path, read(each.old), read(each.new)) for each in changes]
            uses = sum((file.names for file in files), Counter[str]())
            return [_ties(file, files, uses, commits) for file in files]

        return await anyio.to_thread.run_sync(measure)


async def _commits(git: Git, head: str, changes: Sequence[Difference]) -> dict[str, set[int]]:
    """Find the recent commits that changed each file. Missing history counts as no commits."""
    names = {each.old_path: each.path for each in changes}
    commits: dict[str, set[int]] = {each.path: set() for each in changes}
    with anyio.move_on_after(HISTORY_SECONDS):
        recent = await git("rev-list", "--no-merges", f"-{MAX_COMMITS}", head, check=False)
        listing = await git.using(GIT_LITERAL_PATHSPECS="1")(
            "diff-tree", "--stdin", "-z", "-r", "--name-only", "--", *names,
            feed=f"{recent}\n", check=False,
        )  # fmt: skip
        commit = 0
        for field in listing.split("\0"):
            if field in names:
                commits[names[field]].add(commit)
            else:
                commit += 1
    return commits


def _read(path: str, old: str, new: str) -> _FileNames:
    old, new = old[:MAX_CHARACTERS], new[:MAX_CHARACTERS]
    before, after = (Counter(_NAME.findall(text.lower())) for text in (old, new))
    lines = [*_changed_lines(old, new), *_changed_lines(new, old)]
    return _FileNames(
        path,
        imported=set(re.findall(r"[\w-]+", " ".join(_IMPORT.findall(new or old)))),
        names=before | after,
        changed=set(_NAME.findall(" ".join(lines).lower())),
        new=before.keys() ^ after.keys(),
    )


def _changed_lines(text: str, other: str) -> list[str]:
    """Return the lines that the other text lacks, with their neighbours, in linear time."""
    lines, unmatched = text.splitlines(), Counter(other.splitlines())
    near: set[int] = set()
    for number, line in enumerate(lines):
        unmatched[line] -= 1
        if unmatched[line] < 0:
            near.update(range(max(number - NEARBY_LINES, 0), number + NEARBY_LINES + 1))
    return [line for number, line in enumerate(lines) if number in near]


def _ties(
    file: _FileNames, files: Sequence[_FileNames], uses: Counter[str], commits: dict[str, set[int]]
) -> Ties:
    others = [other for other in files if other is not file]

    def weight(names: set[str]) -> float:
        # A name that these files use often, such as a keyword, says little and gets less weight.
        return math.fsum(1 / math.sqrt(uses[name] + 4) for name in names)

    def likeness(other: _FileNames) -> float:
        shared = weight(file.changed & other.changed)
        return shared and shared / math.sqrt(weight(file.changed) * weight(other.changed))

    return Ties(
        imports=sum(_imports(file, other) or _imports(other, file) for other in others),
        commits=len(commits[file.path]),
        shared_commits=max(len(commits[file.path] & commits[other.path]) for other in others),
        likeness=round(max(map(likeness, others)), 2),
        new_names=max(len(file.new & other.new) for other in others),
    )


def _imports(file: _FileNames, other: _FileNames) -> bool:
    path = PurePosixPath(other.path)
    is_package = path.stem in _PACKAGE_FILES or path.suffix == ".go"
    return (path.parent.name if is_package else path.stem) in file.imported
