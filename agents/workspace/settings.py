"""What users can set about workspaces."""

import os
from pathlib import PurePosixPath

from pydantic import BaseModel, ConfigDict, Field, field_validator

LONGEST_TIMEOUT = 3600
"""The most seconds that one command can be given."""


class WorkspaceSettings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True
    )

    copied: tuple[str, ...] = Field(default=(), alias="copy")
    """Globs, from the checkout's root, of the ignored files that each workspace gets a copy of."""
    setup: str | None = None
    """A command that runs once in each new workspace."""
    test_runs: int = Field(default=min(os.cpu_count() or 1, 4), ge=1)
    """How many test runs may go at once."""
    command_timeout: float = Field(default=120, gt=0, le=LONGEST_TIMEOUT)
    """Seconds that a command gets unless the bee asks for another limit."""
    network: bool = False
    """Whether commands in the sandbox have the network, and so this machine's servers."""
    writable: tuple[str, ...] = ()
    """Folders outside the workspace to which commands in the sandbox may write."""

    @field_validator("copied")
    @classmethod
    def _stay_in_the_checkout(cls, globs: tuple[str, ...]) -> tuple[str, ...]:
        for glob in globs:
            if not glob or glob.startswith("/") or ".." in PurePosixPath(glob).parts:
                raise ValueError(f"{glob!r} must be a path inside the checkout, such as .env")
        return globs

    @field_validator("writable")
    @classmethod
    def _name_whole_paths(cls, folders: tuple[str, ...]) -> tuple[str, ...]:
        for folder in folders:
            if not folder.startswith(("/", "~/")) or "\0" in folder or not folder.strip("/"):
                raise ValueError(f"{folder!r} must be a folder below / or ~/, such as ~/.gradle")
        return folders
