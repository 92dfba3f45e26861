"""The archive: hive's own bare repository, which holds every session's snapshot and checkpoints.

It reads the user's objects through git's alternates, and later copies those that a session needs
(`packs.py`). A checkpoint uses hive's own index and git configuration, so no hook or setting that a
bee wrote takes effect. Git does renew the timestamp of a user's object that a checkpoint reuses.
"""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio

from agents.workspace.git.checkout import Checkout
from agents.workspace.git.client import Git, terminated
from agents.workspace.git.packs import Packs, objects_of

START = "base"
"""The owner of the commits that a session starts from."""


class Archive:
    """One session's access to the archive.

    Refs named `refs/sessions/SESSION/OWNER/OBJECT` protect its objects from pruning.
    """

    def __init__(
        self, checkout: Checkout, home: Path, session: str, environ: Mapping[str, str]
    ) -> None:
        self.folder = home / "checkpoints.git"
        self.objects = self.folder / "objects"
        self.git = Git.isolated(home, environ).using(GIT_DIR=self.folder)
        self.checkout = checkout
        self._environ = environ
        self._refs = f"refs/sessions/{session}"
        self._open_lock = anyio.Lock()
        self._object_format = ""
        self._shallow: list[str] = []
        self._packs = Packs(self.git, self.objects)
        self._complete: set[str] = set()
        """The commits and trees whose objects are known to be in the archive itself."""
        self.may_borrow = True
        """Whether `copy_borrowed` may have something to do."""
        self.writers = 0

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """Open the archive and block pruning, in any process, while new objects have no ref yet."""
        await self._open()
        async with self._locked("pruning", fcntl.LOCK_SH):
            self.writers += 1
            try:
                yield
            finally:
                self.writers -= 1

    async def create_repository(self, folder: Path) -> None:
        """Make `folder` an empty repository that reads the archive's objects and the user's."""
        await self._init(folder)
        self._set_alternates(folder / ".git", self.objects)
        self._set_shallow(folder / ".git")

    async def keep(self, owner: str, objects: Iterable[str]) -> None:
        """Protect these commits and trees from pruning for as long as the session exists."""
        names, refs = set(objects), f"{self._refs}/{owner}"
        if new := sorted(each for each in names if not (self.folder / refs / each).exists()):
            updates = (f"update {refs}/{each} {each}" for each in new)
            await self.git("update-ref", "--stdin", feed=terminated(updates))
        self.may_borrow |= not names <= self._complete

    async def copy_borrowed(self) -> None:
        """Make what the session keeps independent of the user's repository."""
        if not (self.may_borrow and self.folder.exists()):
            return
        async with self.writing(), self._locked("copying", fcntl.LOCK_EX):
            self.may_borrow = False
            try:
                if tips := await self._tips(self._refs) - self._complete:
                    await self._packs.copy_borrowed(tips, self._complete)
            except BaseException:
                self.may_borrow = True
                raise
            self._complete |= tips

    async def leave(self, owner: str, tree: str) -> None:
        """Note the files with which a workspace was removed, which the log may not know."""
        await self.git("update-ref", f"{self._refs}/{owner}/left", tree)

    async def left_by(self, owner: str) -> str:
        """Return the tree that was last given to `leave`, or an empty string."""
        return await self.git(
            "rev-parse", "-q", "--verify", f"{self._refs}/{owner}/left", check=False
        )

    async def forget_left(self, owner: str) -> None:
        await self.git("update-ref", "-d", f"{self._refs}/{owner}/left")

    async def kept_for(self, owners: Iterable[str]) -> set[str]:
        """Return the commits and trees that are kept for these owners."""
        patterns = [f"{self._refs}/{each}" for each in owners]
        return await self._tips(*patterns) if patterns else set()

    async def holds(self, name: str) -> bool:
        """Whether the archive or the user's repository has this commit or tree."""
        return bool(await self.git("rev-parse", "-q", "--verify", f"{name}^{{tree}}", check=False))

    def clear_locks(self) -> None:
        """Remove the lock files that a killed git process left on the session's refs."""
        for lock in (self.folder / self._refs).rglob("*.lock"):
            lock.unlink()

    async def prune(self) -> None:
        """Delete the session's refs, and every object that no other session needs."""
        if not self.folder.exists():
            return
        await self._open()
        async with self._locked("pruning", fcntl.LOCK_EX):
            deletions = await self.git("for-each-ref", "--format=delete %(refname)", self._refs)
            await self.git("update-ref", "--stdin", feed=terminated(deletions.splitlines()))
            shutil.rmtree(self.folder / self._refs, ignore_errors=True)
            needed = await self._reachable_objects()
            for file in self.objects.glob("??/*"):
                if file.parent.name + file.name not in needed:
                    file.unlink()
            for unfinished in self.objects.glob("tmp_*"):
                shutil.rmtree(unfinished, ignore_errors=True)
            await self._packs.keep_only(needed)

    async def _reachable_objects(self) -> set[str]:
        # Each commit here has a ref of its own, so the user's history is never walked: it may be
        # long, partial or rewritten, and `git prune` gives up at the first missing object.
        tips = await self._tips()
        return {*tips, *await objects_of(self.git, tips)}

    async def _tips(self, *patterns: str) -> set[str]:
        return set((await self.git("for-each-ref", "--format=%(objectname)", *patterns)).split())

    async def _without_parents(self) -> list[str]:
        """List the commits that sessions started from, and whose parents the user has collected."""
        if not (starts := await self._tips(f"refs/sessions/*/{START}/*")):
            return []
        commits = await self.git("cat-file", "--batch", feed=terminated(starts))
        headers = re.findall(r"(?m)^(\w+) commit \d+\ntree \w+\n((?:parent \w+\n)+)", commits)
        children = [(name, each) for name, lines in headers for each in lines.split()[1::2]]
        parents = terminated(each for _, each in children)
        answers = (await self.git("cat-file", "--batch-check", feed=parents)).splitlines()
        pairs = zip(children, answers, strict=True)
        return sorted({name for (name, _), answer in pairs if answer.endswith("missing")})

    async def _open(self) -> None:
        async with self._open_lock:
            if self._object_format:
                return
            user = Git.as_user(self.checkout.root, self._environ)
            object_format = await user("rev-parse", "--show-object-format")
            if not self.folder.exists():
                await self._create(object_format)
            self._set_alternates(self.folder)
            self._shallow = await self._without_parents()
            self._set_shallow(self.folder)
            self._object_format = object_format

    async def _create(self, object_format: str) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as scratch:
            temporary = Path(scratch, "draft")
            temporary.mkdir(mode=0o700)
            await self._init(temporary, "--bare", f"--object-format={object_format}")
            with suppress(OSError):  # Another process has created it meanwhile.
                temporary.rename(self.folder)

    async def _init(self, folder: Path, *options: str) -> None:
        options = options or (f"--object-format={self._object_format}",)
        await Git.isolated(folder, self._environ)("init", "--quiet", "--template=", *options)

    def _set_alternates(self, git_dir: Path, *others: Path) -> None:
        """Let a repository read the objects of the user's repository, and those in `others`."""
        object_folders = [self.checkout.common_dir / "objects", *others]
        _write_atomically(git_dir / "objects/info/alternates", terminated(map(str, object_folders)))

    def _set_shallow(self, git_dir: Path) -> None:
        """Tell a repository at which commits the history ends."""
        users = self.checkout.common_dir / "shallow"
        if ends := [*(users.read_text().split() if users.exists() else ()), *self._shallow]:
            _write_atomically(git_dir / "shallow", terminated(ends))
        else:
            (git_dir / "shallow").unlink(missing_ok=True)

    @asynccontextmanager
    async def _locked(self, name: str, mode: int) -> AsyncIterator[None]:
        with (self.folder / name).open("a") as lock:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, mode | fcntl.LOCK_NB)
                    break
                await anyio.sleep(0.05)
            yield


def _write_atomically(file: Path, text: str) -> None:
    """Replace a file in one step, because another session may be reading it."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as temporary:
        temporary.write(os.fsencode(text))
    Path(temporary.name).replace(file)
