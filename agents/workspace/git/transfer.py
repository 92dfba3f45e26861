"""Moves git objects between repositories, such as two machines' archives, without a remote."""

from collections.abc import Iterable, Sequence
from typing import IO

from agents.workspace.git.client import Git, printable, terminated

MAX_ANCESTORS = 5000
"""How far back two repositories look for the commits that they have in common."""
_RECENT_TREES = 20


async def ancestors(git: Git, tips: Iterable[str]) -> list[str]:
    """List these commits and the latest of those before them."""
    walk = ("rev-list", f"--max-count={MAX_ANCESTORS}", "--ignore-missing", "--stdin")
    return (await git(*walk, feed=terminated(tips))).split()


async def present(git: Git, names: Iterable[str]) -> list[str]:
    """Return those of the objects that the repository has."""
    answers = await git("cat-file", "--batch-check", "--buffer", feed=terminated(names))
    return [line.split()[0] for line in answers.splitlines() if not line.endswith("missing")]


async def files_that_gained(git: Git, texts: Sequence[str], old: str, new: str) -> list[str]:
    """List the files that hold one of the texts in the commit `new`, and none in `old`."""

    async def holders(commit: str) -> set[str]:
        search = ("grep", "-lzF", "-f", "-", commit, "--")
        found = await git(*search, feed=terminated(texts), check=False)
        return {printable(each.partition(":")[2]) for each in found.split("\0")[:-1]}

    found = await holders(new) if texts and old != new else set()
    return sorted(found and found - await holders(old))


async def unpack(git: Git, pack: IO[bytes]) -> None:
    await git.pipe("unpack-objects", "-q", source=pack, sink=None)


class Peer:
    """What the other side is known to have."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._commits: list[str] = []
        """Those that it has with their history."""
        self._start: list[str] = []
        self._later: dict[str, None] = {}

    def has_history(self, commits: Iterable[str]) -> None:
        self._commits = list(commits)

    def has_start(self, commits: Iterable[str]) -> None:
        """Note the commits that all later trees are made from."""
        self._start = list(commits)

    def has(self, names: Iterable[str]) -> None:
        for name in names:
            self._later.pop(name, None)
            self._later[name] = None

    def lacks(self, names: Iterable[str]) -> list[str]:
        return sorted(n for n in names if n not in self._later and n not in self._start)

    async def pack(self, names: Iterable[str], sink: IO[bytes], *, whole: bool = False) -> None:
        """Append a pack with what the other side lacks of these commits and trees.

        With `whole`, they may be commits on any branch, and not only work made from the start.
        """
        known = [*self._start, *list(self._later)[-_RECENT_TREES:]]
        excluded = [*self._start, *(f"{each}^{{tree}}" for each in known)]
        revisions = [*names, *(f"^{each}" for each in [*excluded, *self._commits * whole])]
        options = ("--revs", "--stdout", "--quiet", "--delta-base-offset", "--missing=allow-any")
        await self._git.spool("pack-objects", *options, sink=sink, feed=terminated(revisions))
