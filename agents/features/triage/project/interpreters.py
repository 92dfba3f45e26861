"""Finds the other Pythons and Nodes on this machine, and those that a project supports."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from agents.features.triage.project.revision import Revision
from agents.workspace.dependencies.environments import conda_environments

_REMOVED_MODULES = frozenset({
    "aifc", "asynchat", "asyncore", "audioop", "cgi", "cgitb", "chunk", "crypt", "distutils",
    "formatter", "imghdr", "imp", "lib2to3", "mailcap", "nntplib", "parser", "pipes", "smtpd",
    "sndhdr", "symbol", "telnetlib", "uu", "xdrlib",
})  # fmt: skip
STANDARD_MODULES = sys.stdlib_module_names | _REMOVED_MODULES

_DECLARING_FILES = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(cfg|py)|tox\.ini|\.python-version|\.travis\.yml|\.nvmrc"
    r"|\.node-version)$|^\.github/workflows/"
)
_NODE_FOLDERS = (
    ".nvm/versions/node/*/bin", ".local/share/fnm/node-versions/*/installation/bin",
    ".volta/tools/image/node/*/bin", ".local/share/mise/installs/node/*/bin",
    ".asdf/installs/nodejs/*/bin",
)  # fmt: skip
_PYTHON_FOLDERS = (
    ".pyenv/versions/*/bin", ".local/share/uv/python/*/bin", ".asdf/installs/python/*/bin",
    ".local/share/mise/installs/python/*/bin",
)  # fmt: skip


def number_of(series: str) -> int:
    """Return 11 for Python's 3.11, and 20 for Node's 20."""
    return int(series.rpartition(".")[2])


def release_date(series: str) -> str:
    """Return about when a series came out. Both languages keep a regular schedule."""
    number = number_of(series)
    if "." in series:
        return {6: "2016-12-23", 7: "2018-06-27"}.get(number, f"{2011 + number}-10-01")
    return f"{2013 + number // 2}-{'10' if number % 2 else '04'}-20"


def installed_pythons(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the path of each series of Python 3 from 3.6 on. None of them is started."""
    folders = [
        *(
            each
            for pattern in _PYTHON_FOLDERS
            for each in Path(environ.get("HOME", "/")).glob(pattern)
        ),
        *Path(environ.get("PYENV_ROOT", "/nowhere")).glob("versions/*/bin"),
        *(Path(each) for each in environ.get("PATH", "").split(os.pathsep) if "shims" not in each),
        *(prefix / "bin" for prefix in conda_environments(environ)),
        Path(sys.base_prefix, "bin"),
    ]
    found: dict[str, str] = {}
    for file in (file for folder in folders for file in folder.glob("python3.*")):
        series = file.name.removeprefix("python")
        if re.fullmatch(r"3\.\d+", series) and number_of(series) >= 6 and file.is_file():
            found.setdefault(series, str(file.resolve()))
    return found


def installed_nodes(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the path of each series of Node that a version manager has installed."""
    home = Path(environ.get("HOME", "/"))
    files = (file for pattern in _NODE_FOLDERS for file in sorted(home.glob(f"{pattern}/node")))
    versions = ((re.findall(r"/v?(\d+)\.\d+\.\d+/", str(file)), file) for file in files)
    return {found[-1]: str(file) for found, file in versions if found}


async def declared_series(today: Revision, language: str) -> list[str]:
    """Return the series that the project's classifiers, tox, CI or version file name."""
    found: set[str] = set()
    for path in filter(_DECLARING_FILES.search, await today.files()):
        text = await today.text(path)
        is_list = path.endswith(("-version", ".nvmrc", ".travis.yml"))
        settings = re.findall(rf"(?i){language}[\w-]*(?: ::|:)(.*(?:\n +- .*)*)", text)
        words = text if is_list else "\n".join(settings)
        if language == "Node":
            found.update(re.findall(r"(?<![\w.@])v?(\d\d?)(?:\.[\dx]+)*(?![\w.])", words))
            continue
        found.update(re.findall(r"(?<![\w.=>^~])(3\.\d\d?)(?!\d)", words))
        for plain, braced in re.findall(r"\bpy(3\d\d?)\b|\bpy3?\{([\d, ]+)\}", text):
            numbers = re.findall(r"\d+", plain or braced)
            found.update(
                f"3.{each[1:] if len(each) > 1 and each[0] == '3' else each}"
                for each in numbers
                if each != "27"
            )
    return sorted(found, key=number_of)


async def oldest_python(today: Revision) -> int:
    """Return 9 if the project requires Python 3.9 or later, and 0 if it does not say."""
    texts = [await today.text(name) for name in ("pyproject.toml", "setup.cfg", "setup.py")]
    pattern = r"""(?:requires-python|python_requires|^python) *= *["']? *(?:>=|\^|~=) *3\.(\d+)"""
    found = re.search(pattern, "\n".join(texts), re.M)
    return int(found[1]) if found else 0


def worth_trying(
    installed: Mapping[str, str], current: str, declared: list[str], oldest: int, head_date: str
) -> dict[str, str]:
    """Sort other series: first the newest that the project knew, then the older ones.

    A later one is tried only if the project may never have supported the current one.
    """
    own = number_of(current)
    older = [each for each in installed if oldest <= number_of(each) < own]
    older.sort(key=number_of, reverse=True)
    known = [
        each for each in older if (each in declared if declared else release_date(each) < head_date)
    ]
    is_supported = current in declared or 0 < oldest <= own
    later = [each for each in installed if number_of(each) > own and number_of(each) >= oldest]
    later = (
        []
        if is_supported
        else sorted(later, key=lambda each: (each not in declared, number_of(each)))
    )
    order = [*later[:1], *older] if own < oldest else [*known[:1], *older[:1], *later[:1], *older]
    return {each: installed[each] for each in order}
