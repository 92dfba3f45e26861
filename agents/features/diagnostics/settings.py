"""The settings under `[diagnostics]`."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

FileEnding = Annotated[str, StringConstraints(pattern=r"^\.\w+$", to_lower=True)]


class LanguageServer(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    command: tuple[str, ...] = Field(min_length=1)
    """A language server that talks on its standard streams."""
    endings: tuple[FileEnding, ...] = Field(min_length=1)
    """Of the files that it is asked about, such as `.go`."""

    def find(self, environ: Mapping[str, str]) -> str | None:
        """Look on the user's PATH, since a bee can add programs to its own."""
        program = Path(self.command[0]).expanduser()
        found = shutil.which(program, path=environ.get("PATH", os.defpath))
        return found and str(Path(found).absolute())


_FOR_PYTHON = {
    "ty": ("ty", "server"),
    "basedpyright": ("basedpyright-langserver", "--stdio"),
    "pyright": ("pyright-langserver", "--stdio"),
    "pylsp": ("pylsp",),
}
"""The first that is installed is used unasked. Other languages' servers may build the project."""


class DiagnosticsSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    enabled: bool = True
    servers: dict[str, LanguageServer] = {}
    timeout: float = Field(default=20, gt=0, le=600)
    """Seconds for the check of one edit, with the server's start."""

    @model_validator(mode="before")
    @classmethod
    def _read_a_word(cls, given: Any) -> Any:
        """As in `HIVE_DIAGNOSTICS=off`."""
        return {"enabled": given} if isinstance(given, str | bool) else given

    def in_use(self, environ: Mapping[str, str]) -> dict[str, LanguageServer]:
        """Return the servers that are installed, each with the endings that no earlier one has."""
        known = {
            name: LanguageServer(command=command, endings=(".py", ".pyi"))
            for name, command in _FOR_PYTHON.items()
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
        return tuple(each for server in self.in_use(environ).values() for each in server.endings)


def ending_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
