"""Finds a pack's program, and the variables that it needs from the user."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress

import anyio

from agents.core.tool import ToolContext, ToolError
from agents.features.packs.pack import Program
from agents.workspace.git.checkout import without_git_location
from agents.workspace.workspace import Workspace

PATIENCE = 20
"""Seconds for a command that only looks something up."""


def missing(name: str, install: str) -> ToolError:
    return ToolError(f"`{name}` is not installed. The user can get it with {install}.")


async def is_installed(name: str, workspace: Workspace) -> bool:
    """Look as the bee's commands do, which also find the project's own environment."""
    ran = await workspace.run(shlex.join(["command", "-v", "--", name]), PATIENCE)
    return ran.exit_code == 0


async def require(program: Program, context: ToolContext) -> None:
    if program.secrets:
        is_there = shutil.which(program.name, path=_users_path(context)) is not None
    else:
        is_there = await is_installed(program.name, context.workspace)
    if not is_there:
        raise missing(program.name, program.install)


async def variables_for(program: Program, context: ToolContext) -> dict[str, str]:
    variables = await _values(program.variables, context)
    if name := min(program.variables.keys() - variables.keys(), default=None):
        raise ToolError(f"`{program.name}` needs {name}, and found none here. The user can set it.")
    secrets = await _values(program.secrets, context)
    context.masker.learn(secrets.values())
    # The workspace's PATH starts with folders in which a bee could put a program of that name.
    path = {"PATH": _users_path(context)} if program.secrets else {}
    return variables | secrets | path


def _users_path(context: ToolContext) -> str:
    return context.environ.get("PATH", os.defpath)


async def _values(sources: Mapping[str, str], context: ToolContext) -> dict[str, str]:
    values = {
        name: context.environ.get(name) or await _printed(command, context)
        for name, command in sources.items()
    }
    return {name: value for name, value in values.items() if value}


async def _printed(command: str, context: ToolContext) -> str:
    """Run a line of the pack, which holds nothing from a model, as the user would."""
    with anyio.move_on_after(PATIENCE), suppress(OSError, subprocess.CalledProcessError):
        if words := shlex.split(command):
            done = await anyio.run_process(
                words,
                stdin=subprocess.DEVNULL,
                cwd=context.workspace.checkout.root,
                env=without_git_location(context.environ),
            )
            return os.fsdecode(done.stdout).strip()
    return ""
