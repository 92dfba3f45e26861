"""Runs a finding's check in a clean workspace."""

import shlex

from agents.evidence.matching import WORKSPACE
from agents.tools.shell import Shell, ShellArguments
from agents.tools.tool import ToolError
from agents.workspace import Workspace, WorkspaceError, Workspaces
from store.events.finding import CheckRan, FindingCheck

LONGEST_OUTPUT = 200_000


async def run_check(
    workspaces: Workspaces, check: FindingCheck, head: str, base: str, tree: str | None
) -> CheckRan:
    """`tree` holds the files, with the check's edits, if they are not those of `base`."""
    async with workspaces.temporary(head, base, tree) as workspace:
        try:
            commit = await _check_out(workspace, check.commit) if check.commit else None
            # A command that names the bee's own workspace must not reach the files there.
            command = WORKSPACE.sub(lambda _: str(workspace.root), check.command)
            arguments = ShellArguments(command=command, timeout=check.timeout)
            output = (await Shell().run(arguments, workspace)).text
        except (ToolError, WorkspaceError) as error:
            return CheckRan(check=check, error=workspace.masker.mask(str(error)))
    return CheckRan(check=check, output=both_ends(output, LONGEST_OUTPUT), commit=commit)


def both_ends(text: str, size: int) -> str:
    if len(text) <= size:
        return text
    left_out = f"[{len(text) - size:,} characters are left out here.]"
    return f"{text[: size // 2]}\n{left_out}\n{text[-size // 2 :]}"


async def _check_out(workspace: Workspace, revision: str) -> str:
    name = shlex.quote(f"{revision}^{{commit}}")
    ran = await workspace.run(
        f"commit=$(git rev-parse -q --verify --end-of-options {name})"
        ' && git checkout -qf --detach "$commit" && git clean -qfd && echo "$commit"',
        workspace.settings.command_timeout,
    )
    if ran.exit_code != 0:
        raise ToolError(f"The commit {revision!r} could not be checked out. {ran.output}".strip())
    return ran.output.split()[-1]
