"""Temporary files through which hive and a command in a workspace pass text to each other."""

import io
import os
import re
import secrets
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from agents.workspace.errors import WorkspaceError
from agents.workspace.workspace import Workspace

MAX_BYTES = 64 << 20
UNIQUE_PART = re.compile(r"\.git/hive-[0-9a-f]{16}-")
"""Matches the random prefix of a shared file's path, to remove it from output."""


@dataclass(frozen=True)
class SharedFile:
    """A file that a command opens by `path`, and hive reads by `descriptor`.

    hive never opens `path` again, since a test may have replaced it with a link or a pipe.
    """

    path: Path
    descriptor: int

    @property
    def word(self) -> str:
        """The path, quoted for a shell command."""
        return shlex.quote(str(self.path))

    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def data(self) -> bytes:
        return os.pread(self.descriptor, min(self.size(), MAX_BYTES), 0)

    def text(self) -> str:
        return io.TextIOWrapper(io.BytesIO(self.data()), "utf-8", "replace").read()


@contextmanager
def shared_file(workspace: Workspace, purpose: str, content: bytes = b"") -> Iterator[SharedFile]:
    """Create a shared file with this content, and remove it afterwards."""
    # The text is not masked. Under .git it enters no checkpoint, and after a crash it is removed
    # with the workspace.
    path = workspace.root / ".git" / f"hive-{secrets.token_hex(8)}-{purpose}"
    with ExitStack() as stack:
        try:
            folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            stack.callback(os.close, folder)
            descriptor = os.open(
                path.name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder
            )
            stack.callback(_remove, path.name, folder)
            file = stack.enter_context(os.fdopen(descriptor, "wb"))
            file.write(content)
            file.flush()
        except OSError as error:
            raise WorkspaceError(
                f"The workspace's .git cannot be written to: {error.strerror}. "
                "A test may have removed or replaced it."
            ) from error
        yield SharedFile(path, descriptor)


def _remove(name: str, folder: int) -> None:
    with suppress(OSError):
        os.unlink(name, dir_fd=folder)
