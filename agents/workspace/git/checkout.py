"""Finds the user's repository."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from store.errors import InputError

# Git sets these for its hooks and aliases. Each ties git to one repository, wherever it runs.
_LOCATING = frozenset({
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS",
    "GIT_DIR", "GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX", "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
    "GIT_QUARANTINE_PATH", "GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
})  # fmt: skip


def without_git_location(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name not in _LOCATING}


@dataclass(frozen=True)
class Checkout:
    root: Path
    common_dir: Path
    """The git directory that all worktrees of the repository share."""

    @classmethod
    def find(cls, folder: Path | str) -> "Checkout":
        """Return the checkout that holds `folder`."""
        folder = Path(folder).resolve()
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}. Check the path.")
        root, common_dir = _ask_git(folder, "--show-toplevel", "--git-common-dir")
        return cls(Path(root).resolve(), (folder / common_dir).resolve())


def _ask_git(folder: Path, *questions: str) -> list[str]:
    environ = {**without_git_location(os.environ), "LC_ALL": "C"}
    command = ["git", "-C", str(folder), "rev-parse", *questions]
    try:
        done = subprocess.run(command, env=environ, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise InputError("hive needs git, which is not on the PATH. Install git.") from None
    if done.returncode:
        raise InputError(_explain(folder, os.fsdecode(done.stderr)))
    answers = os.fsdecode(done.stdout).removesuffix("\n").split("\n")
    if len(answers) != len(questions):
        raise InputError("The repository's path holds a line break. Rename its folder.")
    return answers


def _explain(folder: Path, complaint: str) -> str:
    if "not a git repository" in complaint:
        return f"{folder} is not in a git repository. Run hive in one, or name one with -C."
    if "must be run in a work tree" in complaint:
        return f"{folder} is a bare repository or a git directory. Run hive in a checkout."
    return f"git cannot open {folder}: {' '.join(complaint.split())}"
