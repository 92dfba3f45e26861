"""Finds a repository's test commands, and the test runner behind an npm script or a Makefile."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from agents.features.triage.records import CandidateCommand
from agents.features.triage.runners import runner_for
from agents.features.triage.runners.command import RunnerCommand
from agents.features.triage.runners.opaque import Opaque
from agents.workspace.workspace import Workspace

MAX_SUITES = 4
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$|^pytest\.ini$")
_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
_VENVS = (".venv", "venv")
_HAS_PYTEST = "import importlib.util as u; raise SystemExit(not u.find_spec('pytest'))"
_SCRIPT = re.compile(r"(?:npm|pnpm|yarn) (?:run |run-script )?([\w:.-]+)(?: --)?(.*)")


async def candidates(workspace: Workspace, given: str | None) -> list[CandidateCommand]:
    """Return the test commands to try: the `given` one, or else those that the files suggest."""
    if given and _is_known(given, workspace):
        return [CandidateCommand(command=given)]
    detected = await _detect_commands(workspace)
    guesses = [each for each in detected if given and _is_known(each, workspace)]
    found = []
    for command in [given] if given else detected:
        inner = await _inner_command(workspace, command)
        if inner and _is_known(inner, workspace):
            found.append(CandidateCommand(command=command, inner=inner))
        else:
            found.append(CandidateCommand(command=command, guesses=tuple(guesses)))
    return found


def _is_known(command: str, workspace: Workspace) -> bool:
    return not isinstance(runner_for(command, workspace), Opaque)


async def _detect_commands(workspace: Workspace) -> list[str]:
    files = await workspace.files()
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
        inside = [
            file.removeprefix(f"{folder}/") for file in files if file.startswith(f"{folder}/")
        ]
        for command in await _commands_in(workspace, folder, inside):
            commands.append(f"cd {shlex.quote(folder)} && {command}")
    if not commands and re.search(r"^test *:", _text(workspace.root / "Makefile"), re.M):
        commands.append("make test")
    return commands[:MAX_SUITES]


async def _commands_in(workspace: Workspace, folder: str, files: Sequence[str]) -> list[str]:
    directory = workspace.root / folder
    commands = []
    settings = _text(directory / "pyproject.toml") + _text(directory / "setup.cfg")
    if any(map(_PYTHON_TEST.search, files)) or re.search(r"^\[tool[.:]pytest", settings, re.M):
        commands.append(await _pytest(workspace, folder))
    if "package.json" in files:
        commands += _javascript(directory)
    if "go.mod" in files:
        commands.append("go test ./...")
    if "Cargo.toml" in files:
        is_workspace = "[workspace]" in _text(directory / "Cargo.toml")
        commands.append("cargo test --workspace" if is_workspace else "cargo test")
    return commands


async def _pytest(workspace: Workspace, folder: str) -> str:
    """Return the pytest command. Prefer the project's environment, then the PATH, then hive's."""
    own = [f"{up}{name}/bin/python" for up in ("", "../")[: 1 + bool(folder)] for name in _VENVS]
    checks = {
        f"{python} -m pytest": f"{python} -c {shlex.quote(_HAS_PYTEST)}"
        for python in (*own, "python", "python3")
    }
    checks["pytest"] = "command -v pytest"
    tries = " || ".join(
        f"{{ {check} >/dev/null 2>&1 && echo {command}; }}" for command, check in checks.items()
    )
    ran = await workspace.run(f"cd ./{shlex.quote(folder)} && {tries}", 60)
    return ran.output.strip() or f"{shlex.quote(sys.executable)} -m pytest"


def _javascript(directory: Path) -> list[str]:
    script = _scripts(directory).get("test", "")
    if script and "no test specified" not in script:
        return ["npm test"]
    manifest = _text(directory / "package.json")
    runners = {"vitest": "vitest run", "jest": "jest"}
    return [f"node_modules/.bin/{runners[name]}" for name in runners if f'"{name}"' in manifest][:1]


async def _inner_command(workspace: Workspace, text: str) -> str | None:
    """Return what `make test` or `npm test` would run."""
    command = RunnerCommand.parse(text)
    start = next((index for index, name in enumerate(command.names) if name), 0)
    variables, called = command.words[:start], " ".join(command.words[start:])
    directory = runner_for(text, workspace).folder
    if command.names[start : start + 1] == ["make"]:
        ran = await workspace.run(workspace.translate(f"{text} -n --no-print-directory"), 60)
        lines = ran.output.replace("\\\n", " ").replace(f"{workspace.root}/", "./").splitlines()
        steps = [line for line in lines if not line.startswith(("echo ", "#", "make: "))]
    elif found := _SCRIPT.fullmatch(called):
        scripts, name = _scripts(directory), found[1]
        steps = [scripts[each] for each in (f"pre{name}", name) if each in scripts]
        steps[-1:] = [step + found[2] for step in steps[-1:]]
        steps = [_with_local_programs(step, directory) for step in steps]
    else:
        return None
    inner = RunnerCommand.parse(" && ".join(steps))
    return command.before + str(replace(inner, words=(*variables, *inner.words)))


def _with_local_programs(script: str, directory: Path) -> str:
    """Spell out the paths of programs in node_modules/.bin, which only npm puts on the PATH."""

    def located(word: re.Match[str]) -> str:
        program = PurePosixPath("node_modules/.bin", word[0])
        return str(program) if (directory / program).exists() else word[0]

    return re.sub(r"(?<!\S)\w[\w-]*(?!\S)", located, script)


def _scripts(directory: Path) -> dict[str, str]:
    try:
        scripts = json.loads(_text(directory / "package.json"))["scripts"]
        return {name: str(text) for name, text in scripts.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
