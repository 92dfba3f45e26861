"""Reads the contents of many files from git with one process."""

import tempfile
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

from agents.workspace.git.client import Git, terminated
from agents.workspace.git.trees import SUBMODULE_MODE, TreeEntry

MAX_BLOB_BYTES = 16 << 20
"""Only this much of a file is read."""


def blobs_of(entries: Iterable[TreeEntry]) -> set[str]:
    """Return the blob hashes of the entries, skipping absent files and submodules."""
    return {entry.object for entry in entries if entry.exists and entry.mode != SUBMODULE_MODE}


@asynccontextmanager
async def open_blobs(
    git: Git, entries: Iterable[TreeEntry]
) -> AsyncIterator[Callable[[TreeEntry], str]]:
    """Fetch the entries' contents, and yield a function that returns the text of one.

    The contents are held in a temporary file, not in memory. An absent file reads as empty.
    """
    with tempfile.TemporaryFile() as spool:
        await git.spool("cat-file", "--batch", feed=terminated(blobs_of(entries)), sink=spool)
        offsets = {}
        while header := spool.readline():
            name, _, size = header.decode().split()
            offsets[name] = spool.tell(), int(size)
            spool.seek(int(size) + 1, 1)

        def read(entry: TreeEntry) -> str:
            offset, size = offsets.get(entry.object, (0, 0))
            spool.seek(offset)
            return spool.read(min(size, MAX_BLOB_BYTES)).decode("utf-8-sig", "replace")

        yield read
