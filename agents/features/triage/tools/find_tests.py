"""The `find_tests` tool, which finds the test commands and describes their environment."""

import os
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import anyio

from agents.core.tool import Arguments, Output
from agents.features.triage.project.discovery import candidates
from agents.features.triage.project.revision import Revision
from agents.features.triage.records.facts import CandidateCommand, DiscoveredTests, Site
from agents.features.triage.records.runs import Conditions, Hash
from agents.features.triage.tools.revisions import restore
from agents.features.triage.tools.scratch import ScratchTool
from agents.testing.layout import is_test_case, is_test_side, is_tool_artifact
from agents.testing.runners import runner_for
from agents.testing.runners.opaque import name_in_source
from agents.testing.runners.runner import unit_of
from agents.workspace.git.client import Git, printable
from agents.workspace.workspace import Workspace

_VARIABLES = ("TZ", "LC_ALL", "LANG", "PYTHONHASHSEED")
_LOCALES = ("C.UTF-8", "en_US.UTF-8", "C", "de_DE.UTF-8")
_MAX_LEFT_BEHIND = 200
_MAX_COPIED_FILES, _MAX_COPIED_BYTES = 5000, 100 << 20


class FindArguments(Arguments):
    today: Hash
    """The commit that holds the user's files."""
    head: Hash
    command: str | None = None
    """The user's own test command, if they gave one."""
    folder: str = ""
    """The folder that the user is in."""
    tests: tuple[str, ...] = ()
    """The tests that the user named."""


class FindTests(ScratchTool[FindArguments]):
    """Find the commands that run the repository's tests."""

    name = "find_tests"
    arguments = FindArguments
    comes_with = "run_tests"

    async def run(self, arguments: FindArguments, workspace: Workspace) -> Output:
        today = Revision(workspace, arguments.today)
        await restore(workspace, today.commit, Conditions())
        commands = await candidates(today, arguments.command, arguments.folder)
        named = await _files_of(arguments.tests, today)
        site = Site(
            today=today.commit,
            is_dirty=today.commit != arguments.head,
            zone="UTC" * (time.tzname == ("UTC", "UTC")),
            now=datetime.now(UTC).date().isoformat(),
            head_date=await workspace.checkpoint_git("log", "-1", "--format=%cs", today.commit),
            variables={n: workspace.variables[n] for n in _VARIABLES if workspace.variables.get(n)},
            locales=await _locales(workspace),
            left_behind=await _left_behind(workspace),
        )
        found = DiscoveredTests(
            candidates=tuple(_with_units(each, named, workspace) for each in commands), site=site
        )
        text = "\n".join(candidate.command for candidate in found.candidates) or "No tests found."
        return Output(text, found.model_dump(mode="json", exclude_defaults=True))


async def _files_of(tests: Sequence[str], today: Revision) -> list[str]:
    """Return the files that may hold these tests, or none if that is not clear for each."""
    files, found = await today.files(), []
    for test in tests:
        path, module = unit_of(test), unit_of(test).replace(".", "/")
        inside = [each for each in files if each.startswith(f"{path}/") and is_test_case(each)]
        modules = [
            each for each in files if f"{module}/".startswith(each.removesuffix(".py") + "/")
        ]
        holders = [path] if path in files else inside or [*filter(is_test_side, modules)]
        if not holders and (word := name_in_source(test)):
            holders = list(filter(is_test_side, await today.files_with([word])))
        if not holders:
            return []
        found += holders
    return list(dict.fromkeys(found))


def _with_units(
    candidate: CandidateCommand, files: Sequence[str], workspace: Workspace
) -> CandidateCommand:
    runner = runner_for(candidate.command, workspace)
    paths = (workspace.root / file for file in files)
    inside = (
        path.relative_to(runner.folder) for path in paths if path.is_relative_to(runner.folder)
    )
    units = tuple(dict.fromkeys(filter(None, (runner.unit_for(str(path)) for path in inside))))
    return candidate.model_copy(update={"units": units, "is_partial": runner.is_partial})


async def _locales(workspace: Workspace) -> tuple[str, ...]:
    output = (await workspace.run("locale -a", 60)).output
    installed = {"c", *output.lower().replace("-", "").split()}
    return tuple(name for name in _LOCALES if name.lower().replace("-", "") in installed)


async def _left_behind(workspace: Workspace) -> tuple[str, ...]:
    """List the ignored files and the empty folders that the workspace lacks, if quick to copy."""
    root = workspace.checkout.root
    untracked = await Git.as_user(root, os.environ).paths("ls-files", "--others", "--directory")
    missing = [
        path
        for path in untracked
        if not (
            path != printable(path)
            or is_tool_artifact(path)
            or (root / path.partition("/")[0] / "pyvenv.cfg").exists()
            or os.path.lexists(workspace.root / path)
        )
    ][:_MAX_LEFT_BEHIND]
    return await anyio.to_thread.run_sync(lambda: tuple(p for p in missing if _is_small(root / p)))


def _is_small(path: Path) -> bool:
    files = list(islice(path.rglob("*"), _MAX_COPIED_FILES)) if path.is_dir() else [path]
    size = sum(file.lstat().st_size for file in files)
    return len(files) < _MAX_COPIED_FILES and size < _MAX_COPIED_BYTES
