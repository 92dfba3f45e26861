"""The interface of a sandbox, and the policy that it enforces."""

import hashlib
import os
import stat
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

Access = Literal["write", "read", "none"]

_MAX_LINKS = 40


@dataclass
class View:
    """The files that a command can see. What is not listed does not exist for it."""

    access_by_path: dict[Path, Access] = field(default_factory=dict)
    """Paths with no symlinks in them. The longest one that contains a file decides."""
    links: dict[Path, Path] = field(default_factory=dict)
    """The symlinks by which those paths are reached, with their targets."""
    replaced: dict[Path, bytes] = field(default_factory=dict)
    """Files to show with other content."""

    def copy(self) -> "View":
        return View(dict(self.access_by_path), dict(self.links), dict(self.replaced))

    def allow(self, paths: Iterable[Path], access: Access = "read") -> None:
        """Give access to those of the paths that exist, also by way of their symlinks."""
        for path in filter(os.path.exists, paths):
            self.access_by_path[real := self.follow(path)] = access
            self.replaced.pop(real, None)

    def hide(self, paths: Iterable[Path]) -> None:
        for path in filter(os.path.exists, paths):
            self.access_by_path[real_path(path)] = "none"

    def replace(self, file: Path, content: bytes) -> None:
        """Show a file, read-only and with this content."""
        self.allow([file])
        if content != file.read_bytes():
            self.replaced[real_path(file)] = content

    def access_to(self, real: Path) -> Access:
        known = self.access_by_path
        return next((known[each] for each in (real, *real.parents) if each in known), "none")

    def follow(self, path: Path) -> Path:
        """Return the real path of an absolute one, and note the symlinks on the way."""
        real, rest, links_left = "", str(path).split("/"), _MAX_LINKS
        while rest:
            if (name := rest.pop(0)) == "..":
                real = real.rpartition("/")[0]
            elif name in ("", "."):
                continue
            elif links_left and os.path.islink(step := f"{real}/{name}"):  # noqa: PTH114
                self.links[Path(step)] = target = Path(step).readlink()
                real = "" if target.is_absolute() else real
                rest, links_left = [*str(target).split("/"), *rest], links_left - 1
            else:
                real += f"/{name}"
        return Path(real or "/")


@dataclass(frozen=True)
class Policy:
    """What a sandboxed command may access."""

    private: Path
    """A folder for the sandbox's own use, which holds the temporary files."""
    view: View
    home: Path
    network: bool = False
    cache: Path | None = None
    """The user's cache folder, if it is not ~/.cache."""
    is_for_agent: bool = False
    """It may start a sandbox of its own, and make files in the home folder, which then vanish."""

    def stored(self, content: bytes) -> Path:
        """Return a file in the private folder that has this content."""
        file = self.private / "copies" / hashlib.sha256(content).hexdigest()[:16]
        if not file.exists():
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
                draft.write(content)
            Path(draft.name).replace(file)
        return file


@dataclass(frozen=True)
class Sandbox(ABC):
    """A sandbox that is entered by starting a command through `program`."""

    program: str

    name: ClassVar[str]
    replaces_any_file: ClassVar[bool]
    """If false, only files in the home folder can be shown with other content."""
    holds_known_agents: ClassVar[bool]
    """If false, they could not reach their logins from inside it, nor start their own sandbox."""
    starts_ahead: ClassVar[bool] = False
    """It is slow to start, and so is started before a command is known. It must define `stamp`."""

    @abstractmethod
    def prefix(self, policy: Policy) -> list[str]:
        """Prepare the private folder, and return the arguments to put before a command."""

    @abstractmethod
    def variables(self, policy: Policy, given: Mapping[str, str]) -> dict[str, str]:
        """Return a command's variables, with TMPDIR and whatever else this sandbox moves."""

    def stamp(self, prefix: Sequence[str]) -> object:
        """Return a value that changes if a sandbox started earlier would now show other files."""
        return None


def real_path(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def temporary_folder(owner: Path) -> Path:
    """Return the TMPDIR that goes with a folder. It is short, as the path of a socket must be."""
    digest = hashlib.sha256(os.fsencode(owner)).hexdigest()[:10]
    return real_path(tempfile.gettempdir()) / f"hive-{digest}"


def make_temporary_folder(owner: Path) -> Path:
    (folder := temporary_folder(owner)).mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid():
        raise PermissionError(f"{folder} is not a folder of yours")
    return folder
