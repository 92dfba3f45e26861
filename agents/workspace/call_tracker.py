"""Finds what each call of a chat's queen changes in the checkout, also if hive is killed in it."""

import json
import os
import secrets
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from agents.workspace.authorship import Targets, WriteCounter, targets_of
from agents.workspace.backups import Backup, Changes, Version, is_within, stamp_of
from agents.workspace.git.client import printable
from agents.workspace.git.snapshot import tree_of_checkout
from agents.workspace.git.trees import MAX_CHANGED_PATHS, compare, differences, with_entries
from agents.workspace.overlay import with_users_files
from agents.workspace.shared import SharedState
from store.events.bee import Change


@dataclass
class TrackedCall:
    """A call that may write, and the checkout as it was before."""

    id: str
    is_exact: bool
    """It is no command, and can change only the files that it names."""
    is_instant: bool
    is_complete: bool
    writes: dict[str, int]
    first_writes: dict[str, int]
    linked: list[str]
    """These five are as in `Targets`, with paths from the root."""
    before: str = ""
    backup: Backup = field(default_factory=Backup)
    unwatched: list[str] = field(default_factory=list)
    """The tracked files that git was told not to look at."""

    def wrote(self, path: str, *, exists: bool, count: int | None, succeeded: bool) -> bool:
        """Whether a change is certainly the call's. `count` is how often the file was written."""
        if not is_within(path, self.writes):
            return False
        expected = (self.writes if succeeded else self.first_writes).get(path, 0)
        return not exists or count in (0, expected) or (self.is_instant and succeeded)


@dataclass
class _OnceIgnored:
    """The files that a call has uncovered by editing .gitignore. They stay out of snapshots."""

    paths: set[str]
    backup: Backup

    def __contains__(self, path: object) -> bool:
        """Answer for a file that a snapshot is about to record, and remember a new one."""
        if self.backup.had(str(path)):
            self.paths.add(str(path))
        return path in self.paths


