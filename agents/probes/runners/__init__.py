"""The test runners that triage understands. A new one is a file here and a name in `RUNNERS`."""

from agents.probes.runners.cargo import CargoTest
from agents.probes.runners.command import Command
from agents.probes.runners.go import GoTest
from agents.probes.runners.javascript import Jest, Vitest
from agents.probes.runners.opaque import Opaque
from agents.probes.runners.pytest import Pytest
from agents.probes.runners.runner import Runner
from agents.workspace import Workspace

RUNNERS: tuple[type[Runner], ...] = (Pytest, Vitest, Jest, GoTest, CargoTest)


def runner_for(text: str, workspace: Workspace) -> Runner:
    command = Command.parse(text)
    known = (runner for runner in RUNNERS if runner.arguments_at(command) is not None)
    folder = workspace.root / workspace.translate(str(command.folder))
    return next(known, Opaque)(command, folder.resolve())
