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
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from agents.workspace.translation import Translation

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

    def lend(self, thin: Path, translate: Translation) -> None:
        (thin / "bin").mkdir(parents=True)
        shutil.copy(self.prefix / "pyvenv.cfg", thin)
        for script in self.prefix.glob("bin/*"):
            _lend_script(script, thin / "bin" / script.name, translate)
        for site in self.prefix.glob("lib/*/site-packages"):
            _lend_packages([site], thin / site.relative_to(self.prefix), translate)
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

    def imports_from(self, checkout: Path) -> bool:
        translate = Translation({checkout: Path()})
        files = (file for site in self.sites for file in _path_files(site))
        return any(_translated_paths(file, translate) != _read(file) for file in files)

    def lend(self, thin: Path, translate: Translation) -> None:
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
        _lend_packages(self.sites, thin / f"lib/python{self.version}/site-packages", translate)


def _lend_script(script: Path, lent: Path, translate: Translation) -> None:
    if script.is_symlink():
        lent.symlink_to(translate.of_path(str(script.readlink())))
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
    return _read(script) if is_script and script.stat().st_size < _LARGEST_SCRIPT else ""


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


def _lend_packages(sites: list[Path], thin: Path, translate: Translation) -> None:
    thin.mkdir(parents=True)
    for site in reversed(sites):
        for file in _path_files(site):
            (thin / file.name).write_bytes(os.fsencode(_translated_paths(file, translate)))
        for link in filter(Path.is_symlink, site.iterdir()):
            target = translate.of_path(os.path.realpath(link))
            if target != os.path.realpath(link) and not os.path.lexists(thin / link.name):
                (thin / link.name).symlink_to(target)
    # Python reads these files in the order of their names, and the others import from here.
    lines = ["import sys; sys.dont_write_bytecode = True", *map(str, sites), ""]
    (thin / "!borrowed.pth").write_bytes(os.fsencode("\n".join(lines)))


def _path_files(site: Path) -> Iterator[Path]:
    """Yield the files that extend Python's path, and the import hooks of editable installs."""
    for file in site.iterdir():
        name = file.name
        is_hook = name.startswith("_") and name.endswith(".py") and file.stat().st_size < 1 << 16
        # A namespace's file looks for packages beside itself, and Python 3 finds them without it.
        if (is_hook or name.endswith(".pth")) and not name.endswith("-nspkg.pth"):
            yield file


def _translated_paths(file: Path, translate: Translation) -> str:
    if file.suffix == ".py":
        return translate(_read(file))
    lines = []
    for line in _read(file).split("\n"):
        if not line.strip() or line.startswith(("#", "import ", "import\t")):
            lines.append(translate(line))
        else:
            lines.append(translate.of_path(os.path.normpath(file.parent / line.rstrip())))
    return "\n".join(lines)


def _read(file: Path) -> str:
    return os.fsdecode(file.read_bytes())