class CallTracker:
    """Follows one call at a time. The call is also on disk, until the next one replaces it."""

    def __init__(self, shared: SharedState) -> None:
        self._shared = shared
        self._root = shared.checkout.root
        self._backups = shared.backups
        self._file = shared.backups.folder / "call"
        self._counts_file = shared.backups.folder / "writes"
        self._call: TrackedCall | None = None
        self._counter: WriteCounter | None = None
        self.succeeded = True
        """Whether the call's command ran to its end without an error."""

    async def snapshot(self, backup: Backup | None = None, tracked: Iterable[str] = ()) -> str:
        """Record the checkout in the archive, and return its tree.

        Files that were ignored when a `backup` was taken stay out, until they are `tracked`.
        """
        shared, file = self._shared, self._backups.folder / "uncovered"
        known = set(json.loads(file.read_text())) if file.exists() else set()
        skipped = _OnceIgnored(known.difference(tracked), backup or Backup())
        async with shared.archive.writing():
            tree = await tree_of_checkout(
                shared.user, shared.archive, "HEAD", shared.protected, skipped=skipped
            )
            await shared.archive.keep("checkout", [tree])
        if skipped.paths != known:
            self._backups.write(file, sorted(skipped.paths))
        return tree

    async def prepare(self, files: Sequence[Path], command: str) -> TrackedCall:
        """Save what a call could change. It writes the `files`, and runs the `command`."""
        self._stop_counting()
        self._call = None
        targets = targets_of(command, self._root) if command else Targets(is_instant=bool(files))
        targets.writes.update(files)
        targets.first_writes.update(files)
        is_exact = bool(files) and not command
        call = TrackedCall(
            secrets.token_hex(8),
            is_exact,
            targets.is_instant,
            targets.is_instant and targets.is_complete and self._root not in targets.writes,
            self._inside(targets.writes),
            self._inside(targets.first_writes),
            sorted(targets.linked),
        )
        # Count from before the snapshot, so that no write goes unnoticed.
        self._counter = None if is_exact else WriteCounter(self._root, call.writes)
        flagged = await self._shared.user.paths("ls-files", "-v")
        call.before = await self.snapshot(tracked=(each[2:] for each in flagged))
        call.unwatched = [each[2:] for each in flagged if each[0] in "hsS"]
        edits_ignores = any(file.name == ".gitignore" for file in files)
        take = partial(self._backups.take, only_named=is_exact and not edits_ignores)
        call.backup = await anyio.to_thread.run_sync(take, await self._covered(call), call.writes)
        return call

    def begin(self, call: TrackedCall) -> None:
        """Note that the call which was prepared last is about to run."""
        self._counts_file.unlink(missing_ok=True)
        self._backups.write(self._file, {"call": vars(call) | {"backup": vars(call.backup)}})
        self._call, self.succeeded = call, True

    async def keep_counting(self) -> None:
        """Keep the counts of writes on disk while the command runs, in case hive is killed."""
        counter, seen = self._counter, dict[str, tuple[int, str]]()
        while self._call and counter and counter.counts:
            await anyio.wait_readable(counter.descriptor)
            if written := counter.update() & counter.counts.keys():
                seen |= {path: (counter.counts[path], self._stamp(path)) for path in written}
                self._backups.write(self._counts_file, seen)

    async def finish(self) -> Change | None:
        """Return what the call in progress has changed, or None if there is no such call."""
        if not (call := self._call):
            self._stop_counting()
            return None
        change = await self._change_by(call, self._counter)
        self._call = None
        self._stop_counting()
        return change

    async def unrecorded(self, recorded: Container[str]) -> Change | None:
        """Return what the last call changed, unless its id is among the `recorded` ones.

        The call may be that of an earlier process, whose commands must have ended.
        """
        if self._call or not self._file.exists():
            change = await self.finish()
        elif "change" in (saved := json.loads(self._file.read_text())):
            change = Change.model_validate(saved["change"])
        else:
            self.succeeded = False
            change = await self._change_by(_call_from(saved["call"]), None)
        return change if change and change.call and change.call not in recorded else None

    async def close(self) -> None:
        """Save what an interrupted call has changed, before the user goes on editing."""
        await self.finish()
        if not self._file.exists() or "change" in json.loads(self._file.read_text()):
            await anyio.to_thread.run_sync(self._backups.delete_unused)

    async def _change_by(self, call: TrackedCall, counter: WriteCounter | None) -> Change:
        git, tree = self._shared.archive.git, await self.snapshot(call.backup)
        async with self._shared.archive.writing():
            after, added = await self._after(call, tree)
            await self._shared.archive.keep("checkout", [after])
        covered = await self._covered(call) | added
        ignored = await anyio.to_thread.run_sync(
            self._backups.changes_since, call.backup, call.writes, covered
        )
        ignored = {p: pair for p, pair in ignored.items() if p in call.writes or not call.is_exact}
        if after == call.before and not ignored:
            self._file.unlink(missing_ok=True)
            return Change(tree=tree)
        exists = {each.path: each.new.exists for each in await differences(git, call.before, after)}
        own = self._own(
            call, exists | {path: bool(new) for path, (_, new) in ignored.items()}, counter
        )
        change = await compare(git, call.before, after, self._shared.masker)
        own = list({*own, *self._deleted(ignored)})
        is_all_own = len(own) == len(exists) + len(ignored) > MAX_CHANGED_PATHS
        change = change.model_copy(
            update={
                "tree": tree,
                "after": after,
                "call": call.id,
                "paths": _names([*exists, *(path for path in own if path in ignored)]),
                "ignored": _names(ignored),
                "own": None if call.is_exact or is_all_own else _names(own),
            }
        )
        self._save(change, ignored)
        return change

    def _save(self, change: Change, ignored: Changes) -> None:
        if ignored:
            self._backups.write_record(change.call, ignored)
        self._backups.write(self._file, {"change": change.model_dump(exclude={"written"})})

    async def _after(self, call: TrackedCall, tree: str) -> tuple[str, set[str]]:
        """Return the tree before a call plus its changes, and the files that those add.

        A file that git has only begun or ceased to ignore has not changed by that.
        """
        git, unwatched = self._shared.archive.git, set(call.unwatched)
        every = await differences(git, call.before, tree)
        changes = [
            each
            for each in every
            if (each.path in call.writes or not call.is_exact)
            and each.path not in unwatched
            and (each.old.exists or not call.backup.had(each.path))
        ]
        if len(changes) < len(every):
            tree = await with_entries(git, call.before, ((each.path, each.new) for each in changes))
        gone = (each.path for each in changes if not each.new.exists)
        if now_ignored := [path for path in gone if os.path.lexists(self._root / path)]:
            tree = await with_users_files(self._shared, tree, now_ignored)
        return tree, {each.path for each in changes if not each.old.exists}

    def _own(
        self, call: TrackedCall, changed: dict[str, bool], counter: WriteCounter | None
    ) -> list[str]:
        if call.is_exact:
            return list(changed)
        if counter:
            counter.update()
        counts = counter.counts if counter else self._saved_counts()
        wrote = partial(call.wrote, succeeded=self.succeeded)
        return [p for p, exists in changed.items() if wrote(p, exists=exists, count=counts.get(p))]

    def _deleted(self, ignored: Changes) -> Iterable[str]:
        """Return the deleted files that it is safe to bring back, whoever deleted them.

        That leaves out the companion of a file that is still there, as `dev.db-wal` is of `dev.db`.
        """
        gone = (path for path, (_, new) in ignored.items() if not new)
        return (path for path in gone if not (self._root / path.rpartition("-")[0]).is_file())

    def _saved_counts(self) -> dict[str, int]:
        """Return the counts that a killed process left, for the files that are still the same."""
        seen = json.loads(self._counts_file.read_text()) if self._counts_file.exists() else {}
        return {path: count for path, (count, stamp) in seen.items() if stamp == self._stamp(path)}

    async def _covered(self, call: TrackedCall) -> set[str]:
        """Return the files whose content the snapshot before a call holds."""
        files = await self._shared.archive.git.paths("ls-tree", "-r", "--name-only", call.before)
        return set(files).difference(call.unwatched)

    def _inside(self, counts: dict[Path, int]) -> dict[str, int]:
        inside: dict[str, int] = {}
        for path, count in counts.items():
            real = Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))
            if self._root in real.parents:
                name = str(real.relative_to(self._root))
                inside[name] = inside.get(name, 0) + count
        return inside

    def _stamp(self, path: str) -> str:
        try:
            return stamp_of((self._root / path).lstat())
        except OSError:
            return ""

    def _stop_counting(self) -> None:
        if self._counter:
            self._counter.close()
        self._counter = None


def _names(paths: Collection[str]) -> tuple[str, ...]:
    return tuple(map(printable, sorted(paths)[:MAX_CHANGED_PATHS]))


def _call_from(saved: dict[str, Any]) -> TrackedCall:
    backup = Backup(**saved.pop("backup"))
    backup.files = {path: Version(*each) for path, each in backup.files.items()}
    return TrackedCall(**saved, backup=backup)
