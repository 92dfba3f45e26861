"""Makes a test command report each test, through hive's reporters or its own JUnit files."""

import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agents.testing import reporters
from agents.testing.runners.junit import read_junit
from agents.testing.runners.runner import Results, Runner
from agents.testing.shared_files import shared_file
from agents.workspace.workspace import Workspace

_FIND_SECONDS = 600

_ENTRY_POINT = {
    "METADATA": "Metadata-Version: 2.1\nName: hive-pytest\nVersion: 0\n",
    "entry_points.txt": "[pytest11]\nhive_pytest = hive_pytest\n",
}
"""Makes a pytest that some other program starts load hive's plug-in."""

# Prints the XML files that are newer than the stamp, each after a NUL.
_NEW_XML_FILES = r"""
find . {named} \( -name .git -o -name node_modules -o -name site-packages \) -prune \
    -o -type f -name '*.xml' -newer {stamp} -size -32768k \
    -exec sh -c 'for file; do printf "\0"; cat "$file"; done' sh {{}} + 2>/dev/null || true
"""


def reporters_folder(workspace: Workspace) -> Path:
    """Return the folder of hive's reporters, where a command can read but not change them."""
    folder = workspace.own_folder / "reporters"
    if not folder.exists():
        ignored = shutil.ignore_patterns("__*")
        shutil.copytree(Path(reporters.__file__).parent, folder, ignore=ignored)
        (info := folder / "hive_pytest-0.dist-info").mkdir()
        for name, text in _ENTRY_POINT.items():
            (info / name).write_text(text)
    return folder


def uses_python_hooks(runner: Runner) -> bool:
    """Whether a command may start a Python runner, and so needs the reporters on Python's path."""
    return runner.language == "Python" or not runner.program


def reporter_variables(workspace: Workspace, runner: Runner, report: Path) -> dict[str, str]:
    """Return the variables that have hive's reporters write to a file."""
    variables = {"TRIAGE_REPORT": str(report)}
    if uses_python_hooks(runner):
        variables["TRIAGE_BYTECODE"] = str(workspace.root / ".git/hive-bytecode")
        variables["TRIAGE_ROOT"] = str(workspace.root)
        if runner.program != ("pytest",):
            variables["TRIAGE_UNITTEST"] = "1"
    return variables


def with_python_path(command: str, folders: Sequence[Path]) -> str:
    """Return a script that runs a command with these folders first on Python's path."""
    if not folders:
        return command
    path = shlex.quote(":".join(map(str, dict.fromkeys(folders))))
    own = f'triage_path={path}; export PYTHONPATH="$triage_path${{PYTHONPATH:+:$PYTHONPATH}}"'
    return "\n".join([own, command.replace("PYTHONPATH=", 'PYTHONPATH="$triage_path":')])


async def read_junit_files(
    workspace: Workspace, command: str, stamp: str, results: Results
) -> None:
    """Add the results in the JUnit files that a command has written since the file `stamp`."""
    named = re.findall(r"(?<![\w.$}])/[^\s'\"=]+\.xml", command)
    script = _NEW_XML_FILES.format(named=shlex.join(named), stamp=stamp)
    with shared_file(workspace, "junit") as found:
        await workspace.run(f"{{ {script} }} >{found.word}", _FIND_SECONDS)
        documents = found.data().split(b"\0")[1:]
    for document in documents:
        with suppress(ValueError):  # It is some other XML file.
            read_junit(document, results)
