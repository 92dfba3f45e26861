"""Checks that a pack's program is installed, and collects its environment variables."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress

import anyio

from agents.core.tool import ToolContext, ToolError
from agents.features.packs.pack import PackProgram
from agents.workspace.git.checkout import without_git_location
from agents.workspace.workspace import Workspace

LOOKUP_TIMEOUT = 20
"""Seconds allowed for a command that finds a program or prints a variable."""


def not_installed_error(name: str, install: str) -> ToolError:
    return ToolError(f"`{name}` is not installed. The user can get it with {install}.")


async def is_installed(name: str, workspace: Workspace) -> bool:
    """Whether a program is on the workspace's PATH, which includes the project's environment."""
    ran = await workspace.run(shlex.join(["command", "-v", "--", name]), LOOKUP_TIMEOUT)
    return ran.exit_code == 0


async def require(program: PackProgram, context: ToolContext) -> None:
    """Raise ToolError, with the install hint, unless a pack's program is installed."""
    if program.secrets:
        exists = shutil.which(program.name, path=_users_path(context)) is not None
    else:
        exists = await is_installed(program.name, context.workspace)
    if not exists:
        raise not_installed_error(program.name, program.install)


async def variables_for(program: PackProgram, context: ToolContext) -> dict[str, str]:
    """Return the variables and secrets for a program, and have the secrets masked from now on."""
    variables = await _values(program.variables, context)
    if name := min(program.variables.keys() - variables.keys(), default=None):
        raise ToolError(f"`{program.name}` needs {name}, and found none here. The user can set it.")
    secrets = await _values(program.secrets, context)
    context.masker.learn(secrets.values())
    # Use the user's PATH. The workspace's starts with folders where a bee could put a program of
    # the same name, which would then get the secrets.
    path = {"PATH": _users_path(context)} if program.secrets else {}
    return variables | secrets | path


def _users_path(context: ToolContext) -> str:
    return context.environ.get("PATH", os.defpath)


async def _values(sources: Mapping[str, str], context: ToolContext) -> dict[str, str]:
    values = {
        name: context.environ.get(name) or await _output_of(command, context)
        for name, command in sources.items()
    }
    return {name: value for name, value in values.items() if value}


async def _output_of(command: str, context: ToolContext) -> str:
    """Run a pack's command in the checkout and return its output, or "" if it fails.

    It runs as the user, outside the sandbox. That is safe because no part of it is from a model.
    """
    with anyio.move_on_after(LOOKUP_TIMEOUT), suppress(OSError, subprocess.CalledProcessError):
        if words := shlex.split(command):
            done = await anyio.run_process(
                words,
                stdin=subprocess.DEVNULL,
                cwd=context.workspace.checkout.root,
                env=without_git_location(context.environ),
            )
            return os.fsdecode(done.stdout).strip()
    return ""
