"""Finds what the browser needs, or says how to get it."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from agents.reach import Reach
from agents.tools.tool import ToolError

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def find_browser(reach: Reach) -> str:
    if not find_spec("playwright"):
        raise ToolError(
            "The browser needs hive's `browser` extra: pipx install --force '.[browser]'"
        )
    chosen = reach.web.chromium
    for name in [str(Path(chosen).expanduser())] if chosen else PROGRAMS:
        if program := shutil.which(name, path=reach.environ.get("PATH")):
            return program
    if chosen:
        raise ToolError(f"The setting web.chromium names {chosen}, which is not a program.")
    raise ToolError("There is no Chromium on PATH. Install one, or name it in web.chromium.")
