"""Brings about the conditions of a run, other than its files' revision."""

import hashlib
import shlex
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from agents.core.tool import ToolError
from agents.features.triage.records.runs import Conditions
from agents.features.triage.tools.revisions import STATE, script_output
from agents.testing.reporting import (
    reporter_variables,
    reporters_folder,
    uses_python_hooks,
    with_python_path,
)
from agents.testing.runners.runner import Runner
from agents.workspace.source import secrets_in_file
from agents.workspace.workspace import Workspace

# Defines `pip` for $python. An environment that uv made has none of its own.
PIP = """
pip() {{
    if {python} -m pip --version >/dev/null 2>&1; then {python} -m pip "$@"; return; fi
    [ -x {spare}/bin/pip ] || {python} -m venv {spare} >&2
    {spare}/bin/python -m pip "$@"
}}
"""
# Makes an environment for another Python, which borrows the packages of the usual one.
_BORROWING_ENVIRONMENT = """
{other} -m venv --without-pip {venv}
{python} -c 'import site, sys
own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
for each in own + site.getsitepackages(): print("import site; site.addsitedir(%r)" % each)
' >"$(echo {venv}/lib/python*/site-packages)/borrowed.pth"
printf '#!/bin/sh\\nexec "${{0%%/*}}/python" -m pytest "$@"\\n' >{venv}/bin/pytest
chmod +x {venv}/bin/pytest
"""
# Answers every connection as an empty web page would, and says when it is listening.
_STAND_IN_SERVER = """
import os, socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
if child := os.fork():
    raise SystemExit(print(child))
os.close(1)
while True:
    with server.accept()[0] as connection:
        connection.settimeout(0.2)
        try:
            connection.recv(65536)
            connection.sendall(b"HTTP/1.0 200 OK\\r\\nContent-Length: 0\\r\\n\\r\\n")
        except OSError:
            pass
"""


def pip_function(workspace: Workspace, python: str) -> str:
    """Return shell code that defines `pip` for an interpreter."""
    spare = workspace.root / STATE / f"pip-{_digest(python)}"
    return PIP.format(python=shlex.quote(python), spare=shlex.quote(str(spare)))


