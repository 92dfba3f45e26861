"""Recognises failures that happen only because a workspace lacks a file that git ignores."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from agents.features.triage.wording import listed

SETTING = "`workspace.copy`"
_IMPORT_FAILED = re.compile(r"No module named|cannot import name|Cannot find module|Failed to load")


def named_in(text: str, paths: Sequence[str]) -> list[str]:
    """Return those of `paths` that `text` mentions. A folder's path ends in a slash."""
    return [path for path in paths if re.search(_pattern(path, text), text)]


def _pattern(path: str, text: str) -> str:
    name = PurePosixPath(path).name
    as_path = re.escape(name) + ("/" if path.endswith("/") else r"(?![\w-]|\.\w)")
    if not _IMPORT_FAILED.search(text):
        return rf"(?<![\w.-]){as_path}"
    module = re.escape(name.partition(".")[0] or name)
    return rf"""(?<![\w.-]){as_path}|['"./]{module}['"]"""


def remedy(paths: Sequence[str]) -> str:
    """Return the advice to copy these ignored paths into workspaces."""
    return (
        f"Git ignores {listed(paths, 8)}, so hive's workspaces lack what your checkout has. "
        f"If the tests need that, name it in the setting {SETTING}."
    )
