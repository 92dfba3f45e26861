"""The tools that look into a failure's surroundings: its clues, interpreter and packages."""

import json
import os
import re
import shlex

from agents.core.tool import Arguments, Output, ToolError
from agents.features.triage.project import interpreters
from agents.features.triage.project.clues import ClueFinder
from agents.features.triage.project.packages import (
    npm_inventory,
    own_names,
    python_inventory,
    version_of,
)
from agents.features.triage.project.revision import Revision
from agents.features.triage.records.facts import Runtime
from agents.features.triage.records.runs import Conditions, Hash
from agents.features.triage.tools.revisions import restore, script_output
from agents.features.triage.tools.scratch import ScratchTool
from agents.features.triage.tools.staging import pip_function
from agents.testing.errors import Failure
from agents.testing.runners import runner_for
from agents.workspace.workspace import Workspace

_DESCRIBE_PYTHON = "import json, sys; print(json.dumps(['%d.%d' % sys.version_info[:2], sys.path]))"
_INSTALLERS = ("pip", "wheel")


class SuiteArguments(Arguments):
    command: str
    """The suite's command."""
    today: Hash
    """The commit that holds the user's files."""


class ClueArguments(SuiteArguments):
    failures: dict[str, Failure]
    network: bool = False
    """Whether the tests had the network."""


class FindClues(ScratchTool[ClueArguments]):
    """Read failures, and the code in their tracebacks, for signs of a cause outside the code."""

    name = "find_clues"
    arguments = ClueArguments
    comes_with = "run_tests"

    async def run(self, arguments: ClueArguments, workspace: Workspace) -> Output:
        await restore(workspace, arguments.today, Conditions())
        finder = ClueFinder(
            Revision(workspace, arguments.today),
            runner_for(arguments.command, workspace),
            arguments.network or workspace.settings.network,
        )
        found = {test: await finder.clues(test, each) for test, each in arguments.failures.items()}
        lines = (
            f"{test}: {', '.join(each.points_to) or 'no sign'}" for test, each in found.items()
        )
        data = {
            test: each.model_dump(mode="json", exclude_defaults=True)
            for test, each in found.items()
        }
        return Output("\n".join(lines), dict(data))


class RuntimeArguments(SuiteArguments):
    python: str | None = None
    """The suite's interpreter. Without one, the suite is taken to run on Node."""
    failure: Failure
    files: tuple[str, ...] = ()
    """The project's files in the failure's traceback."""
    head_date: str


class InspectRuntime(ScratchTool[RuntimeArguments]):
    """Describe a suite's interpreter, and the packages that may have a part in a failure."""

    name = "inspect_runtime"
    arguments = RuntimeArguments
    comes_with = "run_tests"

    async def run(self, arguments: RuntimeArguments, workspace: Workspace) -> Output:
        today = Revision(workspace, arguments.today)
        folder = os.path.relpath(runner_for(arguments.command, workspace).folder, workspace.root)
        if arguments.python:
            python = str(workspace.root / arguments.python)
            answer = await script_output(workspace, shlex.join([python, "-c", _DESCRIBE_PYTHON]))
            version, path = json.loads(answer.splitlines()[-1])
            inventory = await python_inventory(today, folder, [each for each in path if each])
            installed = interpreters.installed_pythons(os.environ)
            oldest = await interpreters.oldest_python(today)
        else:
            version = (
                (await script_output(workspace, "node --version")).lstrip("v").partition(".")[0]
            )
            inventory = await npm_inventory(today, folder)
            installed, oldest = interpreters.installed_nodes(os.environ), 0
        declared = await interpreters.declared_series(
            today, "Python" if arguments.python else "Node"
        )
        inventory.own_names = await own_names(today)
        source = "\n".join([await today.text(file) for file in arguments.files])
        frozen = (f"{n}=={v}" for n, v in inventory.installed.items() if n not in _INSTALLERS)
        runtime = Runtime(
            language="Python" if arguments.python else "Node",
            version=version,
            released=interpreters.release_date(version),
            declared=tuple(declared),
            is_too_old=interpreters.number_of(version) < oldest,
            others=interpreters.worth_trying(
                installed, version, declared, oldest, arguments.head_date
            ),
            packages=tuple(inventory.involved(arguments.failure, source)),
            frozen=tuple(frozen) if arguments.python else (),
        )
        lines = [f"{each.name} {each.installed or 'is not installed'}" for each in runtime.packages]
        text = "\n".join([f"{runtime.language} {version}", *lines])
        return Output(text, runtime.model_dump(mode="json", exclude_defaults=True))


class ReleaseArguments(Arguments):
    package: str
    python: str | None = None
    """The interpreter whose pip to ask. Without one, npm is asked."""


class ListReleases(ScratchTool[ReleaseArguments]):
    """Ask the user's package index for a package's releases, oldest first, without pre-releases."""

    name = "list_releases"
    arguments = ReleaseArguments
    comes_with = "run_tests"

    def reason_to_ask(self, arguments: ReleaseArguments) -> str:
        return "It uses the network."

    async def run(self, arguments: ReleaseArguments, workspace: Workspace) -> Output:
        if arguments.python:
            # Every version of pip lists the releases when it is asked for one that there is not.
            pip = pip_function(workspace, str(workspace.root / arguments.python))
            ask = shlex.join(["pip", "download", "--no-deps", "--", f"{arguments.package}==99999"])
            answer = await script_output(workspace, f"{pip}{ask} 2>&1 || true", network=True)
            answer = "".join(re.findall(r"from versions: (.*)\)", answer)[-1:])
        else:
            ask = shlex.join(["npm", "view", "--json", "--", arguments.package, "versions"])
            answer = await script_output(workspace, ask, network=True)
        versions = {
            version: name
            for name in re.findall(r"\d[\w.+-]*", answer)
            if (version := version_of(name))
        }
        releases = [versions[each] for each in sorted(versions) if not each.is_prerelease]
        if not releases:
            raise ToolError(f"The package index lists no release of {arguments.package}.")
        return Output(", ".join(releases), list(releases))
