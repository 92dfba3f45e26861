"""The test runners that triage understands. To add one, write a module here and list it below."""

from agents.features.triage.runners.cargo import CargoTest
from agents.features.triage.runners.command import RunnerCommand
from agents.features.triage.runners.go import GoTest
from agents.features.triage.runners.javascript import Jest, Vitest
from agents.features.triage.runners.opaque import Opaque
from agents.features.triage.runners.pytest import Pytest
from agents.features.triage.runners.runner import Runner
from agents.workspace.workspace import Workspace

RUNNERS: tuple[type[Runner], ...] = (Pytest, Vitest, Jest, GoTest, CargoTest)


def runner_for(text: str, workspace: Workspace) -> Runner:
    """Return the runner that a command starts, or `Opaque` if it is not a known one."""
    command = RunnerCommand.parse(text)
    known = (runner for runner in RUNNERS if runner.first_argument_index(command) is not None)
    folder = workspace.root / workspace.translate(str(command.folder))
    return next(known, Opaque)(command, folder.resolve())
