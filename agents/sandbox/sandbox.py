"""What a sandbox is, and what it is asked to enforce."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

Access = Literal["write", "read", "none"]


@dataclass(frozen=True)
class Policy:
    """Everything can be read and nothing written, except as said here. All paths are real."""

    private: Path
    """A folder for the sandbox's own use, which holds the temporary files."""
    places: Mapping[Path, Access] = field(default_factory=dict)
    """The deepest place that holds a file decides."""
    needed: Sequence[Path] = ()
    """What must stay in view even if it lies among the machine's temporary files."""
    network: bool = False


@dataclass(frozen=True)
class Sandbox(ABC):
    program: str

    name: ClassVar[str]

    @abstractmethod
    def prefix(self, policy: Policy) -> list[str]:
        """Make the private folder ready, and return the words to put before a command's."""

    @abstractmethod
    def temporary(self, policy: Policy) -> Path:
        """Return the command's TMPDIR, as the command sees it."""
