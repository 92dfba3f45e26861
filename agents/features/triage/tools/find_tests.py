"""The `find_tests` tool, which finds the test commands and describes their environment."""

import os
import re

from agents.core.tool import Arguments, Output, WorkspaceTool
from agents.features.triage.discovery import candidates
from agents.features.triage.records import DiscoveredTests, RunEnvironment
from agents.workspace.git.client import Git, printable
from agents.workspace.workspace import Workspace

_VARIABLES = ("TZ", "LC_ALL", "LANG", "PYTHONHASHSEED")
_LOCALES = ("C.UTF-8", "C", "en_US.UTF-8", "de_DE.UTF-8", "fr_FR.UTF-8", "tr_TR.UTF-8")
_MAX_LEFT_BEHIND = 200
# Caches and other files that tools generate, and that no test needs.
_TOOL_ARTIFACTS = re.compile(
    r"(^|/)(__pycache__|\.\w*_?cache|\.tox|\.nox|\.hypothesis|\.coverage[^/]*|coverage|htmlcov"
    r"|\.idea|\.vscode|\.DS_Store|target|[^/]*\.(pyc|log|swp|egg-info))(/|$)"
)


class FindArguments(Arguments):
    command: str | None = None
    """The user's own test command, if they gave one."""


class FindTests(WorkspaceTool[FindArguments]):
    """Find the commands that run the repository's tests."""

    name = "find_tests"
    arguments = FindArguments
    read_only = True

    async def run(self, arguments: FindArguments, workspace: Workspace) -> Output:
        await workspace.prepare()
        environment = RunEnvironment(
            variables=await _variables(workspace),
            locales=await _locales(workspace),
            left_behind=await _left_behind(workspace),
        )
        found = DiscoveredTests(
            candidates=tuple(await candidates(workspace, arguments.command)), site=environment
        )
        text = "\n".join(candidate.command for candidate in found.candidates) or "No tests found."
        return Output(text, found.model_dump(mode="json"))


async def _variables(workspace: Workspace) -> dict[str, str]:
    ran = await workspace.run("; ".join(f'echo "{name}=${name}"' for name in _VARIABLES), 60)
    return dict(re.findall(rf"^({'|'.join(_VARIABLES)})=(.+)$", ran.output, re.M))


async def _locales(workspace: Workspace) -> tuple[str, ...]:
    output = (await workspace.run("locale -a", 60)).output
    installed = {"c", *output.lower().replace("-", "").split()}
    return tuple(name for name in _LOCALES if name.lower().replace("-", "") in installed)


async def _left_behind(workspace: Workspace) -> tuple[str, ...]:
    """List the ignored files and folders that the checkout has and the workspace lacks."""
    git = Git.as_user(workspace.checkout.root, os.environ)
    ignored = await git.paths(
        "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    # Git also lists a folder that holds nothing but ignored files, and then those files.
    parents = {path[: slash.end()] for path in ignored for slash in re.finditer("/(?=.)", path)}
    missing = [
        printable(path)
        for path in ignored
        if not (
            path in parents
            or _TOOL_ARTIFACTS.search(path)
            or os.path.lexists(workspace.root / path)
        )
    ]
    return tuple(missing[:_MAX_LEFT_BEHIND])
