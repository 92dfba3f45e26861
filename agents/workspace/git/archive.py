"""hive's own bare repository, which holds every session's snapshot and checkpoints."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio

from agents.workspace.git.checkout import Checkout
from agents.workspace.git.client import Git, terminated


class Archive:
    """Objects are kept by refs named `refs/sessions/SESSION/OWNER/OBJECT`."""

    def __init__(
        self, checkout: Checkout, home: Path, session: str, environ: Mapping[str, str]
    ) -> None:
        self.folder = home / "checkpoints.git"
        self.objects = self.folder / "objects"
        self.git = Git.sealed(home, environ).using(GIT_DIR=self.folder)
        self._checkout = checkout
        self._environ = environ
        self._refs = f"refs/sessions/{session}"
        self._opening = anyio.Lock()
        self._object_format = ""

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """Hold off pruning, in any process, while new objects have no ref yet."""
        await self._open()
        async with self._locked(fcntl.LOCK_SH):
            yield

    async def create_borrower(self, folder: Path) -> None:
        """Make `folder` an empty repository that reads the archive's objects and the user's."""
        await self._init(folder)
        self._borrow(folder / ".git", self.objects)

    async def keep(self, owner: str, objects: Iterable[str]) -> None:
        updates = (f"update {self._refs}/{owner}/{each} {each}" for each in sorted(set(objects)))
        await self.git("update-ref", "--stdin", feed=terminated(updates))

    async def holds(self, name: str) -> bool:
        return bool(await self.git("rev-parse", "-q", "--verify", f"{name}^{{tree}}", check=False))

    def clear_locks(self) -> None:
        """Remove what a git that was killed left in the way of the session's refs."""
        for lock in (self.folder / self._refs).rglob("*.lock"):
            lock.unlink()

    async def prune(self) -> None:
        """Delete the session's refs, and every object that no other session needs."""
        if not self.folder.exists():
            return
        await self._open()
        async with self._locked(fcntl.LOCK_EX):
            deletions = await self.git("for-each-ref", "--format=delete %(refname)", self._refs)
            await self.git("update-ref", "--stdin", feed=terminated(deletions.splitlines()))
            shutil.rmtree(self.folder / self._refs, ignore_errors=True)
            needed = await self._needed()
            for file in self.objects.glob("??/*"):
                if file.parent.name + file.name not in needed:
                    file.unlink()
            for unfinished in self.objects.glob("tmp_*"):
                shutil.rmtree(unfinished, ignore_errors=True)

    async def _needed(self) -> set[str]:
        # Each commit here has a ref of its own, so the user's history is never walked: it may be
        # long, partial or rewritten, and `git prune` gives up at the first missing object.
        tips = await self.git("for-each-ref", "--format=%(objectname)")
        listing = await self.git(
            "rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=allow-any",
            "--ignore-missing", "--stdin", feed=terminated(tips.split()),
        )  # fmt: skip
        return {*tips.split(), *listing.split()}

    async def _open(self) -> None:
        async with self._opening:
            if self._object_format:
                return
            user = Git.as_user(self._checkout.root, self._environ)
            object_format = await user("rev-parse", "--show-object-format")
            if not self.folder.exists():
                await self._create(object_format)
            self._borrow(self.folder)
            self._object_format = object_format

    async def _create(self, object_format: str) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir(mode=0o700)
            await self._init(draft, "--bare", f"--object-format={object_format}")
            with suppress(OSError):  # Another process was first.
                draft.rename(self.folder)

    async def _init(self, folder: Path, *options: str) -> None:
        options = options or (f"--object-format={self._object_format}",)
        await Git.sealed(folder, self._environ)("init", "--quiet", "--template=", *options)

    def _borrow(self, git_dir: Path, *others: Path) -> None:
        lenders = [self._checkout.common_dir / "objects", *others]
        _replace(git_dir / "objects/info/alternates", terminated(map(str, lenders)))
        shallow = self._checkout.common_dir / "shallow"
        if shallow.exists():
            _replace(git_dir / "shallow", shallow.read_text())
        else:
            (git_dir / "shallow").unlink(missing_ok=True)

    @asynccontextmanager
    async def _locked(self, mode: int) -> AsyncIterator[None]:
        with (self.folder / "pruning").open("a") as lock:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, mode | fcntl.LOCK_NB)
                    break
                await anyio.sleep(0.05)
            yield


def _replace(file: Path, text: str) -> None:
    """Another session may be reading the file."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(os.fsencode(text))
    Path(draft.name).replace(file)
