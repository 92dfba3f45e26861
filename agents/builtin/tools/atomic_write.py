"""Checks that a tool may write to a path, and replaces the file atomically."""

import os
import re
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import anyio

from agents.core.tool import ToolError
from agents.workspace.errors import WorkspaceError
from agents.workspace.workspace import Workspace

MAX_FILE_BYTES = 16 << 20
_SUBMODULE = re.compile(r'(?m)^\s*path\s*=\s*"?(.+?)"?\s*$')


async def rewrite(path: str, workspace: Workspace, change: Callable[[bytes | None], bytes]) -> str:
    """Replace a file's bytes with `change(old)`, and return its name in the workspace.

    `old` is None if the file does not exist yet.
    """
    await workspace.prepare()
    try:
        file = _writable(workspace.translate(path), workspace)
        workspace.check_bans("edit", path, file)
        await anyio.to_thread.run_sync(_rewrite, workspace.root, file, change)
    except WorkspaceError as error:
        raise ToolError(str(error)) from error
    except OSError as error:
        raise ToolError(f"That file cannot be written: {error.strerror}.") from error
    return workspace.name_of(file)


def _writable(path: str, workspace: Workspace) -> Path:
    """Resolve a path, or raise `ToolError` if tools may not write there."""
    if not workspace.resolve(path, reading=True).is_relative_to(workspace.root):
        raise ToolError(
            "That file belongs to the user's installed dependencies. Leave it as it is."
        )
    file = workspace.resolve(path)
    if ".git" in (part.casefold() for part in file.relative_to(workspace.root).parts):
        raise ToolError("That path is inside .git. Use git's own commands through `shell`.")
    if file.is_dir() or path.endswith("/"):
        raise ToolError("That is a folder. Give the path of a file.")
    if any(map(file.is_relative_to, _submodules(workspace))):
        raise ToolError(
            "That file is in a submodule, whose changes cannot be part of a patch. "
            "Say in your result what should change there."
        )
    return file


def _submodules(workspace: Workspace) -> list[Path]:
    listing = workspace.root / ".gitmodules"
    text = os.fsdecode(listing.read_bytes()) if listing.is_file() else ""
    paths = _SUBMODULE.findall(text)
    return [workspace.root / path for path in paths if (workspace.root / path).is_dir()]


def _rewrite(root: Path, file: Path, change: Callable[[bytes | None], bytes]) -> None:
    old, mode = None, None
    with suppress(FileNotFoundError), _folder_of(file, root, create=False) as folder:
        old, mode = _load(file.name, folder)
    new = change(old)
    if new != old:
        with _folder_of(file, root, create=True) as folder:
            _save(file.name, folder, new, mode)


@contextmanager
def _folder_of(file: Path, root: Path, create: bool) -> Iterator[int]:
    """Yield a descriptor of the file's folder, opened without following any symbolic link.

    A background process may have created a link since the path was checked.
    """
    flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open(root, flags)
    try:
        for name in file.relative_to(root).parent.parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            folder, outer = os.open(name, flags, dir_fd=folder), folder
            os.close(outer)
        yield folder
    finally:
        os.close(folder)


def _load(name: str, folder: int) -> tuple[bytes, int]:
    """Return a file's bytes and mode."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with os.fdopen(os.open(name, flags, dir_fd=folder), "rb") as opened:
        status = os.fstat(opened.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise ToolError("That is a pipe, a socket or a device. Only files can be written.")
        if status.st_size > MAX_FILE_BYTES:
            raise ToolError(f"That file is over {MAX_FILE_BYTES >> 20} MB. Change it with `shell`.")
        return opened.read(), stat.S_IMODE(status.st_mode)


def _save(name: str, folder: int, data: bytes, mode: int | None) -> None:
    # Write a new file and rename it, so a crash truncates nothing and no hard link is changed.
    temporary = f".hive-{secrets.token_hex(8)}"
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        with os.fdopen(os.open(temporary, flags, 0o666, dir_fd=folder), "wb") as opened:
            if mode is not None:
                os.fchmod(opened.fileno(), mode)
            opened.write(data)
        os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary, dir_fd=folder)
