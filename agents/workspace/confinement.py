"""What the sandbox lets one bee's commands touch."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from agents.sandbox import home
from agents.sandbox.sandbox import Access, Policy, Sandbox
from agents.workspace.folder import Folder
from agents.workspace.shared import WorkspaceEnvironment

_BESIDE_A_DATABASE = ("", "-wal", "-shm", "-journal")
_OF_THE_USERS_SESSION = frozenset({
    *home.POINTERS, "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "OLDPWD",
    "TMPDIR", "TMP", "TEMP",
})  # fmt: skip
"""Variables that name what a command in the sandbox cannot reach."""


class Confinement:
    def __init__(self, sandbox: Sandbox, shared: WorkspaceEnvironment, folder: Folder) -> None:
        self._sandbox = sandbox
        self._shared = shared
        self._folder = folder

    def enclose(
        self, variables: Mapping[str, str], lent: Sequence[Path], *, network: bool, setup: bool
    ) -> tuple[list[str], dict[str, str]]:
        """Return the words to put before a command, and its variables. Blocks."""
        kept = {name: each for name, each in variables.items() if name not in _OF_THE_USERS_SESSION}
        policy = Policy(
            private=self._folder.path / "sandbox",
            places=self._places(setup),
            needed=_real(self._needed(kept, lent)),
            network=network or setup or self._shared.settings.network,
        )
        temporary = self._sandbox.temporary(policy)
        # A cache that bees shared would let one decide what another's tests run.
        moved = [*home.BUILD_CACHES, *kept.keys() & {"CARGO_TARGET_DIR"}]
        caches = {name: str(temporary / "caches" / name.lower()) for name in moved}
        return self._sandbox.prefix(policy), {**kept, **caches, "TMPDIR": str(temporary)}

    def _places(self, setup: bool) -> dict[Path, Access]:
        shared, folder, checkout = self._shared, self._folder, self._shared.checkout
        guarded: dict[Path, Access] = {
            **dict.fromkeys([checkout.root, checkout.root / ".git", checkout.common_dir], "read"),
            **dict.fromkeys(_real(self._hidden()), "none"),
        }
        wanted = [Path(each).expanduser() for each in shared.settings.writable]
        wanted += home.downloads(shared.environ) if setup else []
        allowed = [path for path in _real(wanted) if not any(map(path.is_relative_to, guarded))]
        # The set-up command may link a sibling of the checkout beside the root.
        own = [folder.root, folder.spare, *([folder.root.parent] if setup else [])]
        return {
            **guarded,
            **dict.fromkeys([shared.archive.objects, folder.path], "read"),
            **dict.fromkeys([*allowed, *own], "write"),
        }

    def _hidden(self) -> Iterator[Path]:
        shared = self._shared
        yield from shared.credentials
        yield shared.checkout.common_dir / "config"  # A remote's address may hold a token.
        yield shared.archive.folder.parent
        yield shared.all_workspaces
        for path in _real(shared.protected):
            yield from (Path(f"{path}{ending}") for ending in _BESIDE_A_DATABASE)

    def _needed(self, variables: Mapping[str, str], lent: Sequence[Path]) -> Iterator[Path]:
        yield from (*lent, Path(sys.prefix), Path(sys.base_prefix))
        yield from (folder / "bin/python" for folder in lent)
        for value in variables.values():
            yield from home.paths_in(value)
        alternates = self._shared.checkout.common_dir / "objects/info/alternates"
        if alternates.is_file():
            yield from map(Path, os.fsdecode(alternates.read_bytes()).splitlines())


def _real(paths: Iterable[Path]) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in paths]
