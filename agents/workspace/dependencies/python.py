"""Lends a Python environment to a workspace.

The workspace gets a thin environment of its own. That has the original's packages on its path, so
pip installs beside them and cannot remove them, and translated copies of the few files that name
the checkout: scripts, and whatever makes an install editable.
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
from agents.workspace.dependencies.site_packages import lend_packages

_LARGEST_SCRIPT = 1 << 20
_DESCRIBE = """
import json, os, site, sys
own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
sites = [each for each in own + site.getsitepackages() if os.path.isdir(each)]
scripts = [os.path.join(each, "bin") for each in (site.getuserbase(), sys.prefix)]
print(json.dumps([sys.executable, "%d.%d" % sys.version_info[:2], sites, scripts]))
"""


@dataclass(frozen=True)
class VirtualEnvironment:
    prefix: Path

    @property
    def sites(self) -> list[Path]:
        return sorted(self.prefix.glob("lib/*/site-packages"))

    def lend(self, thin: Path, checkout: Path, translate: PathMapping) -> None:
        (thin / "bin").mkdir(parents=True)
        shutil.copy(self.prefix / "pyvenv.cfg", thin)
        for script in self.prefix.glob("bin/*"):
            _lend_script(script, thin / "bin" / script.name, translate)
        for site in self.sites:
            lend_packages([site], thin / site.relative_to(self.prefix), checkout, translate)
        if (self.prefix / "lib64").exists():
            (thin / "lib64").symlink_to("lib")
        for name in ("etc", "include", "share"):
            if (self.prefix / name).exists():
                (thin / name).symlink_to(self.prefix / name)


@dataclass(frozen=True)
class Installation:
    """A Python that is no virtual environment, such as conda's or the system's."""

    executable: Path
    version: str
    sites: list[Path]
    scripts: list[Path]

    @classmethod
    def ask(cls, python: str, environ: Mapping[str, str]) -> "Installation | None":
        try:
            answer = subprocess.check_output(
                [python, "-B", "-E", "-c", _DESCRIBE],
                cwd="/", env=environ, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                timeout=20,
            )  # fmt: skip
            executable, version, sites, scripts = json.loads(answer)
        except (OSError, ValueError, subprocess.SubprocessError):
            return None
        return cls(Path(executable), version, [*map(Path, sites)], [*map(Path, scripts)])

    def lend(self, thin: Path, checkout: Path, translate: PathMapping) -> None:
        (thin / "bin").mkdir(parents=True)
        real = self.executable.resolve()
        (thin / "pyvenv.cfg").write_text(
            f"home = {real.parent}\ninclude-system-site-packages = false\n"
        )
        for name in ("python", "python3", f"python{self.version}"):
            (thin / "bin" / name).symlink_to(real)
        for script in (script for folder in self.scripts for script in folder.glob("*")):
            shebang, _, body = _script_text(script).partition("\n")
            lent = thin / "bin" / script.name
            is_ours = shebang.startswith("#!/") and Path(shebang[2:]).resolve() == real
            if is_ours and not lent.exists():
                _write_script(lent, f"#!{thin}/bin/python\n{body}")
        site = thin / f"lib/python{self.version}/site-packages"
        lend_packages(self.sites, site, checkout, translate)


def _lend_script(script: Path, lent: Path, translate: PathMapping) -> None:
    if script.is_symlink():
        lent.symlink_to(translate.of_link(script))
    elif text := _script_text(script):
        shebang, newline, body = text.partition("\n")
        if shebang.startswith("#!/"):
            shebang = "#!" + translate.of_path(shebang[2:])
        _write_script(lent, shebang + newline + translate(body))
    elif script.name.startswith(("python", "pypy")):
        shutil.copy(script, lent)
    else:
        lent.symlink_to(script)


def _script_text(script: Path) -> str:
    """Return the text of a script, or nothing for a compiled program or a folder."""
    if not (script.is_file() and os.access(script, os.R_OK)):
        return ""
    with script.open("rb") as file:
        is_script = file.read(2) == b"#!" or script.name.startswith("activate")
    return (
        os.fsdecode(script.read_bytes())
        if is_script and script.stat().st_size < _LARGEST_SCRIPT
        else ""
    )


def _write_script(script: Path, text: str) -> None:
    shebang, _, body = text.partition("\n")
    python = shebang.removeprefix("#!")
    if python.startswith(f"{script.parent}/python") and (" " in python or len(python) > 120):
        # The kernel takes no such path. These lines are a command to sh and a string to Python.
        name, *options = python.removeprefix(f"{script.parent}/").split()
        command = shlex.join([str(script.parent / name), *options])
        text = f"#!/bin/sh\n'''exec' {command} \"$0\" \"$@\"\n' '''\n{body}"
    script.write_bytes(os.fsencode(text))
    script.chmod(0o755)
