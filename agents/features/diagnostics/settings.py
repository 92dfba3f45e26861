"""The settings under `[diagnostics]`."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

FileEnding = Annotated[str, StringConstraints(pattern=r"^\.\w+$", to_lower=True)]


class LanguageServer(BaseModel):
    """The settings under `[diagnostics.servers.NAME]`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    command: tuple[str, ...] = Field(min_length=1)
    """Program and arguments of a stdio server."""
    endings: tuple[FileEnding, ...] = Field(min_length=1)
    """Its file extensions, such as `".go"`."""

    def find(self, environ: Mapping[str, str]) -> str | None:
        """Return the program's path on the user's PATH. Bees can add programs to their own."""
        program = Path(self.command[0]).expanduser()
        found = shutil.which(program, path=environ.get("PATH", os.defpath))
        return found and str(Path(found).absolute())


_PYTHON_SERVERS = {
    "ty": ("ty", "server"),
    "basedpyright": ("basedpyright-langserver", "--stdio"),
    "pyright": ("pyright-langserver", "--stdio"),
    "pylsp": ("pylsp",),
}
"""The first of these that is installed is used by default.

Other languages have no default, because their servers may build the project.
"""


class DiagnosticsSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    enabled: bool = True
    """Check edited files."""
    servers: dict[str, LanguageServer] = {}
    """Your language servers, which precede the built-in ones.

    Each file extension has only one server.
    """
    timeout: float = Field(default=20, gt=0, le=600)
    """Seconds per check, including the server's start."""

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_value(cls, given: Any) -> Any:
        """Accept a bare value in place of the table, as in `HIVE_DIAGNOSTICS=off`."""
        return {"enabled": given} if isinstance(given, str | bool) else given

    def in_use(self, environ: Mapping[str, str]) -> dict[str, LanguageServer]:
        """Return the servers that are installed, each with the endings that no earlier one has."""
        known = {
            name: LanguageServer(command=command, endings=(".py", ".pyi"))
            for name, command in _PYTHON_SERVERS.items()
            if name not in self.servers
        }
        found, taken = {}, set[str]()
        for name, server in (self.servers | known).items() if self.enabled else ():
            endings = tuple(each for each in server.endings if each not in taken)
            if endings and (program := server.find(environ)):
                found[name] = LanguageServer(
                    command=(program, *server.command[1:]), endings=endings
                )
                taken.update(endings)
        return found

    def endings(self, environ: Mapping[str, str]) -> tuple[str, ...]:
        """Return the file extensions that have an installed server."""
        return tuple(each for server in self.in_use(environ).values() for each in server.endings)


def extension_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
