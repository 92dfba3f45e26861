"""The settings under `[workspace]`."""

import os
from pathlib import PurePosixPath

from pydantic import BaseModel, ConfigDict, Field, field_validator

MAX_COMMAND_TIMEOUT = 3600
"""The maximum timeout of one command, in seconds."""


class WorkspaceSettings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True
    )

    copied: tuple[str, ...] = Field(default=(), alias="copy")
    """Globs of ignored files to copy into each workspace. `**/.env` matches at any depth.

    They start at the checkout's root. Values in these files with names such as `DB_PASSWORD` are
    masked wherever they appear. The queen of a chat sees them too.
    """
    disposable: tuple[str, ...] = ()
    """Ignored files and folders, such as `build`, that a chat may change unasked even if they are
    too big to keep for a rewind."""
    setup: str | None = None
    """A command that must succeed in each new workspace, within an hour. What it generates stays
    out of patches.

    The exception is a tracked file that the bee then changes too. If the command fails, the
    workspace is not used.
    """
    test_runs: int = Field(default=min(os.cpu_count() or 1, 4), ge=1)
    """Parallel test runs; by default one per core, at most 4.

    Set 1 if the tests share a port or a database. In the Linux sandbox each run has its own ports,
    unless `network` is set.
    """
    command_timeout: float = Field(default=120, gt=0, le=MAX_COMMAND_TIMEOUT)
    """Seconds per command; a bee may request up to 3,600."""
    network: bool = False
    """Give sandboxed commands the network.

    That includes this machine's own servers.
    """
    variables: tuple[str, ...] = ()
    """More of your environment variables for commands, such as `DATABASE_URL` or `SHOP_*`.

    A pattern never matches a provider's key.
    """
    readable: tuple[str, ...] = ()
    """More files and folders that sandboxed commands may read, such as `~/datasets`.

    Well-known credentials inside such a folder stay hidden, unless they are named too.
    """
    writable: tuple[str, ...] = ()
    """Existing folders, outside the checkout, that sandboxed commands may read and write.

    A folder is skipped if it does not exist, lies in the checkout, or is hive's own or a well-known
    place of credentials.
    """

    @field_validator("copied")
    @classmethod
    def _stay_in_the_checkout(cls, globs: tuple[str, ...]) -> tuple[str, ...]:
        for glob in globs:
            if not glob or glob.startswith("/") or ".." in PurePosixPath(glob).parts:
                raise ValueError(f"{glob!r} must be a path inside the checkout, such as .env")
        return globs

    @field_validator("readable", "writable")
    @classmethod
    def _name_whole_paths(cls, folders: tuple[str, ...]) -> tuple[str, ...]:
        for folder in folders:
            if not folder.startswith(("/", "~/")) or "\0" in folder or not folder.strip("/"):
                raise ValueError(f"{folder!r} must be a folder below / or ~/, such as ~/.gradle")
        return folders
