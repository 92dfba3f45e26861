"""Mirrors a Python environment into a workspace.

The workspace gets a small virtual environment of its own, with the original's packages on its path.
So pip installs into the new environment, and cannot remove the user's packages. The few files that
contain the checkout's path are copied and rewritten: scripts, and whatever makes an install
editable.
"""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agents.workspace.dependencies.path_mapping import PathMapping
from agents.workspace.dependencies.site_packages import mirror_packages

_MAX_SCRIPT_BYTES = 1 << 20
_DESCRIBE_PYTHON = """
import json, os, site, sys
own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
sites = [each for each in own + site.getsitepackages() if os.path.isdir(each)]
scripts = [os.path.join(each, "bin") for each in (site.getuserbase(), sys.prefix)]
print(json.dumps([sys.executable, "%d.%d" % sys.version_info[:2], sites, scripts]))
"""


@dataclass(frozen=True)
class VirtualEnvironment:
    """One of the user's virtual environments."""

    prefix: Path

    @property
    def site_dirs(self) -> list[Path]:
        return sorted(self.prefix.glob("lib/*/site-packages"))

    def mirror(self, venv: Path, checkout: Path, translate: PathMapping) -> None:
        """Create the virtual environment `venv`, which uses this one's packages and scripts."""
        (venv / "bin").mkdir(parents=True)
        shutil.copy(self.prefix / "pyvenv.cfg", venv)
        for script in self.prefix.glob("bin/*"):
            _mirror_script(script, venv / "bin" / script.name, translate)
        for site_dir in self.site_dirs:
            mirror_packages(
                [site_dir], venv / site_dir.relative_to(self.prefix), checkout, translate
            )
        # Python 2 finds its environment by the parts of the standard library that it holds.
        for part in self.prefix.glob("lib/python2*/*"):
            if part.name != "site-packages":
                (venv / part.relative_to(self.prefix)).symlink_to(part)
        if (self.prefix / "lib64").exists():
            (venv / "lib64").symlink_to("lib")
        for name in ("etc", "include", "share"):
            if (self.prefix / name).exists():
                (venv / name).symlink_to(self.prefix / name)


@dataclass(frozen=True)
class Installation:
    """A Python that is not a virtual environment, such as conda's or the system's."""

    executable: Path
    version: str
    site_dirs: list[Path]
    scripts: list[Path]

    @classmethod
    def inspect(cls, python: str, environ: Mapping[str, str]) -> "Installation | None":
        """Run `python` to learn its folders. Return None if that fails."""
        try:
            answer = subprocess.check_output(
                [python, "-B", "-E", "-c", _DESCRIBE_PYTHON],
                cwd="/", env=environ, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                timeout=20,
            )  # fmt: skip
            executable, version, site_dirs, scripts = json.loads(answer)
        except (OSError, ValueError, subprocess.SubprocessError):
            return None
        return cls(Path(executable), version, [*map(Path, site_dirs)], [*map(Path, scripts)])

    def mirror(self, venv: Path, checkout: Path, translate: PathMapping) -> None:
        """Create the virtual environment `venv`, which uses this Python's packages and scripts."""
        (venv / "bin").mkdir(parents=True)
        real = self.executable.resolve()
        (venv / "pyvenv.cfg").write_text(
            f"home = {real.parent}\ninclude-system-site-packages = false\n"
        )
        for name in ("python", "python3", f"python{self.version}"):
            (venv / "bin" / name).symlink_to(real)
        for script in (script for folder in self.scripts for script in folder.glob("*")):
            shebang, _, body = _script_text(script).partition("\n")
            target = venv / "bin" / script.name
            is_ours = shebang.startswith("#!/") and Path(shebang[2:]).resolve() == real
            if is_ours and not target.exists():
                _write_script(target, f"#!{venv}/bin/python\n{body}")
        site_dir = venv / f"lib/python{self.version}/site-packages"
        mirror_packages(self.site_dirs, site_dir, checkout, translate)


def _mirror_script(script: Path, target: Path, translate: PathMapping) -> None:
    if script.is_symlink():
        target.symlink_to(translate.of_link(script))
    elif text := _script_text(script):
        shebang, newline, body = text.partition("\n")
        if shebang.startswith("#!/"):
            shebang = "#!" + translate.of_path(shebang[2:])
        _write_script(target, shebang + newline + translate(body))
    elif script.name.startswith(("python", "pypy")):
        shutil.copy(script, target)
    else:
        target.symlink_to(script)


def _script_text(script: Path) -> str:
    """Return the text of a script, or an empty string for a compiled program or a folder."""
    if not (script.is_file() and os.access(script, os.R_OK)):
        return ""
    with script.open("rb") as file:
        is_script = file.read(2) == b"#!" or script.name.startswith("activate")
    return (
        os.fsdecode(script.read_bytes())
        if is_script and script.stat().st_size < _MAX_SCRIPT_BYTES
        else ""
    )


def _write_script(script: Path, text: str) -> None:
    shebang, _, body = text.partition("\n")
    python = shebang.removeprefix("#!")
    if python.startswith(f"{script.parent}/python") and (" " in python or len(python) > 120):
        # A shebang cannot be this long or contain a space, so start Python through sh. The next two
        # lines are a command to sh, and a string literal to Python.
        name, *options = python.removeprefix(f"{script.parent}/").split()
        command = shlex.join([str(script.parent / name), *options])
        text = f"#!/bin/sh\n'''exec' {command} \"$0\" \"$@\"\n' '''\n{body}"
    script.write_bytes(os.fsencode(text))
    script.chmod(0o755)
