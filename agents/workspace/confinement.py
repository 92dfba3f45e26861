"""Builds the sandbox policy for a bee's commands: what they may read, write and not see."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from agents.sandbox import home
from agents.sandbox.sandbox import Access, Policy, Sandbox
from agents.workspace.folder import WorkspaceFolder
from agents.workspace.shared import SharedState

_SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")
_DROPPED_VARIABLES = frozenset({
    *home.CREDENTIAL_VARIABLES, "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "OLDPWD",
    "TMPDIR", "TMP", "TEMP",
})  # fmt: skip
"""Variables that point at things which a sandboxed command cannot access."""


class SandboxPolicyBuilder:
    """Works out the sandbox policy and variables for the commands of one workspace."""

    def __init__(self, sandbox: Sandbox, shared: SharedState, folder: WorkspaceFolder) -> None:
        self._sandbox = sandbox
        self._shared = shared
        self._folder = folder

    def wrap(
        self,
        variables: Mapping[str, str],
        dependencies: Sequence[Path],
        *,
        network: bool,
        setup: bool,
    ) -> tuple[list[str], dict[str, str]]:
        """Return the arguments that run a command in the sandbox, and its variables. Blocks.

        With `setup`, it is the workspace's set-up command, which gets the network and may write to
        the package managers' download caches.
        """
        kept = {name: each for name, each in variables.items() if name not in _DROPPED_VARIABLES}
        policy = Policy(
            private=self._folder.path / "sandbox",
            access_by_path=self._access_by_path(setup),
            needed=_resolved(self._needed(kept, dependencies)),
            network=network or setup or self._shared.settings.network,
        )
        temporary = self._sandbox.temporary(policy)
        # Give each bee its own build caches. Through a shared cache, one bee could change the code
        # that another's tests run.
        moved = [*home.BUILD_CACHE_VARIABLES, *kept.keys() & {"CARGO_TARGET_DIR"}]
        caches = {name: str(temporary / "caches" / name.lower()) for name in moved}
        return self._sandbox.prefix(policy), {**kept, **caches, "TMPDIR": str(temporary)}

    def _access_by_path(self, setup: bool) -> dict[Path, Access]:
        shared, folder, checkout = self._shared, self._folder, self._shared.checkout
        guarded: dict[Path, Access] = {
            **dict.fromkeys([checkout.root, checkout.root / ".git", checkout.common_dir], "read"),
            **dict.fromkeys(_resolved(self._hidden()), "none"),
        }
        wanted = [Path(each).expanduser() for each in shared.settings.writable]
        wanted += home.download_caches(shared.environ) if setup else []
        allowed = [path for path in _resolved(wanted) if not any(map(path.is_relative_to, guarded))]
        # The set-up command may write next to the root, to link a sibling folder of the checkout.
        own = [folder.root, folder.external_venv, *([folder.root.parent] if setup else [])]
        return {
            **guarded,
            **dict.fromkeys([shared.archive.objects, folder.path], "read"),
            **dict.fromkeys([*allowed, *own], "write"),
        }

    def _hidden(self) -> Iterator[Path]:
        shared = self._shared
        yield from shared.credentials
        yield shared.checkout.common_dir / "config"  # A remote's URL may contain a token.
        yield shared.archive.folder.parent
        yield shared.all_workspaces
        for path in _resolved(shared.protected):
            yield from (Path(f"{path}{ending}") for ending in _SQLITE_SUFFIXES)

    def _needed(self, variables: Mapping[str, str], dependencies: Sequence[Path]) -> Iterator[Path]:
        yield from (*dependencies, Path(sys.prefix), Path(sys.base_prefix))
        yield from (folder / "bin/python" for folder in dependencies)
        for value in variables.values():
            yield from home.paths_in(value)
        alternates = self._shared.checkout.common_dir / "objects/info/alternates"
        if alternates.is_file():
            yield from map(Path, os.fsdecode(alternates.read_bytes()).splitlines())


def _resolved(paths: Iterable[Path]) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in paths]
