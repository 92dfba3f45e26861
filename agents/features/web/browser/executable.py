"""Finds the Chromium executable."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from agents.core.tool import ToolContext, ToolError
from agents.features.web.settings import WebSettings

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def find_browser(context: ToolContext) -> str:
    """Return Chromium's path, or raise ToolError that says how to install it or Playwright."""
    if not find_spec("playwright"):
        raise ToolError(
            "The browser needs hive's `browser` extra: pipx install --force '.[browser]'"
        )
    chosen = context.resources[WebSettings].chromium
    for name in [str(Path(chosen).expanduser())] if chosen else CHROMIUM_NAMES:
        if program := shutil.which(name, path=context.environ.get("PATH")):
            return program
    if chosen:
        raise ToolError(f"The setting web.chromium names {chosen}, which is not a program.")
    raise ToolError("There is no Chromium on PATH. Install one, or name it in web.chromium.")
