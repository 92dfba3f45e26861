"""Shared by `grep` and `glob`: listing the files to search, and limiting time and results."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import anyio

from agents.builtin.tools.text import MAX_PAGE_CHARACTERS, resolve_readable
from agents.core.tool import ToolError
from agents.sandbox.sandbox import real_path
from agents.support.bans import strictest
from agents.workspace.errors import WorkspaceError
from agents.workspace.git.client import printable
from agents.workspace.workspace import Workspace
from store.events.capability import Ban

TIMEOUT_SECONDS = 20.0
MAX_RESULTS = 300
"""The most lines in a result, including lines of context."""


@dataclass(frozen=True)
class SearchedFile:
    """A file to search."""

    file: Path
    name: str
    """Its path from the workspace's root."""
    relative: str
    """Its path from the folder that is searched."""


class Deadline:
    """The time limit of one search."""

    def __init__(self) -> None:
        self._end = time.monotonic() + TIMEOUT_SECONDS

    def left(self) -> float:
        """Return the seconds that remain, or raise `TimeoutError` if there are none."""
        if (seconds := self._end - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


async def files_in(path: str | None, workspace: Workspace) -> Iterator[SearchedFile]:
    """Return the readable files at or under a path. Iterating over them blocks.

    Files that git ignores are left out, unless the folder has no others. So are those that the
    user has banned, unless they have just approved the folder.
    """
    top = await resolve_readable(path or ".", workspace)
    name = workspace.name_of(top)
    if not top.is_dir():
        return iter([SearchedFile(top, name, top.name)] if top.is_file() else [])
    try:
        known = await workspace.files()
    except WorkspaceError as error:
        raise ToolError(str(error)) from error
    prefix = "" if name == "." else f"{name}/"
    relative = [file.removeprefix(prefix) for file in known if file.startswith(prefix)]
    found = (
        SearchedFile(top / file, printable(prefix + file), file)
        for file in relative or _walk(top, workspace)
    )
    is_hidden = workspace.surroundings.hidden_test()
    # Git lists no ignored file, but a link or a walk can lead to one.
    found = (
        each
        for each in found
        if (relative and not each.file.is_symlink()) or not is_hidden(real_path(each.file))
    )
    if not workspace.has_bans_on_reading:
        return _readable(found, workspace)
    approved = workspace.ban_on("read", name)
    return (
        each for each in _readable(found, workspace) if _ban_on(each, workspace) in (None, approved)
    )


async def page_of(search: Callable[[Deadline], Iterator[str]], nothing: str) -> str:
    """Run a search in a thread, and return one page of its results, or `nothing` if it has none."""
    return await anyio.to_thread.run_sync(_page_of, search, abandon_on_cancel=True) or nothing


def _page_of(search: Callable[[Deadline], Iterator[str]]) -> str:
    page: list[str] = []
    size = 0
    try:
        for result in search(Deadline()):
            size += len(result) + 1
            if size > MAX_PAGE_CHARACTERS or len(page) == MAX_RESULTS:
                page.append("[There are more. Narrow the pattern or the path.]")
                break
            page.append(result)
    except TimeoutError:
        remedy = "ran out of time. Simplify the pattern or narrow the path."
        if not page:
            raise ToolError(f"The search {remedy}") from None
        page.append(f"[There may be more: the search {remedy}]")
    return "\n".join(page)


def _walk(top: Path, workspace: Workspace) -> Iterator[str]:
    """Yield the files under a folder, entering no folder twice.

    Links are followed, because the user's installed packages are linked into a workspace.
    """
    seen = set()
    for folder, inner, files in os.walk(top, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or not _may_read(Path(folder), workspace):
            inner.clear()
            continue
        seen.add(real)
        inner[:] = sorted(set(inner) - {".git", "__pycache__"})
        yield from (str(Path(folder, file).relative_to(top)) for file in sorted(files))


def _readable(files: Iterator[SearchedFile], workspace: Workspace) -> Iterator[SearchedFile]:
    # Resolving a path costs more than searching a small file, so it is done once for each folder.
    may_enter = cache(lambda folder: _may_read(folder, workspace))
    for found in files:
        path = found.file
        allowed = may_enter(path.parent) and (not path.is_symlink() or _may_read(path, workspace))
        if allowed and path.is_file():
            yield found


def _ban_on(found: SearchedFile, workspace: Workspace) -> Ban | None:
    names = [found.name]
    names += [workspace.name_of(found.file.resolve())] if found.file.is_symlink() else []
    return strictest(workspace.ban_on("read", name) for name in names)


def _may_read(path: Path, workspace: Workspace) -> bool:
    try:
        return os.access(workspace.resolve(str(path), reading=True), os.R_OK)
    except WorkspaceError:
        return False
