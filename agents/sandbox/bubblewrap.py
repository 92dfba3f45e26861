"""The Linux sandbox: bubblewrap, with new namespaces over a read-only view of the file system.

With the network granted, abstract sockets such as X11's are reachable. The git objects of all
checkpoints are readable. pytest, Vitest, `go test` and `cargo test` have been run under bubblewrap
0.8, the last two only on projects without dependencies.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from agents.sandbox.sandbox import Access, Policy, Sandbox

_ISOLATION_OPTIONS = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all")
_DROP_CAPABILITIES = ("--cap-drop", "ALL")
"""Without this, root could remount the file system as writable."""
_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
_RUN = Path("/run")
_NIXOS_FOLDERS = ("/run/current-system", "/run/opengl-driver")
"""Where NixOS keeps its programs."""
_NETWORK_FILES = ("/etc/resolv.conf", "/run/nscd", "/run/postgresql", "/run/mysqld")
_TMPDIR_NAME = "hive-tmp"


class Bubblewrap(Sandbox):
    name = "bubblewrap"

    def prefix(self, policy: Policy) -> list[str]:
        plan = _MountPlan(policy)
        plan.create_folders()
        network = ["--share-net"] if policy.network else []
        return [
            self.program,
            *_ISOLATION_OPTIONS,
            *_DROP_CAPABILITIES,
            *network,
            *plan.mounts(),
            "--",
        ]

    def temporary(self, policy: Policy) -> Path:
        # Not /tmp itself, where a folder that a program needs, such as pytest's, may already be
        # mounted read-only.
        return _TEMPORARY[0] / _TMPDIR_NAME


class _MountPlan:
    """The mounts that enforce a policy. /run is empty, and /tmp and /var/tmp are private."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._empty = policy.private / "empty"
        self._private_temp = {
            folder.resolve(): policy.private / "-".join(folder.parts[1:])
            for folder in _TEMPORARY
            if folder.is_dir()
        }
        self._access_by_path: dict[Path, Access] = {_RUN: "none"} if _RUN.is_dir() else {}
        self._access_by_path |= dict.fromkeys(self._paths_to_restore(), "read")
        self._access_by_path |= {
            path: access for path, access in policy.access_by_path.items() if os.path.lexists(path)
        }
        self._access_by_path |= dict.fromkeys(self._sockets(), "none")
        for folder in self._private_temp:
            self._access_by_path.pop(folder, None)

    def create_folders(self) -> None:
        """Create the private temporary folders, and the empty file that covers hidden files."""
        for folder, private in self._private_temp.items():
            private.mkdir(mode=0o700, parents=True, exist_ok=True)
            private.chmod(0o700)
            # Clear the mount points: bubblewrap would follow a link that a command left there.
            names = {path.name for path in self._access_by_path if path.parent == folder}
            for name in {*names, _TMPDIR_NAME}:
                if (private / name).is_symlink() or (private / name).is_file():
                    (private / name).unlink()
            (private / _TMPDIR_NAME).mkdir(exist_ok=True)
        self._empty.touch()

    def mounts(self) -> Iterator[str]:
        """Yield bubblewrap's mount options, with each folder before the paths inside it."""
        for folder, private in self._private_temp.items():
            yield from ("--bind", str(private), str(folder))
        emptied = []
        for path, access in sorted(self._access_by_path.items()):
            if access != "none":
                yield from ("--bind" if access == "write" else "--ro-bind", str(path), str(path))
            elif not self._is_visible(path):
                continue
            elif path.is_dir():
                yield from ("--tmpfs", str(path))
                emptied += ["--remount-ro", str(path)]
            else:
                yield from ("--ro-bind", str(self._empty), str(path))
        yield from emptied

    def _is_visible(self, path: Path) -> bool:
        for folder in path.parents:
            if folder in self._private_temp:
                return False
            if folder in self._access_by_path:
                return self._access_by_path[folder] != "none"
        return True

    def _paths_to_restore(self) -> Iterator[Path]:
        """Yield the paths under /run and the temporary folders that must stay readable."""
        policy = self._policy
        shown = [path for path, access in policy.access_by_path.items() if access != "none"]
        for path in filter(os.path.lexists, (*policy.needed, *shown)):
            # Restore the whole top-level folder, since a program's libraries are usually near it.
            yield from (each for each in (path, *path.parents) if each.parent in self._private_temp)
            if path.is_relative_to("/run/media"):
                yield Path("/run/media")
        yield from filter(Path.exists, map(Path, _NIXOS_FOLDERS))
        for name in _NETWORK_FILES if policy.network else ():
            if (real := Path(name).resolve()).is_relative_to(_RUN) and real.exists():
                yield real

    def _sockets(self) -> Iterator[Path]:
        """Yield the open Unix sockets to hide. A read-only mount does not prevent connections."""
        table = os.fsdecode(Path("/proc/net/unix").read_bytes())
        names = {row.split(maxsplit=7)[-1] for row in table.split("\n") if " /" in row}
        for path in (Path(os.path.realpath(name)) for name in names if name.startswith("/")):
            parent_access = next(
                (
                    self._access_by_path[each]
                    for each in path.parents
                    if each in self._access_by_path
                ),
                "",
            )
            is_elsewhere = path.is_relative_to(_RUN) or path.is_relative_to("/dev")
            if (
                parent_access != "write"
                and not is_elsewhere
                and os.path.lexists(path)
                and path.is_socket()
            ):
                yield path
