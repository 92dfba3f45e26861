"""Reads many files out of git at once."""

import tempfile
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

from agents.workspace.git.client import Git, terminated
from agents.workspace.git.trees import SUBMODULE, Entry

LARGEST = 16 << 20
"""Only this much of a file is read."""


def blobs_of(entries: Iterable[Entry]) -> set[str]:
    return {entry.object for entry in entries if entry.exists and entry.mode != SUBMODULE}


@asynccontextmanager
async def reading(git: Git, entries: Iterable[Entry]) -> AsyncIterator[Callable[[Entry], str]]:
    """Yield a function from an entry to its text. The texts wait on disk, not in memory."""
    with tempfile.TemporaryFile() as spool:
        await git.spool("cat-file", "--batch", feed=terminated(blobs_of(entries)), sink=spool)
        places = {}
        while header := spool.readline():
            name, _, size = header.decode().split()
            places[name] = spool.tell(), int(size)
            spool.seek(int(size) + 1, 1)

        def read(entry: Entry) -> str:
            place, size = places.get(entry.object, (0, 0))
            spool.seek(place)
            return spool.read(min(size, LARGEST)).decode("utf-8-sig", "replace")

        yield read
