"""Reads, combines and applies patches."""

import re
import tempfile
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agents.patches.applying import ApplyResult, apply_to_checkout
from agents.patches.blobs import blobs_of, reading
from agents.patches.merging import merge
from agents.patches.rewinding import Rewound, take_back
from agents.patches.ties import ties_of
from agents.patches.weakening import weakened_tests
from agents.workspace.excerpt import MARGIN
from agents.workspace.git.client import printable, terminated
from agents.workspace.git.trees import Difference, differences
from agents.workspace.masks import masks_in
from agents.workspace.shared import WorkspaceEnvironment
from store.errors import InputError
from store.events.patch import FileChange, Ties
from store.projections.checkout import Step

_OBJECT_NAME = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# A hunk may show the middle of a private key, without the first line that the masker knows it by.
_KEY_LINE = re.compile(r"(?m)^([ +-][ \t]*|@@ [-+\d, ]+ @@ )[A-Za-z0-9+/]{64,76}={0,2}(?=\r?$)")


@dataclass(frozen=True)
class Combined:
    tree: str | None
    conflicts: list[str]
    """The files in which the first patch that does not fit meets those before it."""


class PatchStore:
    """`start` and `end` name trees or commits in the archive."""

    def __init__(self, shared: WorkspaceEnvironment) -> None:
        self._shared = shared
        self._archive = shared.archive
        # Comparing lines takes memory in step with the file, so a huge one counts as binary.
        self._git = shared.archive.git.configured("core.bigFileThreshold=16m")

    async def holds(self, start: str, end: str) -> bool:
        """An imported session has none of its patches' objects, and an old one may lack some."""
        try:
            async with self._opened(start, end):
                return True
        except InputError:
            return False

    async def files(self, start: str, end: str) -> list[FileChange]:
        async with self._opened(start, end) as changes:
            fields = iter(await self._git.paths("diff-tree", "-r", "-M", "--numstat", start, end))
        files = []
        for change in changes:
            added, removed, path = next(fields).split("\t", 2)
            if not path:  # The two names of a renamed file follow.
                next(fields), next(fields)
            files.append(_file_change(change, added, removed))
        return files

    async def ties(self, start: str, end: str, head: str) -> list[Ties]:
        """Measure the ties of the first of `files`, in their order. `head` gives the history."""
        async with self._opened(start, end) as changes:
            return await ties_of(self._git, head, changes)

    async def diff(self, start: str, end: str, limit: int | None = None) -> str:
        """Return a masked diff to read, of at most `limit` characters and a line on the cut."""
        await self._shared.learn_secrets()
        git = self._git.configured("core.quotePath=false")
        with tempfile.TemporaryFile() as spool:
            async with self._opened(start, end):
                await git.spool("diff-tree", "-p", "-M", start, end, sink=spool)
            data = spool.read(-1 if limit is None else 4 * (limit + MARGIN))
            is_whole = not spool.read(1)
        text = self._shared.masker.mask(data.decode(errors="replace"))
        text = _KEY_LINE.sub(r"\1[a line of encoded data]", text if is_whole else text[:-MARGIN])
        if is_whole and (limit is None or len(text) <= limit):
            return text
        return f"{text[:limit]}\n[The diff goes on.]\n"

    async def combine(self, start: str, patches: Iterable[tuple[str, str]]) -> Combined:
        """Lay each patch over `start` and the patches before it."""
        async with self._opened(start, start):
            tree = await self._tree(start)
            for before, after in patches:
                await self._check(before, after)
                base, theirs = await self._tree(before), await self._tree(after)
                tree, conflicts = await merge(self._archive.git, base, tree, theirs)
                if conflicts:
                    return Combined(None, [conflict.path for conflict in conflicts])
            await self._archive.keep("combined", [tree])
        return Combined(tree, [])

    async def weakened_tests(self, start: str, end: str, commands: Sequence[str] = ()) -> list[str]:
        """Say in which ways the patch may weaken the tests, or the `commands`, that judge it."""
        async with self._opened(start, end) as changes:
            lines = await weakened_tests(self._git, start, changes, commands)
        return [self._shared.masker.mask(line) for line in lines]

    async def apply(self, start: str, end: str) -> ApplyResult:
        """Merge the patch into the user's files, all of it or none."""
        async with self._opened(start, end) as changes:
            await self._refuse_masks(start, changes)
            start, end = await self._tree(start), await self._tree(end)
            return await apply_to_checkout(self._shared, start, end)

    async def take_back(self, steps: Sequence[Step]) -> Rewound:
        """Return the user's files as they are, and as they would be without these steps."""
        async with self._archive.writing():
            for step in steps:
                await self._check(step.before, step.after)
            return await take_back(self._shared, steps)

    @asynccontextmanager
    async def _opened(self, start: str, end: str) -> AsyncIterator[list[Difference]]:
        async with self._archive.writing():
            await self._check(start, end)
            yield await differences(self._git, start, end, renames=True)

    async def _check(self, start: str, end: str) -> None:
        if all(map(_OBJECT_NAME.fullmatch, (start, end))) and await self._has([start, end]):
            changes = await differences(self._git, start, end)
            if await self._has(blobs_of(e for each in changes for e in (each.old, each.new))):
                return
        raise InputError(
            "The files of this patch are not in this repository. An export does not carry them: "
            "use the patch where its session ran, or fetch the commit that it started on."
        )

    async def _has(self, objects: Iterable[str]) -> bool:
        answers = await self._git("cat-file", "--batch-check", feed=terminated(objects))
        return "missing" not in answers

    async def _tree(self, name: str) -> str:
        return await self._git("rev-parse", f"{name}^{{tree}}")

    async def _refuse_masks(self, start: str, changes: list[Difference]) -> None:
        """A mask cannot be traced to its secret, so any that the project lacked counts as one."""
        async with reading(self._git, (change.new for change in changes)) as read:
            # Without its zero bytes, a mask in UTF-16 reads like any other.
            found = {
                mask: change.path
                for change in changes
                for mask in masks_in(read(change.new).replace("\0", ""))
            }
        for mask, path in found.items():
            if not await self._git("grep", "-l", "-F", "-e", mask, start, check=False):
                raise InputError(
                    f"The patch writes {mask}, the mask of a secret, into {printable(path)}. "
                    "Make that change yourself, with the real value."
                )


def _file_change(change: Difference, added: str, removed: str) -> FileChange:
    kind = "modified"
    if change.path != change.old_path:
        kind = "renamed"
    elif change.old.exists != change.new.exists:
        kind = "added" if change.new.exists else "deleted"
    binary = added == "-"
    return FileChange(
        path=printable(change.path),
        kind=kind,
        added=0 if binary else int(added),
        removed=0 if binary else int(removed),
        old_path=printable(change.old_path) if kind == "renamed" else None,
        binary=binary,
    )
