"""Finds this machine's sandbox and tests it, since a container or the kernel may forbid its use."""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from agents.sandbox.bubblewrap import Bubblewrap
from agents.sandbox.sandbox import Policy, Sandbox
from agents.sandbox.seatbelt import Seatbelt

_TIMEOUT_SECONDS = 10


def find() -> Sandbox | None:
    """Return the sandbox if it can run a command here. The first call blocks briefly."""
    sandbox = _installed()
    return sandbox if sandbox and not _self_test_error(sandbox) else None


def unavailable_reason() -> str | None:
    """Return one line on why there is no sandbox and what to do, or None if there is one."""
    if sandbox := _installed():
        return _self_test_error(sandbox)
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
def _self_test_error(sandbox: Sandbox) -> str | None:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            command = [*sandbox.prefix(Policy(Path(scratch).resolve())), "/bin/sh", "-c", ":"]
            done = subprocess.run(
                command,
                cwd="/",
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
            )
    except subprocess.TimeoutExpired:
        cause = f"no answer in {_TIMEOUT_SECONDS} s"
    except OSError as error:
        cause = str(error)
    else:
        if done.returncode == 0:
            return None
        cause = " ".join(done.stderr.decode(errors="replace").split())[:200]
    return f"{sandbox.name} does not work here ({cause or 'it failed'}). See docs/security.md."
