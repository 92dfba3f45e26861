"""Finds this machine's sandbox and tests it, since a container or the kernel may forbid its use."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from agents.sandbox import home
from agents.sandbox.bubblewrap import Bubblewrap
from agents.sandbox.sandbox import Policy, Sandbox, View, temporary_folder
from agents.sandbox.seatbelt import Seatbelt
from agents.sandbox.toolchains import system_view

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
    if cause := failure_of(sandbox, system_view(), ["/bin/sh", "-c", ":"], Path("/"), {}):
        return f"{sandbox.name} does not work here ({cause}). See docs/security.md."
    return None


def failure_of(
    sandbox: Sandbox, view: View, command: list[str], folder: Path, variables: Mapping[str, str]
) -> str | None:
    """Run a command in the sandbox, and return why it failed, in one line, or None. Blocks."""
    with tempfile.TemporaryDirectory() as scratch:
        policy = Policy(Path(scratch).resolve(), view, home.folder(variables))
        try:
            done = subprocess.run(
                [*sandbox.prefix(policy), *command],
                cwd=folder,
                env=sandbox.variables(policy, variables),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return f"no answer in {_TIMEOUT_SECONDS} s"
        except OSError as error:
            return str(error)
        finally:
            shutil.rmtree(temporary_folder(policy.private), ignore_errors=True)
    if done.returncode == 0:
        return None
    return " ".join(done.stderr.decode(errors="replace").split())[:200] or "it failed"
