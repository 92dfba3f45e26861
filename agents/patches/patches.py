"""`PatchStore`, through which the rest of hive reads, combines, applies and reverts patches."""

import re
import tempfile
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agents.patches.applying import ApplyResult, apply_to_checkout
from agents.patches.blobs import blobs_of, open_blobs
from agents.patches.branching import BranchResult, commit_on_branch
from agents.patches.merging import merge
from agents.patches.rewinding import RewindPlan, plan_rewind
from agents.patches.ties import measure_ties
from agents.patches.weakening import weakened_tests
from agents.testing.layout import is_test_side
from agents.workspace.excerpt import MAX_SECRET_LENGTH
from agents.workspace.git.client import printable, terminated
from agents.workspace.git.trees import Difference, differences, with_entries
from agents.workspace.masks import masks_in
from agents.workspace.shared import SharedState
from store.errors import InputError
from store.events.patch import FileChange, Ties
from store.projections.checkout import CheckoutStep

_OBJECT_NAME = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# Matches a line of base64 in a diff. A hunk may show the middle of a private key, without the
# header line by which the masker recognises one.
_KEY_LINE = re.compile(r"(?m)^([ +-][ \t]*|@@ [-+\d, ]+ @@ )[A-Za-z0-9+/]{64,76}={0,2}(?=\r?$)")


@dataclass(frozen=True)
class CombineResult:
    """The tree with all patches applied, or None and the conflicts."""

    tree: str | None
    conflicts: list[str]
    """The conflicting files of the first patch that does not merge with those before it."""


class PatchStore:
    """Operations on a session's patches. `start` and `end` are trees or commits in the archive."""

    def __init__(self, shared: SharedState) -> None:
        self._shared = shared
        self._archive = shared.archive
        # A diff needs memory in proportion to the file, so treat a huge file as binary.
        self._git = shared.archive.git.with_config("core.bigFileThreshold=16m")

    async def holds(self, start: str, end: str) -> bool:
        """Whether the archive has all the objects of the patch.

        An imported session has none of them, and an old session may lack some.
        """
        try:
            async with self._checked_changes(start, end):
                return True
        except InputError:
            return False

    async def files(self, start: str, end: str) -> list[FileChange]:
        """List the changed files with their line counts. Their `ties` are not filled in."""
        async with self._checked_changes(start, end) as changes:
            fields = iter(await self._git.paths("diff-tree", "-r", "-M", "--numstat", start, end))
        files = []
        for change in changes:
            added, removed, path = next(fields).split("\t", 2)
            if not path:  # The two names of a renamed file follow.
                next(fields), next(fields)
            files.append(_file_change(change, added, removed))
        return files

    async def ties(self, start: str, end: str, head: str) -> list[Ties]:
        """Measure how related each file is to the others, in the order of `files`.

        A large patch gets results for its first files only. The history is read from `head`.
        """
        async with self._checked_changes(start, end) as changes:
            return await measure_ties(self._git, head, changes)

    async def diff(self, start: str, end: str, limit: int | None = None) -> str:
        """Return the masked diff. After `limit` characters it is cut, and a line says so."""
        await self._shared.learn_secrets()
        git = self._git.with_config("core.quotePath=false")
        with tempfile.TemporaryFile() as spool:
            async with self._checked_changes(start, end):
                await git.spool("diff-tree", "-p", "-M", start, end, sink=spool)
            data = spool.read(-1 if limit is None else 4 * (limit + MAX_SECRET_LENGTH))
            is_whole = not spool.read(1)
        text = self._shared.masker.mask(data.decode(errors="replace"))
        text = _KEY_LINE.sub(
            r"\1[a line of encoded data]", text if is_whole else text[:-MAX_SECRET_LENGTH]
        )
        if is_whole and (limit is None or len(text) <= limit):
            return text
        return f"{text[:limit]}\n[The diff goes on.]\n"

    async def combine(self, start: str, patches: Iterable[tuple[str, str]]) -> CombineResult:
        """Merge the patches, each a pair of start and end, onto `start` in order."""
        async with self._checked_changes(start, start):
            tree = await self._tree(start)
            for before, after in patches:
                await self._check(before, after)
                base, theirs = await self._tree(before), await self._tree(after)
                tree, conflicts = await merge(self._archive.git, base, tree, theirs)
                if conflicts:
                    return CombineResult(None, [conflict.path for conflict in conflicts])
            await self._archive.keep("combined", [tree])
        return CombineResult(tree, [])

    async def weakened_tests(self, start: str, end: str, commands: Sequence[str] = ()) -> list[str]:
        """Describe how the patch may weaken the tests, or the `commands`, that check it."""
        async with self._checked_changes(start, end) as changes:
            lines = await weakened_tests(self._git, start, changes, commands)
        return [self._shared.masker.mask(line) for line in lines]

    async def with_tests_of(self, start: str, end: str) -> str:
        """Return the tree of `start`, with the patch's changes to tests and their data only."""
        async with self._archive.writing():
            changes = await differences(self._git, start, end)
            entries = ((each.path, each.new) for each in changes if is_test_side(each.path))
            tree = await with_entries(self._git, start, entries)
            await self._archive.keep("combined", [tree])
        return tree

    async def apply(self, start: str, end: str, *, is_rewind: bool = False) -> ApplyResult:
        """Merge the patch into the user's files: all of it or none."""
        async with self._checked_changes(start, end) as changes:
            await self._reject_masked_secrets(start, changes)
            start, end = await self._tree(start), await self._tree(end)
            return await apply_to_checkout(self._shared, start, end, is_rewind=is_rewind)

    async def commit(
        self, start: str, end: str, *, began_at: str, name: str, message: str
    ) -> BranchResult:
        """Commit the patch on a new branch, as `commit_on_branch` describes."""
        async with self._checked_changes(start, end) as changes:
            await self._reject_masked_secrets(start, changes)
            start, end = await self._tree(start), await self._tree(end)
            return await commit_on_branch(
                self._shared, start, end, began_at=began_at, name=name, message=message
            )

    async def plan_rewind(self, steps: Sequence[CheckoutStep]) -> RewindPlan:
        """Work out the user's files without these steps of a chat. No file is changed."""
        async with self._archive.writing():
            for step in steps:
                await self._check(step.before, step.after)
            return await plan_rewind(self._shared, steps)

    @asynccontextmanager
    async def _checked_changes(self, start: str, end: str) -> AsyncIterator[list[Difference]]:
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

    async def _reject_masked_secrets(self, start: str, changes: list[Difference]) -> None:
        """Raise `InputError` if the patch writes the mask of a secret into a file.

        A mask cannot be traced back to a secret, so every mask that is not in `start` counts.
        """
        async with open_blobs(self._git, (change.new for change in changes)) as read:
            # Remove NUL bytes, so that a mask in a UTF-16 file is found too.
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
