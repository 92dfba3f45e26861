"""Finds this machine's sandbox by trying it: a container or a kernel may forbid one."""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from agents.sandbox.bubblewrap import Bubblewrap
from agents.sandbox.sandbox import Policy, Sandbox
from agents.sandbox.seatbelt import Seatbelt

_PATIENCE = 10


def find() -> Sandbox | None:
    """Return a sandbox that has run a command here. Blocks, briefly, the first time."""
    sandbox = _installed()
    return sandbox if sandbox and not _fault(sandbox) else None


def why_not() -> str | None:
    """Say in one line why `find` gives nothing, and what to do about it."""
    if sandbox := _installed():
        return _fault(sandbox)
    if sys.platform == "linux":
        return "bubblewrap is not installed. Install it, as with `apt install bubblewrap`."
    return "This system has neither bubblewrap nor sandbox-exec."


def _installed() -> Sandbox | None:
    if program := shutil.which("sandbox-exec" if sys.platform == "darwin" else "bwrap"):
        # Commands start in a workspace, where a relative path would name a bee's file.
        program = str(Path(program).absolute())
        return Seatbelt(program) if sys.platform == "darwin" else Bubblewrap(program)
    return None


@cache
def _fault(sandbox: Sandbox) -> str | None:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            words = [*sandbox.prefix(Policy(Path(scratch).resolve())), "/bin/sh", "-c", ":"]
            done = subprocess.run(
                words, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE
            )
    except subprocess.TimeoutExpired:
        said = f"no answer in {_PATIENCE} s"
    except OSError as error:
        said = str(error)
    else:
        if done.returncode == 0:
            return None
        said = " ".join(done.stderr.decode(errors="replace").split())[:200]
    return f"{sandbox.name} does not work here ({said or 'it failed'}). See docs/security.md."
