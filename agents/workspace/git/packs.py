"""The archive's pack files, which hold copies of the user's objects that sessions need.

Git writes no object that it can already read from the user's repository, and the user may collect
that one as garbage. Each such object is copied once for all sessions. History is not copied.
"""

import tempfile
from collections.abc import Collection, Container, Iterable
from pathlib import Path

from agents.workspace.git.client import Git, terminated
from agents.workspace.git.transfer import present

MAX_PACKS = 40
"""With more packs than this, all but the largest are merged."""


class Packs:
    """Adds and removes copies. Only one process may do so at a time."""

    def __init__(self, git: Git, objects: Path) -> None:
        self._git = git
        self._objects = objects
        self._folder = objects / "pack"

    async def copy_borrowed(self, tips: Collection[str], complete: Collection[str]) -> None:
        """Copy the objects of these commits and trees that only the user's repository has.

        The archive is known to have everything in the `complete` ones.
        """
        trees = [f"{each}^{{tree}}" for each in tips] + [f"^{each}^{{tree}}" for each in complete]
        names = await present(self._git, tips)
        unpacked = await self._not_packed({*names, *await objects_of(self._git, trees)})
        own = {file.parent.name + file.name for file in self._objects.glob("??/*")}
        await self._write(unpacked - own)
        indexes = self._folder.glob("pack-*.idx")
        if len(packs := sorted(indexes, key=lambda each: each.stat().st_size)) > MAX_PACKS:
            small = packs[:-1]
            await self._replace(small, {n for pack in small for n in await self._listing(pack)})

    async def keep_only(self, needed: Container[str]) -> None:
        """Rewrite each pack that holds an object which is not needed."""
        for unfinished in self._folder.glob("tmp_*"):
            unfinished.unlink()
        for pack in list(self._folder.glob("pack-*.idx")):
            held = await self._listing(pack)
            if len(kept := [each for each in held if each in needed]) < len(held):
                await self._replace([pack], kept)

    async def _not_packed(self, names: Iterable[str]) -> set[str]:
        with tempfile.TemporaryDirectory() as view:
            # An object folder with these packs, and without the link to the user's objects.
            Path(view, "pack").symlink_to(self._folder)
            git = self._git.using(GIT_OBJECT_DIRECTORY=view)
            answers = await git("cat-file", "--batch-check", "--buffer", feed=terminated(names))
        return {line.split()[0] for line in answers.splitlines() if line.endswith("missing")}

    async def _listing(self, index: Path) -> list[str]:
        with index.open("rb") as source, tempfile.TemporaryFile() as listing:
            await self._git.pipe("show-index", source=source, sink=listing)
            listing.seek(0)
            return [line.split()[1].decode() for line in listing]

    async def _replace(self, packs: list[Path], names: Collection[str]) -> None:
        new = await self._write(names)
        for pack in (each for each in packs if each.stem != f"pack-{new}"):
            pack.unlink()
            for file in self._folder.glob(f"{pack.stem}.*"):
                file.unlink()

    async def _write(self, names: Collection[str]) -> str:
        """Write a pack, and return its hash. Objects are copied as they are, with no new deltas."""
        if not names:
            return ""
        options = ("--quiet", "--window=0", "--compression=1", "--delta-base-offset")
        prefix = str(self._folder / "pack")
        return await self._git("pack-objects", *options, prefix, feed=terminated(sorted(names)))


async def objects_of(git: Git, revisions: Iterable[str]) -> list[str]:
    """List the objects of commits and trees, without their history and without missing ones."""
    listing = await git(
        "rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=allow-any",
        "--ignore-missing", "--stdin", feed=terminated(revisions),
    )  # fmt: skip
    return listing.split()
