"""Puts a workspace at a revision, with nothing left of the runs before."""

import json
import os
import shutil
from pathlib import Path

import anyio

from agents.workspace import Workspace
from agents.workspace.git import Git

BASE = "refs/hive/base"
_BUILD_FOLDERS = ("target", "node_modules")
"""Their tools know what is out of date, and would take long to fill them again."""


def git_in(workspace: Workspace) -> Git:
    git = Git.sealed(workspace.root, os.environ)
    return git.using(GIT_DIR=workspace.root / ".git", GIT_WORK_TREE=workspace.root)


async def restore(workspace: Workspace, revision: str) -> None:
    """Files that git ignores go too, since a test can pollute another through them."""
    git = git_in(workspace)
    # Only this bee's calls come here, one at a time, so a lock is from a git that was killed.
    for lock in (workspace.root / ".git").glob("*.lock"):
        lock.unlink()
    furniture = await _furniture(git, workspace.root / ".git/hive-furniture.json")
    await git("checkout", "--quiet", "--force", "--detach", revision, "--")
    holders = {parent for path in furniture for parent in path.parents} | furniture
    for path in map(Path, await git.paths("ls-files", "--others", "--directory")):
        is_kept = path in holders or not furniture.isdisjoint(path.parents)
        if not is_kept and path.name not in _BUILD_FOLDERS:
            await anyio.to_thread.run_sync(_remove, workspace.root / path)


async def _furniture(git: Git, record: Path) -> set[Path]:
    """Return what the workspace was given beside its commit: dependencies and copied files."""
    if not record.exists():
        await git("checkout", "--quiet", "--force", "--detach", BASE, "--")
        # A workspace that was rebuilt after a crash may hold the files of another revision.
        await git("clean", "--quiet", "--force", "-d")
        entries = await git.paths("ls-files", "--stage")
        submodules = [entry.split("\t", 1)[1] for entry in entries if entry.startswith("160000")]
        given = await git.paths("ls-files", "--others", "--directory")
        draft = record.with_suffix(".new")
        draft.write_text(json.dumps([*given, *submodules]))
        draft.replace(record)
    return set(map(Path, json.loads(record.read_text())))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
