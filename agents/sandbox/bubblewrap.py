"""The sandbox of Linux: new namespaces over a read-only view of the machine."""

import os
from collections.abc import Iterator
from pathlib import Path

from agents.sandbox.sandbox import Access, Policy, Sandbox

_APART = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all")
_POWERLESS = ("--cap-drop", "ALL")
"""Otherwise root could mount the machine again for writing."""
_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
_RUN = Path("/run")
_SYSTEM = ("/run/current-system", "/run/opengl-driver")
"""Where NixOS keeps its programs."""
_FOR_NETWORK = ("/etc/resolv.conf", "/run/nscd", "/run/postgresql", "/run/mysqld")
_OWN = "hive-tmp"


class Bubblewrap(Sandbox):
    name = "bubblewrap"

    def prefix(self, policy: Policy) -> list[str]:
        view = _View(policy)
        view.make_ready()
        network = ["--share-net"] if policy.network else []
        return [self.program, *_APART, *_POWERLESS, *network, *view.mounts(), "--"]

    def temporary(self, policy: Policy) -> Path:
        # Not /tmp itself, where a name such as pytest's may be taken by a read-only folder.
        return _TEMPORARY[0] / _OWN


class _View:
    """The files as a command sees them. /run is empty, and the temporary folders are its own."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._empty = policy.private / "empty"
        self._own = {
            folder.resolve(): policy.private / "-".join(folder.parts[1:])
            for folder in _TEMPORARY
            if folder.is_dir()
        }
        self._places: dict[Path, Access] = {_RUN: "none"} if _RUN.is_dir() else {}
        self._places |= dict.fromkeys(self._carried(), "read")
        self._places |= {
            path: access for path, access in policy.places.items() if os.path.lexists(path)
        }
        self._places |= dict.fromkeys(self._sockets(), "none")
        for folder in self._own:
            self._places.pop(folder, None)

    def make_ready(self) -> None:
        for folder, own in self._own.items():
            own.mkdir(mode=0o700, parents=True, exist_ok=True)
            own.chmod(0o700)
            # bubblewrap would follow a link that an earlier command left where it mounts.
            names = {path.name for path in self._places if path.parent == folder}
            for name in {*names, _OWN}:
                if (own / name).is_symlink() or (own / name).is_file():
                    (own / name).unlink()
            (own / _OWN).mkdir(exist_ok=True)
        self._empty.touch()

    def mounts(self) -> Iterator[str]:
        for folder, own in self._own.items():
            yield from ("--bind", str(own), str(folder))
        emptied = []
        for path, access in sorted(self._places.items()):
            if access != "none":
                yield from ("--bind" if access == "write" else "--ro-bind", str(path), str(path))
            elif not self._is_in_view(path):
                continue
            elif path.is_dir():
                yield from ("--tmpfs", str(path))
                emptied += ["--remount-ro", str(path)]
            else:
                yield from ("--ro-bind", str(self._empty), str(path))
        yield from emptied

    def _is_in_view(self, path: Path) -> bool:
        for folder in path.parents:
            if folder in self._own:
                return False
            if folder in self._places:
                return self._places[folder] != "none"
        return True

    def _carried(self) -> Iterator[Path]:
        """Yield what is brought back into the folders that were replaced."""
        policy = self._policy
        shown = [path for path, access in policy.places.items() if access != "none"]
        for path in filter(os.path.lexists, (*policy.needed, *shown)):
            # A program's libraries lie beside it, so the whole topmost folder comes along.
            yield from (each for each in (path, *path.parents) if each.parent in self._own)
            if path.is_relative_to("/run/media"):
                yield Path("/run/media")
        yield from filter(Path.exists, map(Path, _SYSTEM))
        for name in _FOR_NETWORK if policy.network else ():
            if (real := Path(name).resolve()).is_relative_to(_RUN) and real.exists():
                yield real

    def _sockets(self) -> Iterator[Path]:
        """Yield the sockets that are served now: a read-only mount does not stop a connection."""
        table = os.fsdecode(Path("/proc/net/unix").read_bytes())
        names = {row.split(maxsplit=7)[-1] for row in table.split("\n") if " /" in row}
        for path in (Path(os.path.realpath(name)) for name in names if name.startswith("/")):
            holder = next((self._places[each] for each in path.parents if each in self._places), "")
            is_elsewhere = path.is_relative_to(_RUN) or path.is_relative_to("/dev")
            if (
                holder != "write"
                and not is_elsewhere
                and os.path.lexists(path)
                and path.is_socket()
            ):
                yield path
