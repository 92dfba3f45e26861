"""What the tests of the commands share."""

import zlib

from tests.support.repository import git


def replace_in(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def archived_text(repository):
    """Return all that a bee's git can read."""
    archive = next(repository.glob(".git/hive/*/checkpoints.git"))
    objects = git(archive, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    return git(archive, "show", *objects.split())


def stored_bytes(repository):
    """Every byte under hive's folder, and whatever in them can be decompressed."""
    files = [each.read_bytes() for each in (repository / ".git/hive").rglob("*") if each.is_file()]
    for data in list(files):
        place = -1
        while (place := data.find(b"x", place + 1)) >= 0:
            try:
                files.append(zlib.decompressobj().decompress(data[place : place + 100_000]))
            except zlib.error:
                continue
    return b"\n".join(files)
