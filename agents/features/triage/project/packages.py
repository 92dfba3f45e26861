"""Holds the installed packages that a failure involves against what the project asks for."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import Distribution, distributions
from pathlib import Path, PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from agents.features.triage.project.interpreters import STANDARD_MODULES
from agents.features.triage.project.revision import Revision
from agents.features.triage.records.facts import Package
from agents.support.documents import load_json, load_toml
from agents.testing.errors import Failure

MAX_PACKAGES = 8

_PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
_REQUIREMENTS = re.compile(
    r"(^|/)(requirements/[^/]*|[\w-]*(requirements|constraints)[\w.-]*)\.txt$"
)
_PYTHON_FRAME = re.compile(r"-packages/([\w-]+)")
_NODE_FRAME = re.compile(r"node_modules/(?!\.)((?:@[\w.-]+/)?[\w.-]+)(?!\S*node_modules)")
_IMPORT = re.compile(
    r"""^\s*(?:from|import) (\w+)|(?:require\(|from |import\()["']((?:@[\w.-]+/)?\w[\w.-]*)""", re.M
)
_MISSING = re.compile(
    r"(?:No module named|Cannot find (?:module|package)) '((?:@[\w.-]+/)?\w[\w-]*)"
)
_ANY_FRAME = re.compile(r"""^ *(?:File "|at )(?!<frozen|.*node:).*|^\S+\.py:\d+: in .*""", re.M)
_NAME_IN_ERROR = re.compile(r"""['"`/]((?:@[\w.-]+/)?\w[\w-]*)""")
_PACKAGE_OF = {
    "pkg-resources": "setuptools", "pil": "pillow", "bs4": "beautifulsoup4", "attr": "attrs",
    "sklearn": "scikit-learn", "cv2": "opencv-python",
}  # fmt: skip
"""The packages of some modules whose names do not tell."""
RUNNERS = frozenset({"pytest", "pluggy", "mocha", "jest", "vitest", "tape"})
"""Any test may depend on the release of these."""


@dataclass
class Inventory:
    """The packages of one language: those installed, and what the project's files say."""

    installed: dict[str, str] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    """The package that provides each name that can be imported."""
    pins: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each pinned release, with the file that pins it."""
    ranges: dict[str, str] = field(default_factory=dict)
    own_names: set[str] = field(default_factory=set)
    """The names of the project's own files and folders, now or lately, and the standard modules."""
    is_npm: bool = False

    def involved(self, failure: Failure, source: str) -> list[Package]:
        """Return the packages that may have a part in a failure, the likeliest first."""
        frames = (_NODE_FRAME if self.is_npm else _PYTHON_FRAME).findall(failure.detail)
        traced = self._providers(frames if self.is_npm else reversed(frames))
        said = failure.error.partition("\n")[0]
        words = [] if "assert" in said.lower() else _NAME_IN_ERROR.findall(said)
        in_error = [*self._missing(said), *self._providers(words)]
        places = _ANY_FRAME.findall(failure.detail)
        innermost = "".join(places[:1] if self.is_npm else places[-1:])
        if "node_modules/" in innermost or "-packages/" in innermost:
            in_error += traced[:1]
        imported = self._providers("".join(groups) for groups in _IMPORT.findall(source))
        others = [name for name in self.ranges if name in self.installed]
        names = dict.fromkeys(
            [*in_error, *traced, *imported, *others, *RUNNERS & {*self.installed}]
        )
        packages = [self._package(name, is_in_error=name in in_error) for name in names]
        packages.sort(key=lambda each: (not each.is_in_error, not each.is_mismatched))
        return packages[:MAX_PACKAGES]

    def _providers(self, modules: Iterable[str]) -> list[str]:
        return [self.modules[each] for each in modules if each in self.modules]

    def _missing(self, error: str) -> list[str]:
        """Return the package of a module that cannot be imported, unless it is the project's."""
        found = _MISSING.search(error)
        if not found or found[1] in self.modules or found[1] in self.own_names:
            return []
        module = found[1] if self.is_npm else canonicalize_name(found[1])
        spellings = [_PACKAGE_OF.get(module, module), f"py{module}", f"python-{module}"]
        wanted = [name for name in spellings if name in self.pins or name in self.ranges]
        return (wanted or spellings)[:1]

    def _package(self, name: str, *, is_in_error: bool) -> Package:
        installed, declared = self.installed.get(name), self.ranges.get(name, "")
        pinned, pinned_in = self.pins.get(name, (None, ""))
        if pinned and not is_in_range(pinned, declared):
            pinned, pinned_in = None, ""  # It is out of date, or for testing the oldest release.
        if pinned and installed and version_of(pinned) == version_of(installed):
            pinned = installed
        return Package(
            name=name,
            installed=installed,
            pinned=pinned,
            pinned_in=pinned_in,
            declared=declared,
            is_in_range=installed is not None and is_in_range(installed, declared),
            is_in_error=is_in_error,
            is_wanted=name in self.pins or name in self.ranges or name == "setuptools",
        )


def version_of(text: str) -> Version | None:
    with suppress(InvalidVersion):
        return Version(text)
    return None


def is_in_range(version: str, declared: str) -> bool:
    """Whether a range in the syntax of pip, Poetry or npm admits a version, or cannot be read."""
    try:
        return any(
            SpecifierSet(
                ",".join(map(_specifier, re.findall(r"[<>=!~^]* *[\w.*]+", part)))
            ).contains(version, prereleases=True)
            for part in declared.split("||")
        )
    except (InvalidSpecifier, InvalidVersion, ValueError):
        return True


def _specifier(term: str) -> str:
    """Write npm's and Poetry's `^1.2`, `~1.2`, `1.x` and `*` as pip would."""
    operator, version = re.findall(r"([<>=!~^]*) *v?(.*)", term.strip())[0]
    if operator not in ("", "=", "^", "~"):
        return f"{operator}{version}"
    parts = [part for part in version.split(".") if part not in ("x", "*")]
    numbers = list(map(int, parts))
    if not numbers:
        return ">=0"
    first_nonzero = next((i for i, number in enumerate(numbers) if number), len(numbers) - 1)
    fixed = {"^": first_nonzero + 1, "~": 2}.get(operator, 3)
    return f">={'.'.join(parts)},=={'.'.join(parts[:fixed])}.*"


async def own_names(today: Revision) -> set[str]:
    """Return the names that an import of the project's own code, or of Python's, could have."""
    recent = ("log", "-200", "--format=", "--name-only", "--diff-filter=D", "--no-renames")
    deleted = await today.workspace.checkpoint_git(*recent, today.commit, check=False)
    paths = "/".join([*await today.files(), deleted])
    return {*re.split(r"[/.\n]", paths), *STANDARD_MODULES}


async def python_inventory(today: Revision, folder: str, path: Sequence[str]) -> Inventory:
    """Read the distributions on Python's `path`, and the files in `folder` or the root."""
    inventory, root = Inventory(), today.workspace.checkout.root
    for each in distributions(path=list(path)):
        if not (name := canonicalize_name(each.name or "")) or name in inventory.installed:
            continue
        if _is_the_project(each, root):
            _add_ranges(inventory, each.requires or ())
        else:
            inventory.installed[name] = each.version
            inventory.modules |= dict.fromkeys(_modules_of(each), name)
    for path_in_project in _near(await today.files(), folder):
        await _read_python_file(inventory, today, path_in_project)
    return inventory


def _is_the_project(distribution: Distribution, root: Path) -> bool:
    is_installed = "-packages" in str(distribution.locate_file(""))
    return not is_installed or root.as_uri() in (distribution.read_text("direct_url.json") or "")


def _modules_of(distribution: Distribution) -> set[str]:
    listed = distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or ""
    return set(re.findall(r"^(\w+)(?:/|\.py,|\.[\w-]+\.so,|$)", listed, re.M)) - {"tests", "test"}


def _near(files: Mapping[str, None], folder: str) -> Iterator[str]:
    """Yield the files in the project's folder and the root, or one folder below either."""
    for top in dict.fromkeys((PurePosixPath(folder), PurePosixPath())):
        for file in map(PurePosixPath, files):
            if top in file.parents[:2] and file.parent.name not in ("docs", "doc", "examples"):
                yield str(file)


async def _read_python_file(inventory: Inventory, today: Revision, path: str) -> None:
    name = PurePosixPath(path).name
    pins: dict[str, str] = {}
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        if name in _PYTHON_LOCKS:
            lock = load_toml(await today.text(path))
            locked = lock.get("package") or lock["packages"]
            pins = {each["name"]: each["version"] for each in locked if "version" in each}
        elif name == "Pipfile.lock":
            lock = load_json(await today.text(path))
            locked = lock.get("develop", {}) | lock["default"]
            pins = {key: each.get("version", "").lstrip("=") for key, each in locked.items()}
        elif name == "pyproject.toml":
            _read_pyproject(inventory, load_toml(await today.text(path)))
        elif name in ("setup.py", "setup.cfg", "tox.ini"):
            text = await today.text(path)
            _add_ranges(
                inventory, re.findall(r"""(?:^ +|["'])([\w.-]+ ?[<>=~!]=?[^"'\n]*)""", text, re.M)
            )
        elif _REQUIREMENTS.search(path) and not re.search("doc|min|old", name):
            lines = [
                re.sub(r"\s*(#|\\$|--hash).*", "", line)
                for line in (await today.text(path)).split("\n")
            ]
            pins = dict(
                re.findall(
                    r"^([\w.-]+)(?:\[.*\])? *== *([\w.]+)(?: *;.*)?$", "\n".join(lines), re.M
                )
            )
            _add_ranges(inventory, (line for line in lines if "==" not in line))
    for package, version in pins.items():
        key = canonicalize_name(package)
        # Of several pins, such as those for different Pythons, one that is installed counts.
        if version and (key not in inventory.pins or version == inventory.installed.get(key)):
            inventory.pins[key] = version, path


def _read_pyproject(inventory: Inventory, settings: Mapping[str, dict[str, object]]) -> None:
    project = json.loads(json.dumps(settings, default=str))
    groups = [
        project.get("project", {}).get("dependencies", []),
        *project.get("project", {}).get("optional-dependencies", {}).values(),
        *project.get("dependency-groups", {}).values(),
    ]
    _add_ranges(inventory, (each for group in groups for each in group if isinstance(each, str)))
    for name, wanted in project.get("tool", {}).get("poetry", {}).get("dependencies", {}).items():
        if isinstance(wanted, str) and name != "python":
            inventory.ranges[canonicalize_name(name)] = wanted


def _add_ranges(inventory: Inventory, lines: Iterable[str]) -> None:
    for line in lines:
        with suppress(InvalidRequirement):
            wanted = Requirement(line)
            name = canonicalize_name(wanted.name)
            # A range under a marker may be for another Python.
            is_conditional = wanted.marker and "python" in str(wanted.marker)
            if not is_conditional and (wanted.specifier or name not in inventory.ranges):
                inventory.ranges[name] = str(wanted.specifier)


async def npm_inventory(today: Revision, folder: str) -> Inventory:
    """Read `package.json`, the lock file and `node_modules`, in `folder` or the root."""
    inventory, root = Inventory(is_npm=True), today.workspace.checkout.root
    for top in dict.fromkeys((PurePosixPath(), PurePosixPath(folder))):
        with suppress(ValueError, TypeError, AttributeError):
            manifest = load_json(await today.text(str(top / "package.json")))
            for kind in ("dependencies", "devDependencies"):
                inventory.ranges |= {key: str(each) for key, each in manifest.get(kind, {}).items()}
        with suppress(ValueError, TypeError, AttributeError):
            lock = load_json(await today.text(path := str(top / "package-lock.json")))
            for key, each in (lock.get("packages") or lock.get("dependencies", {})).items():
                if each.get("version"):
                    inventory.pins[key.removeprefix("node_modules/")] = each["version"], path
        yarn = await today.text(path := str(top / "yarn.lock"))
        for name, wanted in inventory.ranges.items():
            entry = rf'(?:^|[ "]){re.escape(name)}@(?:npm:)?{re.escape(wanted)}[",:].*'
            if found := re.search(rf'{entry}\n +version:? "?([\w.-]+)', yarn, re.M):
                inventory.pins[name] = found[1], path
        for name in inventory.ranges:
            with suppress(OSError, ValueError, KeyError):
                file = root / top / "node_modules" / name / "package.json"
                inventory.installed[name] = str(load_json(file.read_text("utf-8-sig"))["version"])
                inventory.modules[name] = name
    return inventory
