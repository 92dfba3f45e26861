"""What a run has left running."""

import os
from contextlib import suppress

import psutil


def processes_in_workspaces():
    """Return the command lines of the processes whose folder is in this test's cache."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(os.environ["XDG_CACHE_HOME"]):
                found.append(process.cmdline())
    return found
