"""The Linux sandbox: bubblewrap, with new namespaces and an empty root to mount the view on.

With the network granted, abstract sockets such as X11's are reachable.
"""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from agents.sandbox.sandbox import Access, Policy, Sandbox, real_path

_ISOLATION_OPTIONS = ("--dev", "/dev", "--proc", "/proc", "--unshare-all")
_DROP_CAPABILITIES = ("--cap-drop", "ALL")
"""Without this, root could remount the file system as writable."""
_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
_NETWORK_FILES = ("/etc/resolv.conf", "/run/nscd", "/var/run/postgresql", "/var/run/mysqld")
_HOME_FOLDERS = ("", ".config", ".local/share", ".local/state")
_TMPDIR_NAME = "hive-tmp"
"""Not /tmp itself, where a folder that a program needs, such as pytest's, may be read-only."""


class Bubblewrap(Sandbox):
    name = "bubblewrap"
    replaces_any_file = True
    holds_known_agents = True
    starts_ahead = True

    def prefix(self, policy: Policy) -> list[str]:
        plan = _MountPlan(policy)
        plan.create_folders()
        network = ["--share-net"] if policy.network else []
        # Unlike other users, root needs this to be itself in a new user namespace.
        nesting = ["--cap-add", "CAP_SETFCAP"] if policy.is_for_agent and os.getuid() == 0 else []
        return [
            self.program,
            *_ISOLATION_OPTIONS,
            *_DROP_CAPABILITIES,
            *nesting,
            *network,
            *plan.mounts(),
            "--",
        ]

    def variables(self, policy: Policy, given: Mapping[str, str]) -> dict[str, str]:
        return {**given, "TMPDIR": str(_TEMPORARY[0] / _TMPDIR_NAME)}

    def stamp(self, prefix: Sequence[str]) -> object:
        # A folder that is shown keeps its inode number while it is mounted. What is covered can be
        # deleted and its number used again, so its time of change counts too. In the temporary
        # folders, which are private, there is nothing to cover.
        found = {}
        for option, path in pairwise(prefix):
            with suppress(OSError):
                if path.startswith("/"):
                    now = os.lstat(path)
                    is_emptied = option == "--tmpfs" and Path(path).parent not in _TEMPORARY
                    changed = now.st_ctime_ns if is_emptied or not stat.S_ISDIR(now.st_mode) else 0
                    found[option, path] = now.st_dev, now.st_ino, changed
        return found


class _MountPlan:
    """The mounts that enforce a policy. /tmp, /var/tmp and the cache folder are private.

    It works on strings, as it is made for every command and `Path` takes five times as long.
    """

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._view = view = policy.view.copy()
        self._unreadable = policy.private / "unreadable"
        self._private_temp = {
            os.path.realpath(folder): policy.private / "-".join(folder.parts[1:])
            for folder in _TEMPORARY
            if folder.is_dir()
        }
        view.allow(map(Path, _NETWORK_FILES if policy.network else ()))
        view.hide(list(self._sockets()))
        self._access = {str(path): access for path, access in view.access_by_path.items()}
        for folder in self._private_temp:
            self._access.pop(folder, None)
        self._links = {str(link): str(target) for link, target in view.links.items()}
        self._home = os.path.realpath(policy.home)
        shown = [path for path, access in self._access.items() if access != "none"]
        self._in_temp = {
            (folder, path[len(folder) :].split("/")[1])
            for path in (*shown, *self._links, self._home)
            for folder in self._private_temp
            if path.startswith(f"{folder}/")
        }
        """The entries of the temporary folders under which something is mounted."""

    def create_folders(self) -> None:
        """Create the private temporary folders, and the file that covers hidden files."""
        for folder, private in self._private_temp.items():
            private.mkdir(mode=0o700, parents=True, exist_ok=True)
            private.chmod(0o700)
            names = {name for parent, name in self._in_temp if parent == folder}
            for name in {*names, _TMPDIR_NAME}:
                self._prepare_entry(private / name, f"{folder}/{name}")
            (private / _TMPDIR_NAME).mkdir(exist_ok=True)
        # Reading it must fail. An empty file would pass for the real one, as in a backup.
        if not self._unreadable.exists():
            self._unreadable.touch(mode=0)

    def mounts(self) -> Iterator[str]:
        """Yield bubblewrap's mount options, with each folder before the paths inside it."""
        policy, emptied = self._policy, ["/"]
        for folder, private in self._private_temp.items():
            yield from ("--bind", str(private), folder)
        for path in sorted(map("/".join, self._in_temp)):
            if self._access_to(path) == "none" and path not in self._links and Path(path).is_dir():
                yield from ("--tmpfs", path)
                emptied.append(path)
        if policy.is_for_agent and self._access_to(self._home) == "none" and self._home != "/":
            yield from ("--tmpfs", self._home)
        # Many programs stop if they cannot write to the cache folder.
        cache = os.path.realpath(policy.cache or f"{self._home}/.cache")
        if self._access_to(cache) == "none" and cache.startswith(f"{self._home}/"):
            yield from ("--tmpfs", cache)
        replaced = {str(file): content for file, content in self._view.replaced.items()}
        for path, access in sorted(self._access.items()):
            if path in replaced:
                yield from ("--ro-bind", str(policy.stored(replaced[path])), path)
            elif access == self._access_to(path.rpartition("/")[0]) or not os.path.lexists(path):
                continue
            elif access != "none":
                yield from ("--bind" if access == "write" else "--ro-bind", path, path)
            elif Path(path).is_dir():
                yield from ("--tmpfs", path)
                emptied.append(path)
            else:
                yield from ("--ro-bind", str(self._unreadable), path)
        for link, target in self._links.items():
            folder = link.rpartition("/")[0]
            if self._access_to(folder) == "none" and folder not in self._private_temp:
                yield from ("--symlink", target, link)
        # A program that writes to one of these is then told that it is read-only.
        for path in (os.path.realpath(policy.home / name) for name in _HOME_FOLDERS):
            if self._access_to(path) == "none" and f"{path}/".startswith(f"{self._home}/"):
                yield from ("--dir", path)
        for path in emptied:
            yield from ("--remount-ro", path)

    def _prepare_entry(self, entry: Path, path: str) -> None:
        """Clear what a command left in the way of a mount, as bubblewrap would follow a link.

        What is right already stays, because a sandbox that is running may be using it.
        """
        target = self._links.get(path)
        if entry.is_symlink():
            if str(entry.readlink()) != target:
                entry.unlink()
        elif entry.is_file() and (target or entry.name == _TMPDIR_NAME or not Path(path).is_file()):
            entry.unlink()
        if target:
            with suppress(FileExistsError):
                entry.symlink_to(target)

    def _access_to(self, path: str) -> Access:
        while path and path not in self._access:
            path = path.rpartition("/")[0]
        return self._access.get(path, "none")

    def _sockets(self) -> Iterator[Path]:
        """Yield the open Unix sockets to hide. A read-only mount does not prevent connections."""
        table = os.fsdecode(Path("/proc/net/unix").read_bytes())
        names = {row.split(maxsplit=7)[-1] for row in table.split("\n") if " /" in row}
        for path in (real_path(name) for name in names if name.startswith("/")):
            is_named = path in self._view.access_by_path or path.is_relative_to("/run")
            if not is_named and self._view.access_to(path) == "read" and path.is_socket():
                yield path
