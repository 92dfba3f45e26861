"""Finds the Python environment of a project, wherever its tool keeps it."""

import base64
import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

import platformdirs

from agents.workspace.dependencies.python import Installation, VirtualEnvironment
from agents.workspace.dependencies.site_packages import has_project

_CONDA_FILES = ("environment.yml", "environment.yaml")
_CONDA_NAME = re.compile(r"""^name: *["']?([\w.-]+)""", re.MULTILINE)


def active_python(
    checkout: Path,
    start: Path,
    environments: list[Path],
    environ: Mapping[str, str],
    worktrees: list[Path],
) -> VirtualEnvironment | Installation | None:
    """Choose the activated environment, else the project's own, else that of `python`.

    The project is the nearest one from `start` upwards, and `environments` are those in the
    checkout. A linked worktree with none of its own uses that of the main one in `worktrees`.
    A bare `python` that is in no environment counts only if the project is installed.
    """
    path = environ.get("PATH", os.defpath)
    python = shutil.which("python", path=path) or shutil.which("python3", path=path)
    folders = [each for each in (start, *start.parents) if each.is_relative_to(checkout)]
    has_conda = environ.get("CONDA_DEFAULT_ENV", "base") != "base"
    activated = environ.get("VIRTUAL_ENV") or (has_conda and environ.get("CONDA_PREFIX"))
    candidates = [
        *([Path(activated)] if activated else []),
        *(each for folder in folders for each in _of_project(folder, environments, environ)),
    ]
    for prefix in candidates:
        if (prefix / "pyvenv.cfg").is_file():
            return VirtualEnvironment(prefix.resolve())
        if _is_users_conda(prefix, checkout, environ) and (
            installation := Installation.inspect(str(prefix / "bin/python"), environ)
        ):
            return installation
    if python and (Path(python).parent.parent / "pyvenv.cfg").is_file():
        return VirtualEnvironment(Path(python).parent.parent.resolve())
    for prefix in (main / name for main in worktrees[:1] for name in (".venv", "venv")):
        if (prefix / "pyvenv.cfg").is_file() and (checkout / ".git").is_file():
            return VirtualEnvironment(prefix.resolve())
    installation = Installation.inspect(python, environ) if python else None
    return installation if installation and has_project(installation.site_dirs, checkout) else None


def conda_environments(environ: Mapping[str, str]) -> list[Path]:
    """Return the environments that conda, mamba and micromamba have registered."""
    registry = Path(environ.get("HOME", "/"), ".conda/environments.txt")
    return [Path(line) for line in _text(registry).splitlines() if line.startswith("/")]


def _of_project(
    folder: Path, environments: list[Path], environ: Mapping[str, str]
) -> Iterator[Path]:
    """Yield the places where a project in `folder` may have its environment, likeliest first."""
    if environ.get("UV_PROJECT_ENVIRONMENT") and (folder / "pyproject.toml").is_file():
        yield folder / environ["UV_PROJECT_ENVIRONMENT"]
    yield from (each for each in (folder / ".venv", folder / "venv") if each in environments)
    yield from _of_poetry(folder, environ)
    names = {name for file in _CONDA_FILES for name in _CONDA_NAME.findall(_text(folder / file))}
    for prefix in conda_environments(environ):
        if prefix.name in names or prefix.parent == folder:
            yield prefix
    yield from (each for each in environments if each.parent == folder)
    yield from _latest_first([each.parent for each in folder.glob(".tox/py*/pyvenv.cfg")])
    yield from _latest_first([each.parent for each in folder.glob(".tox/3*/pyvenv.cfg")])


def _of_poetry(folder: Path, environ: Mapping[str, str]) -> list[Path]:
    """Return Poetry's environments for a folder. Their names hold a hash of its path."""
    cache = environ.get("POETRY_CACHE_DIR") or platformdirs.user_cache_path("pypoetry")
    home = Path(environ.get("POETRY_VIRTUALENVS_PATH") or Path(cache, "virtualenvs"))
    digest = hashlib.sha256(os.fsencode(folder.resolve())).digest()
    return _latest_first(list(home.glob(f"*-{base64.urlsafe_b64encode(digest).decode()[:8]}-py*")))


def _is_users_conda(prefix: Path, checkout: Path, environ: Mapping[str, str]) -> bool:
    """Whether it is a conda environment that the user made, since hive runs its Python."""
    is_known = prefix in conda_environments(environ) or not prefix.is_relative_to(checkout)
    return is_known and (prefix / "conda-meta").is_dir()


def _latest_first(prefixes: list[Path]) -> list[Path]:
    return sorted(prefixes, key=lambda prefix: -prefix.stat().st_mtime)


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
