"""The paths of one workspace: where each leads, which are banned, and where outputs are kept."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from agents.support.bans import DENIED, ban_on
from agents.workspace.dependencies.path_mapping import PathMapping
from agents.workspace.errors import OutsideError, WorkspaceError
from agents.workspace.folder import WorkspaceFolder
from agents.workspace.git.client import printable
from agents.workspace.git.trees import OUTPUT_FOLDER
from agents.workspace.ignored import MAX_HIDDEN
from agents.workspace.shared import SharedState
from store.events.capability import Ban, BanKind


class WorkspaceFiles:
    """The part of a `Workspace` that tools use to reach files. It starts no command."""

    def __init__(self, shared: SharedState, folder: WorkspaceFolder) -> None:
        self._shared = shared
        self._folder = folder
        self._unreadable: dict[str, bool] = {}
        self._translate = PathMapping({shared.checkout.root: folder.root})
        self._readable: list[Path] = []
        self._real_site_dirs: dict[Path, Path] = {}
        self.root = folder.root
        self.checkout = shared.checkout

    def translate(self, text: str) -> str:
        """Rewrite the paths in `text` that point into the user's checkout to point here."""
        return self._translate(self._shared.from_origin(text))

    def resolve(self, path: str, *, reading: bool = False) -> Path:
        """Return the real path for `path`, or raise `OutsideError` if it leaves the workspace.

        With `reading`, it may also be in the user's dependency folders.
        """
        try:
            real = Path(os.path.realpath(self.root / path))
        except ValueError:
            raise OutsideError("That is not a valid path.") from None
        for expected, actual in self._real_site_dirs.items() if reading else ():
            if real == expected or (real.is_relative_to(expected) and not os.path.lexists(real)):
                real = Path(os.path.realpath(actual / real.relative_to(expected)))
        if not any(map(real.is_relative_to, [self.root, *(self._readable if reading else [])])):
            raise OutsideError(
                "That path leads outside the workspace. Give a path from the workspace's root."
            )
        return real

    def name_of(self, real: Path) -> str:
        """Return the path to show for a result of `resolve`: relative to the root if possible."""
        places = [Path(self.translate(str(real)))] + [
            expected / real.relative_to(actual)
            for expected, actual in self._real_site_dirs.items()
            if real.is_relative_to(actual)
        ]
        inside = (
            place.relative_to(self.root) for place in places if place.is_relative_to(self.root)
        )
        return printable(str(next(inside, real)))

    @property
    def has_bans_on_reading(self) -> bool:
        return any(ban.kind == "read" for ban in self._shared.bans)

    @property
    def has_bans_on_files(self) -> bool:
        return any(ban.kind in ("read", "edit") for ban in self._shared.bans)

    def ban_on(self, kind: BanKind, name: str) -> Ban | None:
        """Return the user's ban on reading or editing a path, given as `name_of` shows it."""
        bans, origin = self._shared.bans, self._shared.origin
        ban = ban_on(bans, kind, name, str(self.checkout.root))
        return ban if ban or not origin else ban_on(origin.bans, kind, name, str(origin.root))

    def check_bans(self, kind: BanKind, path: str, real: Path) -> None:
        """Raise `OutsideError` if `path` leads to a banned file.

        The permission check saw only `path`, so a link must not avoid the user's question either.
        """
        name = self.name_of(real)
        if (ban := self.ban_on(kind, name)) and not ban.asks:
            raise OutsideError(DENIED.format(ban=ban))
        if ban and not self.ban_on(kind, path):
            raise OutsideError(f"That file needs the user's yes. Name it as {name}.")

    async def files(self) -> list[str]:
        """List the files that git tracks or would add, relative to the root."""
        return await self._folder.files()

    def output_file(self, name: str) -> Path:
        """Return the path for a file that hive writes, the bee can read, and no patch includes."""
        return self.resolve(f"{OUTPUT_FOLDER}/{name}")

    def keep_output(self, text: str) -> str:
        """Save a long, already masked output, and return a path that the `read` tool accepts."""
        return self.keep_file(text.encode(errors="replace"), ".txt")

    def keep_file(self, data: bytes, ending: str) -> str:
        """Save a tool's output among the files that no patch includes, and return its path."""
        try:
            file = self.output_file(hashlib.sha256(data).hexdigest()[:16] + ending)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)
            file.write_bytes(data)
        except OSError as error:
            raise WorkspaceError(f"A long output could not be kept: {error}") from error
        return self.name_of(file)

    def _banned_among(self, names: Sequence[str]) -> list[Path]:
        """Return the files that may not be read, with a banned folder in place of its files."""
        found: dict[Path, None] = {}
        for name in filter(self._is_unreadable, names):
            places = map(str, [*reversed(Path(name).parents[:-1]), name])
            found[self.root / next(filter(self._is_unreadable, places))] = None
        return [path for path in found if not path.is_symlink()][:MAX_HIDDEN]

    def _is_unreadable(self, name: str) -> bool:
        if name not in self._unreadable:
            self._unreadable[name] = bool((ban := self.ban_on("read", name)) and not ban.asks)
        return self._unreadable[name]
