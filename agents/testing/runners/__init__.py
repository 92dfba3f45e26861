"""The test runners that triage understands. To add one, write a module here and list it below."""

from pathlib import Path

from agents.testing.runners.cargo import CargoTest
from agents.testing.runners.command import RunnerCommand
from agents.testing.runners.go import GoTest
from agents.testing.runners.javascript import Jest, Mocha, NodeTest, Vitest
from agents.testing.runners.opaque import Opaque
from agents.testing.runners.python import Django, Pytest, Unittest
from agents.testing.runners.runner import Runner
from agents.workspace.workspace import Workspace

RUNNERS: tuple[type[Runner], ...] = (
    Pytest, Unittest, Django, Vitest, Jest, Mocha, NodeTest, GoTest, CargoTest,
)  # fmt: skip
BY_NAME = {runner.name: runner for runner in RUNNERS} | {Opaque.name: Opaque}


def kind_of(command: RunnerCommand) -> type[Runner]:
    """Return the runner that a command starts, or `Opaque` if it is not a known one."""
    known = (runner for runner in RUNNERS if runner.first_argument_index(command) is not None)
    return next(known, Opaque)


def is_known(text: str) -> bool:
    """Whether the last step of a command starts a known runner."""
    return kind_of(RunnerCommand.parse(text)) is not Opaque


def runner_for(text: str, workspace: Workspace, *, bare: bool = False) -> Runner:
    """Return the adapter for a command in a workspace. With `bare`, it is `Opaque`."""
    command = RunnerCommand.parse(text)
    folder = Path(workspace.root, workspace.translate(str(command.folder))).resolve()
    return (Opaque if bare else kind_of(command))(command, folder)
