"""Writes out npm scripts, so that the test runner behind one can be started directly."""

import re
from pathlib import Path

from agents.support.documents import load_json
from agents.testing.runners import is_known, runner_for
from agents.testing.runners.command import RunnerCommand
from agents.workspace.workspace import Workspace

_SCRIPT = re.compile(
    r"(?:npm|pnpm|yarn) (?:-s |--silent )?(?:run |run-script )?([\w:.-]+)"
    r"(?: -s| --silent)?(?: --(?= |$)|(?= [^-]|$))(.*)"
)
"""A script's name and its arguments. Options before `--` are npm's own, and may mean anything."""
_CHECKS_STYLE = re.compile(
    r"(\S*/|npx )?(\w*lint|prettier|(semi)?standard|xo|jshint|jscs|tsd|flow|biome|dprint|audit)\b"
    r"|(npm|pnpm|yarn) (run )?\S*(lint|format|style|typescript|types|typings)|(\S*/)?tsc .*--noEmit"
)
_PROGRAM_WORD = re.compile(
    r"(^(?:\w+=\S* )*|(?<=\s)(?=(?:_?mocha|jest|vitest|tape|nyc|c8)(?!\S)))(\w[\w-]*)(?!\S)"
)
"""A word that names a program: the first of a step, or a runner that another program starts."""
_COVERAGE = re.compile(r"(?<!\S)(nyc|c8) (?!.*--require).*?(?=(?:_?mocha|tape|node|jest|vitest)\b)")
"""A coverage tool with its options, which only slows the runner that it starts."""
_MAX_SCRIPT_DEPTH = 4
_LOCAL_PROGRAMS = 'export PATH="$PWD/node_modules/.bin:$PATH"'


def written_out(workspace: Workspace, text: str) -> str:
    """Return all the steps of an npm script that ends in a known runner, or else `text`."""
    command = RunnerCommand.parse(text)
    variables, called = command.split_assignments()
    if not (found := _SCRIPT.fullmatch(called)):
        return text
    directory = runner_for(text, workspace).folder
    scripts = scripts_in(directory)
    steps = [
        _with_local_programs(step, directory)
        for step in _steps_of(called, scripts, _MAX_SCRIPT_DEPTH, with_linters=True)
    ]
    if not is_known(steps[-1]) or f"post{found[1]}" in scripts:
        return text
    return command.before + " && ".join([_LOCAL_PROGRAMS, *_exports(variables), *steps])


def _exports(variables: tuple[str, ...]) -> list[str]:
    return [f"export {' '.join(variables)}"] if variables else []


def runner_commands(workspace: Workspace, text: str) -> list[str]:
    """Return a command for each runner that an npm script starts, after the steps it needs.

    Linters are left out, since one that fails would hide the tests.
    """
    command = RunnerCommand.parse(text)
    variables, called = command.split_assignments()
    if not _SCRIPT.fullmatch(called):
        return []
    directory = runner_for(text, workspace).folder
    steps = _steps_of(called, scripts_in(directory), _MAX_SCRIPT_DEPTH, with_linters=False)
    if "require" not in _text(directory / ".nycrc") + str(_manifest(directory).get("nyc")):
        steps = [_COVERAGE.sub("", step) for step in steps]
    steps = [_with_local_programs(step, directory) for step in steps]
    exports = _exports(variables)
    commands, earlier = [], exports
    for step in steps:
        if is_known(step):
            commands.append(command.before + " && ".join([*earlier, step]))
        else:
            earlier = [*earlier, step]
    if commands or not steps or steps == [called]:
        return commands
    return [command.before + " && ".join([_LOCAL_PROGRAMS, *exports, *steps])]


def _steps_of(step: str, scripts: dict[str, str], depth: int, *, with_linters: bool) -> list[str]:
    """Return the commands that a step amounts to, with other scripts written out."""
    if not with_linters and depth < _MAX_SCRIPT_DEPTH and _CHECKS_STYLE.match(step):
        return []
    found = _SCRIPT.fullmatch(step)
    if not (found and found[1] in scripts and depth) or "npm_" in scripts[found[1]]:
        return [step]
    script = " && ".join(
        filter(None, [scripts.get(f"pre{found[1]}"), scripts[found[1]] + found[2]])
    )
    if not RunnerCommand.parse(script).is_simple or re.search(r"""["'][^"']*&&""", script):
        return [step]
    parts = (part.strip() for part in script.split("&&"))
    return [
        each
        for part in parts
        for each in _steps_of(part, scripts, depth - 1, with_linters=with_linters)
    ]


def _with_local_programs(script: str, directory: Path) -> str:
    """Spell out the paths of programs in node_modules/.bin, which only npm puts on the PATH."""

    def located(word: re.Match[str]) -> str:
        for up, folder in enumerate((directory, *directory.parents[:3])):
            if (folder / "node_modules/.bin" / word[2]).exists():
                return f"{word[1]}{'../' * up}node_modules/.bin/{word[2]}"
        return word[0]

    return _PROGRAM_WORD.sub(located, script)


def scripts_in(directory: Path) -> dict[str, str]:
    scripts = _manifest(directory).get("scripts")
    return {name: str(text) for name, text in scripts.items()} if isinstance(scripts, dict) else {}


def _manifest(directory: Path) -> dict[str, object]:
    try:
        return dict(load_json(_text(directory / "package.json")))
    except (ValueError, TypeError):
        return {}


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
