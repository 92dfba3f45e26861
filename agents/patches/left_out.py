"""Finds the changes in a worker's workspace that its patch does not hold."""

import filecmp
import os
import tempfile
from pathlib import Path

import anyio

from agents.testing.layout import is_tool_artifact
from agents.workspace.git.client import printable
from agents.workspace.git.trees import OUTPUT_FOLDER, SUBMODULE_MODE, nested_repository_files
from agents.workspace.source import SourceCheckout
from agents.workspace.workspace import Workspace

MAX_LISTED = 50


async def left_out(
    workspace: Workspace, source: SourceCheckout, tree: str
) -> tuple[list[str], list[str], list[str]]:
    """Return what has changed in submodules, among ignored files, and among those too large.

    `tree` is the workspace's last checkpoint. Dependencies and tools' caches do not count.
    """
    root, safe_git = workspace.root, workspace.checkpoint_git
    with tempfile.TemporaryDirectory() as scratch:
        git = safe_git.with_work_tree(root, Path(scratch, "index"))
        await git("read-tree", tree)
        entries = (each.split("\t", 1) for each in await git.paths("ls-files", "--stage"))
        submodules = tuple(f"{path}/" for kind, path in entries if kind.startswith(SUBMODULE_MODE))
        others = await git.paths("ls-files", "--others", "--directory", "--no-empty-directory")
    inside = {path for path in source.copied if path.startswith(submodules)}
    for folder in (each for each in submodules if _is_real_folder(root / each)):
        inside |= {folder + path for path in await nested_repository_files(root / folder, safe_git)}
    given = {*source.dependencies.relative_paths(), OUTPUT_FOLDER}
    copied, built_at = set(source.copied), workspace.built_at
    known = {*(inside & copied), *source.oversized}

    def has_changed(path: str) -> bool:
        file = root / path
        if path.rstrip("/") in given or (is_tool_artifact(path) and path not in known):
            return False
        if _is_real_folder(file):
            names = (f"{path.rstrip('/')}/{each.name}" for each in file.iterdir())
            return not (file / "pyvenv.cfg").exists() and any(map(has_changed, names))
        if not os.path.lexists(file):
            return True
        if file.lstat().st_ctime_ns <= built_at:
            return False
        original = workspace.checkout.root / path
        is_copy = path in copied and not file.is_symlink() and original.is_file()
        return not (is_copy and filecmp.cmp(file, original, shallow=False))

    def changed(paths: list[str]) -> list[str]:
        return [printable(path) for path in paths if has_changed(path)][:MAX_LISTED]

    others = [path for path in others if path not in source.oversized]
    return await anyio.to_thread.run_sync(
        lambda: (changed(sorted(inside)), changed(others), changed(source.oversized))
    )


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