class Stage:
    """Collects the shell lines that go before a test command."""

    def __init__(self, workspace: Workspace, runner: Runner, python: str | None) -> None:
        self._workspace = workspace
        self._runner = runner
        self._state = workspace.root / STATE
        self.python = python and str(workspace.root / python)
        """The interpreter that is to run the tests, if it is known."""
        self._lines: list[str] = []
        self._python_path: list[Path] = []

    def script(self, command: str) -> str:
        """Return the script that sets the stage and runs `command`."""
        return "\n".join([*self._lines, with_python_path(command, self._python_path)])

    def export(self, **variables: str | Path) -> None:
        words = (f"{name}={shlex.quote(str(value))}" for name, value in variables.items())
        self._lines.append(f"export {' '.join(words)}")

    def report_to(self, report: Path) -> None:
        """Have hive's reporters write to a file."""
        self.export(**reporter_variables(self._workspace, self._runner, report))
        if uses_python_hooks(self._runner):
            self._python_path.append(reporters_folder(self._workspace))

    def provide(self, ignored: Sequence[str]) -> None:
        """Copy ignored files and folders from the user's checkout, unless they are there."""
        for path in (each.rstrip("/") for each in ignored):
            source = self._workspace.checkout.root / path
            self._workspace.masker.learn(secrets_in_file(source))
            target, folder = shlex.quote(f"./{path}"), shlex.quote(f"./{Path(path).parent}")
            copy = f"mkdir -p {folder} && cp -R {shlex.quote(str(source))} {target}"
            if source.is_symlink():
                copy = (
                    f"mkdir -p {folder} && ln -sf -- {shlex.quote(str(source.readlink()))} {target}"
                )
            self._lines.append(f"[ -e {target} ] || {{ {copy}; }}")

    def replace_home(self) -> None:
        """Give the command an empty home folder. Toolchains stay where they are."""
        kept = {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup", "GOPATH": "go"}
        kept |= {"PYTHONUSERBASE": ".local", "PYENV_ROOT": ".pyenv"}
        self._lines += [f'export {name}="${{{name}:-$HOME/{at}}}"' for name, at in kept.items()]
        self._lines.append('export HOME="$(mktemp -d)"; unset XDG_CACHE_HOME XDG_DATA_HOME')

    async def apply(self, conditions: Conditions) -> None:
        if conditions.date:
            self._set_clock(conditions.date)
        if conditions.interpreter:
            await self._use_interpreter(conditions.interpreter)
        install = self._install_npm if self._runner.language == "Node" else self._install_python
        if conditions.packages:
            await install(conditions.packages, alone=not conditions.interpreter)
        if conditions.added:
            await install(conditions.added, alone=False)
        for path, sample in conditions.files.items():
            folder, _, name = f"./{path}".rpartition("/")
            self._lines.append(f"mkdir -p {shlex.quote(folder)}")
            source = shlex.quote(f"./{sample}" if sample else "/dev/null")
            self._lines += [f"cat {source} >{shlex.quote(f'./{path}')}"] * bool(name)
        if conditions.program:
            folder = shlex.quote(str(self._state / f"program-{_digest(conditions.program)}"))
            program = f"{folder}/{shlex.quote(Path(conditions.program).name)}"
            self._lines.append(
                f"mkdir -p {folder}; echo '#!/bin/sh' >{program}; chmod +x {program}"
            )
            self._lines.append(f'export PATH="$PATH":{folder}')
        if conditions.port:
            server = shlex.join([sys.executable, "-ISc", _STAND_IN_SERVER, str(conditions.port)])
            self._lines.append(f"triage_server=$({server}); trap 'kill $triage_server' EXIT")

    def _set_clock(self, date: str) -> None:
        """Shift the clock of Python and Node, or of any program if libfaketime is installed."""
        shift = round(
            (datetime.fromisoformat(f"{date}T12:00Z") - datetime.now(UTC)).total_seconds()
        )
        libraries = sorted(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))
        if libraries and not self._runner.language:
            self.export(LD_PRELOAD=libraries[0], FAKETIME=f"{shift:+}", NO_FAKE_STAT="1")
            return
        self._python_path.append(folder := reporters_folder(self._workspace))
        self.export(TRIAGE_CLOCK_SHIFT=str(shift))
        preload = shlex.quote(f' --require "{folder / "clock.cjs"}"')
        self._lines.append(f'export NODE_OPTIONS="$NODE_OPTIONS"{preload}')

    async def _use_interpreter(self, other: str) -> None:
        folder = Path(other).parent
        if self.python and self._runner.language != "Node":
            venv = self._state / f"python-{_digest(other)}"
            words = {"other": other, "venv": str(venv), "python": self.python}
            script = _BORROWING_ENVIRONMENT.format_map(
                {k: shlex.quote(v) for k, v in words.items()}
            )
            await self._once(venv, script, f"{other} cannot be used")
            folder, self.python = venv / "bin", str(venv / "bin/python")
        self._lines.append(f'export PATH={shlex.quote(str(folder))}:"$PATH"')

    async def _install_python(self, wanted: Sequence[str], *, alone: bool) -> None:
        """Install packages in front of the others. With `alone`, what they need stays as it is."""
        if not self.python:
            raise ToolError("The suite's Python is not known.")
        target = self._state / f"packages-{_digest(self.python, *wanted)}"
        options = ["--quiet", "--prefer-binary", "--no-compile", "--target", str(target)]
        options += ["--no-deps"] * alone
        install = shlex.join(["pip", "install", *options, "--", *wanted])
        script = f"{pip_function(self._workspace, self.python)}{install} >&2"
        await self._once(target, script, f"{wanted[0]} cannot be installed", network=True)
        self._python_path.insert(0, target)

    async def _install_npm(self, wanted: Sequence[str], *, alone: bool) -> None:
        """Install packages apart, and link them into `node_modules` until the next run."""
        for each in wanted:
            name = each[0] + each[1:].partition("@")[0]
            target = self._state / f"packages-{_digest(each)}"
            options = ["--silent", "--no-audit", "--no-fund", "--prefix", str(target)]
            script = shlex.join(["npm", "install", *options, "--", each]) + " >&2"
            await self._once(target, script, f"{each} cannot be installed", network=True)
            link = shlex.quote(str(self._runner.folder / "node_modules" / name))
            undo = f"rm -f {link}; mv {link}.installed {link} 2>/dev/null"
            self._lines += [
                f"echo {shlex.quote(undo)} >>{STATE}/undo",
                f'mkdir -p "$(dirname {link})"; mv {link} {link}.installed 2>/dev/null',
                f"ln -s {shlex.quote(str(target / 'node_modules' / name))} {link}",
            ]

    async def _once(
        self, folder: Path, script: str, problem: str, *, network: bool = False
    ) -> None:
        """Run the script that fills a folder, unless it has succeeded before."""
        done, place = folder / ".done", shlex.quote(str(folder))
        if done.exists():
            return
        script = (
            f"set -e; rm -rf {place}; mkdir -p {place}\n{script}\ntouch {shlex.quote(str(done))}"
        )
        try:
            await script_output(self._workspace, script, network=network)
        except ToolError as error:
            raise ToolError(f"{problem}: {error}") from None


def _digest(*words: str) -> str:
    return hashlib.sha256(" ".join(words).encode(errors="replace")).hexdigest()[:12]
