"""Finds a repository's test commands, and the test runner behind an npm script or a Makefile."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from agents.features.triage.project.revision import Revision
from agents.features.triage.records.facts import CandidateCommand
from agents.testing import npm
from agents.testing.layout import is_test_side
from agents.testing.runners import is_known
from agents.testing.runners.command import RunnerCommand
from agents.workspace.workspace import Workspace

MAX_SUITES = 4
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|conftest|tests?)\.py$|^pytest\.ini$")
_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py")
_PROJECT = (*_PYTHON_PROJECT, "package.json", "go.mod", "Cargo.toml")
_HAS_PYTEST = "import importlib.util as u; raise SystemExit(not u.find_spec('pytest'))"


async def candidates(today: Revision, given: str | None, start: str) -> list[CandidateCommand]:
    """Return the test commands to try: the `given` one, or else those that the files suggest.

    `start` is the folder that the user is in.
    """
    if given and is_known(given):
        return [CandidateCommand(command=given)]
    workspace, files = today.workspace, list(await today.files())
    uses_node_test = any(map(is_test_side, await today.files_with(["node:test"])))
    detected = await _detect_commands(workspace, files, start)
    found = []
    for command in [given] if given else detected:
        if scripted := npm.runner_commands(workspace, command):
            # A program such as borp or glob may only hand the files to Node's own runner.
            folder = RunnerCommand.parse(command).before
            guess = (f"{folder}node --test",) if uses_node_test else ()
            found += [
                CandidateCommand(command=each, guesses=() if is_known(each) else guess)
                for each in scripted
            ]
            continue
        inner = await _make_command(workspace, command)
        guesses = tuple(filter(is_known, detected if given else ()))
        inner = inner if is_known(inner) else ""
        found.append(CandidateCommand(command=command, inner=inner, guesses=guesses))
    return found[:MAX_SUITES]


def project_folder(root: Path, start: str) -> str:
    """Return the nearest folder from `start` upwards that is a project, or "" for the root."""
    folders = (PurePosixPath(start), *PurePosixPath(start).parents)
    marked = (each for each in folders if any((root / each / name).is_file() for name in _PROJECT))
    return str(next(marked, "")).removesuffix(".")


def in_folder(folder: str, command: str) -> str:
    return f"cd {shlex.quote(folder)} && {command}" if folder else command


async def _detect_commands(workspace: Workspace, files: Sequence[str], start: str) -> list[str]:
    async def commands_in(folder: str) -> list[str]:
        inside = [file[len(folder) + 1 :] for file in files if file.startswith(f"{folder}/")]
        return [in_folder(folder, each) for each in await _commands_in(workspace, folder, inside)]

    if (own := project_folder(workspace.root, start)) and (commands := await commands_in(own)):
        return commands
    children = sorted({file.partition("/")[0] for file in files if "/" in file})
    projects = [
        name
        for name in children
        if any((workspace.root / name / marker).exists() for marker in _PYTHON_PROJECT)
    ]
    if any((workspace.root / marker).exists() for marker in _PYTHON_PROJECT):
        projects = []
    # The tests of a Python project in a folder of its own are run from there.
    outside = [file for file in files if file.partition("/")[0] not in projects]
    commands = await _commands_in(workspace, "", outside)
    for folder in projects if commands else children:
        commands += await commands_in(folder)
    if not commands and re.search(r"^test *:", _text(workspace.root / "Makefile"), re.M):
        commands.append("make test")
    return commands


async def _commands_in(workspace: Workspace, folder: str, files: Sequence[str]) -> list[str]:
    directory = workspace.root / folder
    commands = []
    names = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")
    settings = "\n".join(_text(directory / name) for name in names)
    is_configured = bool(re.search(r"^\[(tool[.:])?pytest", settings, re.M))
    if is_configured or any(map(_PYTHON_TEST.search, files)):
        commands.append(await _python_command(workspace, folder, files, is_configured))
    if "package.json" in files:
        commands += _javascript(directory)
    if "go.mod" in files:
        commands.append("go test ./...")
    if "Cargo.toml" in files:
        is_workspace = "[workspace]" in _text(directory / "Cargo.toml")
        commands.append("cargo test --workspace" if is_workspace else "cargo test")
    return commands


async def _python_command(
    workspace: Workspace, folder: str, files: Sequence[str], has_pytest_settings: bool
) -> str:
    """Return the command for Python's tests, with the project's own interpreter."""
    python = _python(workspace, folder)
    is_for_pytest = has_pytest_settings or any(file.endswith("conftest.py") for file in files)
    if not is_for_pytest:
        if "manage.py" in files:
            return f"{python} manage.py test"
        if script := next(
            (each for each in ("runtests.py", "tests/runtests.py") if each in files), ""
        ):
            return f"{python} {script}"
    tests = list(filter(_PYTHON_TEST.search, files))
    is_for_unittest = not is_for_pytest and all(
        re.search(r"unittest|TestCase", _text(workspace.root / folder / file))
        for file in tests[:20]
    )
    check = f"cd ./{shlex.quote(folder)} && {python} -c {shlex.quote(_HAS_PYTEST)}"
    if (await workspace.run(workspace.translate(check), 60)).exit_code == 0:
        if not is_for_unittest or any(
            name.startswith("test_") or "/test_" in name for name in tests
        ):
            return f"{python} -m pytest"
    elif not is_for_unittest:
        has_pytest = (await workspace.run("command -v pytest", 60)).exit_code == 0
        return "pytest" if has_pytest else f"{shlex.quote(sys.executable)} -m pytest"
    top = PurePosixPath(tests[0]).parent
    is_package = f"{top}/__init__.py" in files and not str(top).startswith("src")
    start = "" if is_package or not top.name else f" discover -s {shlex.quote(str(top))}"
    return f"{python} -m unittest{start}"


def _python(workspace: Workspace, folder: str) -> str:
    """Return the word that starts the project's Python from `folder`, in the user's shell too."""
    for name in (".venv", "venv"):
        if (workspace.root / folder / name / "pyvenv.cfg").is_file():
            return f"{name}/bin/python"
    if python := workspace.python:
        start = workspace.checkout.root / folder
        is_mirrored = python.is_relative_to(workspace.checkout.root) and (
            (workspace.root / python.relative_to(workspace.checkout.root)).exists()
        )
        return shlex.quote(os.path.relpath(python, start) if is_mirrored else str(python))
    return "python" if shutil.which("python", path=workspace.variables.get("PATH")) else "python3"


def _javascript(directory: Path) -> list[str]:
    script = npm.scripts_in(directory).get("test", "")
    if script and "no test specified" not in script:
        return ["npm test"]
    manifest = _text(directory / "package.json")
    runners = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
    return [f"node_modules/.bin/{runners[name]}" for name in runners if f'"{name}"' in manifest][:1]


async def _make_command(workspace: Workspace, text: str) -> str:
    """Return what `make test` would run, or an empty string for any other command."""
    command = RunnerCommand.parse(text)
    variables, called = command.split_assignments()
    if not re.match(r"make\b", called):
        return ""
    ran = await workspace.run(workspace.translate(f"{text} -n --no-print-directory"), 60)
    lines = ran.output.replace("\\\n", " ").replace(f"{workspace.root}/", "./").splitlines()
    steps = [line for line in lines if not line.startswith(("echo ", "#", "make: "))]
    inner = RunnerCommand.parse(" && ".join(steps))
    return command.before + str(replace(inner, words=(*variables, *inner.words)))


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
