"""Reads the files that a language server is asked about, from the checkpoints."""

from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from agents.patches.blobs import reading
from agents.workspace.git import Git
from agents.workspace.trees import Entry

MOST_DEPENDENTS = 20
LARGEST_FILE = 1 << 20

_NAMED_FOR_THEIR_FOLDER = ("__init__", "index", "mod")


async def texts_in(git: Git, tree: str, paths: Collection[str]) -> dict[str, str]:
    """Leave out what is not there, is no plain file, or is too large to have been written."""
    entries = {}
    for row in await git.using(GIT_LITERAL_PATHSPECS="1").paths(
        "ls-tree", "-l", tree, "--", *paths
    ):
        facts, path = row.split("\t", 1)
        mode, _, name, size = facts.split()
        if mode.startswith("100") and int(size) <= LARGEST_FILE:
            entries[path] = Entry(mode, name)
    async with reading(git, entries.values()) as read:
        return {path: read(entry) for path, entry in entries.items()}


async def dependents(
    git: Git, tree: str, changed: Sequence[str], endings: Sequence[str]
) -> list[str]:
    """Return files that mention a changed one by name, as an import of it does."""
    names = [word for path in changed for word in ("-e", module_name(path))]
    kinds = [f":(icase)*{ending}" for ending in endings]
    found = await git("grep", "-z", "-l", "-w", "-F", *names, tree, "--", *kinds, check=False)
    paths = [each.removeprefix(f"{tree}:") for each in found.split("\0") if each]
    return [path for path in paths if path not in changed][:MOST_DEPENDENTS]


def module_name(path: str) -> str:
    file = PurePosixPath(path)
    return (file.parent.name if file.stem in _NAMED_FOR_THEIR_FOLDER else "") or file.stem
