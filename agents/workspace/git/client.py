"""hive's own calls to git."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import anyio

from agents.workspace.errors import WorkspaceError
from agents.workspace.git.checkout import without_git_location

_SETTINGS = (
    # Nothing else runs, and nothing is written beside the index.
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.safecrlf=false",
    # Git LFS would put a copy of each changed file in the user's git directory.
    "filter.lfs.process=",
    "filter.lfs.clean=",
    "filter.lfs.required=false",
    # Every object is a file of its own, which pruning can delete.
    "core.bigFileThreshold=1024g",
    # The log names trees, so they must be as durable as the log.
    "core.fsync=committed",
    "core.fsyncMethod=batch",
)


@dataclass(frozen=True)
class Git:
    folder: Path
    environ: Mapping[str, str]
    settings: tuple[str, ...] = _SETTINGS

    @classmethod
    def as_user(cls, folder: Path, environ: Mapping[str, str]) -> "Git":
        """Git with the user's configuration, which decides what counts as a change of theirs."""
        return cls(folder, {**without_git_location(environ), "GIT_OPTIONAL_LOCKS": "0"})

    @classmethod
    def sealed(cls, folder: Path, environ: Mapping[str, str]) -> "Git":
        """Git with no home folder and no configuration but the repository's."""
        return cls(folder, {"PATH": environ.get("PATH", os.defpath)}).using(
            GIT_CONFIG_NOSYSTEM="1", GIT_ATTR_NOSYSTEM="1", GIT_DEFAULT_REF_FORMAT="files"
        )

    def using(self, **variables: str | Path) -> "Git":
        added = {name: str(value) for name, value in variables.items()}
        return replace(self, environ={**self.environ, **added})

    def configured(self, setting: str) -> "Git":
        return replace(self, settings=(*self.settings, setting))

    def committing_at(self, date: str) -> "Git":
        """The same git, with hive as the author and the committer."""
        who = {"NAME": "hive", "EMAIL": "hive@localhost", "DATE": date}
        roles = ("AUTHOR", "COMMITTER")
        return self.using(**{f"GIT_{role}_{key}": who[key] for role in roles for key in who})

    def over(self, folder: Path, index: Path) -> "Git":
        """The same repository, looking at the files of `folder` through `index`."""
        return replace(self, folder=folder).using(GIT_WORK_TREE=folder, GIT_INDEX_FILE=index)

    async def __call__(self, *arguments: str, feed: str = "", check: bool = True) -> str:
        with _holding(feed) as given, tempfile.TemporaryFile() as output:
            await self.pipe(*arguments, source=given, sink=output, check=check)
            output.seek(0)
            return os.fsdecode(output.read()).removesuffix("\n")

    async def paths(self, command: str, *arguments: str) -> list[str]:
        return (await self(command, "-z", *arguments)).split("\0")[:-1]

    async def spool(self, *arguments: str, sink: IO[bytes], feed: str = "") -> None:
        """Leave an output that may be too large for memory in `sink`, rewound."""
        with _holding(feed) as given:
            await self.pipe(*arguments, source=given, sink=sink)
        sink.seek(0)

    async def pipe(
        self, *arguments: str, source: IO[bytes], sink: IO[bytes] | None, check: bool = True
    ) -> None:
        options = [word for setting in self.settings for word in ("-c", setting)]
        try:
            done = await anyio.run_process(
                ["git", *options, *arguments],
                stdin=source,
                stdout=sink,
                cwd=self.folder,
                env=self.environ,
                check=False,
                # Ctrl-C is for hive, which may still have work to save.
                start_new_session=True,
            )
        except OSError as error:
            raise WorkspaceError(f"git {arguments[0]} could not start: {error}") from error
        if check and done.returncode:
            complaint = " ".join(done.stderr.decode(errors="replace").split())[-400:]
            raise WorkspaceError(f"git {arguments[0]} failed in {self.folder}: {complaint}")


@contextmanager
def _holding(text: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        file.write(os.fsencode(text))
        file.seek(0)
        yield file


def terminated(items: Iterable[str], end: str = "\n") -> str:
    return "".join(item + end for item in items)


def printable(path: str) -> str:
    """A file's name need not be UTF-8, but the log's text must."""
    return os.fsencode(path).decode(errors="replace")
