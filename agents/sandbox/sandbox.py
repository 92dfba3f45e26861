"""The interface of a sandbox, and the policy that it enforces."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

Access = Literal["write", "read", "none"]


@dataclass(frozen=True)
class Policy:
    """What a sandboxed command may access. By default it can read everything and write nothing.

    All paths must be resolved, with no symlinks in them.
    """

    private: Path
    """A folder for the sandbox's own use, which holds the temporary files."""
    access_by_path: Mapping[Path, Access] = field(default_factory=dict)
    """Exceptions to the default. The longest path that contains a file decides."""
    needed: Sequence[Path] = ()
    """Paths that must stay readable even if they are in the machine's temporary folders."""
    network: bool = False


@dataclass(frozen=True)
class Sandbox(ABC):
    """A sandbox that is entered by starting a command through `program`."""

    program: str

    name: ClassVar[str]

    @abstractmethod
    def prefix(self, policy: Policy) -> list[str]:
        """Prepare the private folder, and return the arguments to put before a command."""

    @abstractmethod
    def temporary(self, policy: Policy) -> Path:
        """Return the command's TMPDIR, as the command sees it."""
