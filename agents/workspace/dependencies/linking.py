"""Finds the checkout's installed dependencies, and lends them to workspaces."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agents.workspace.dependencies.path_mapping import PathMapping
from agents.workspace.dependencies.python import Installation, VirtualEnvironment
from agents.workspace.dependencies.site_packages import has_project

_BUILT = ("_version.py", "*.so", "*.egg-info", "build/__editable__.*")
"""What an editable install leaves among the sources, and cannot be imported without."""


@dataclass(frozen=True)
class Dependencies:
    checkout: Path
    modules: list[Path]
    environments: list[Path]
    """The virtual environments inside the checkout."""
    built: list[Path]
    active: VirtualEnvironment | Installation | None
    """The Python that a plain `python` should mean."""

    @classmethod
    def find(
        cls, checkout: Path, files: Collection[str], environ: Mapping[str, str]
    ) -> "Dependencies":
        """Look beside `files`, the paths that git knows. Blocks."""
        tracked = {str(folder) for file in files for folder in PurePosixPath(file).parents}
        folders = [checkout / name for name in sorted(tracked | {"."})]

        def beside(glob: str) -> list[Path]:
            found = (path for folder in folders for path in folder.glob(glob))
            named = ((path, str(path.relative_to(checkout))) for path in found)
            return [path for path, name in named if name not in tracked and name not in files]

        environments = [path for path in beside("*/") if os.path.lexists(path / "pyvenv.cfg")]
        modules = [path for path in beside("node_modules") if path.is_dir()]
        built = [path for glob in _BUILT for path in beside(glob)]
        active = _active(checkout, environments, environ)
        return cls(checkout, modules, environments, built, active)

    def translation(self, root: Path, spare: Path) -> PathMapping:
        """`spare` is where an environment from outside the checkout is lent."""
        places = {self.checkout: root}
        for environment in self.environments:
            places[environment.resolve()] = self._twin(environment, root)
        if isinstance(self.active, VirtualEnvironment) and (thin := self.thin(root, spare)):
            places[self.active.prefix] = thin
        # Installed packages stay where they are, and tracebacks name them there.
        for prefix in list(places):
            places |= {site: site for site in VirtualEnvironment(prefix).sites}
        return PathMapping(places)

    def borrowed(self, root: Path) -> dict[Path, Path]:
        """Return where the packages really are, by the folders in which a bee expects them."""
        return {
            self._twin(site, root): site.resolve()
            for environment in self.environments
            for site in VirtualEnvironment(environment).sites
        }

    def thin(self, root: Path, spare: Path) -> Path | None:
        """Return the place of the workspace's active environment."""
        if isinstance(self.active, VirtualEnvironment):
            for environment in self.environments:
                if environment.resolve() == self.active.prefix:
                    return self._twin(environment, root)
        return spare if self.active else None

    def inside(self) -> list[str]:
        """Return what is lent inside a workspace, as paths from its root."""
        paths = (*self.modules, *self.environments, *self.built)
        return [str(path.relative_to(self.checkout)) for path in paths]

    def readable(self) -> list[Path]:
        """Return the folders outside a workspace that its dependencies lead to."""
        folders = [*self.modules, *self.environments, *(self.active.sites if self.active else [])]
        return [folder.resolve() for folder in folders]

    def lend(self, root: Path, spare: Path) -> None:
        """Blocks."""
        translate = self.translation(root, spare)
        for path, twin in self._missing(self.modules, root):
            lend_modules(path, twin, translate)
        for path, twin in self._missing(self.environments, root):
            VirtualEnvironment(path.resolve()).lend(twin, self.checkout, translate)
        for path, twin in self._missing(self.built, root):
            copy_translating_links(path, twin, translate)
        if self.active and self.thin(root, spare) == spare:
            self.active.lend(spare, self.checkout, translate)

    def _missing(self, paths: list[Path], root: Path) -> Iterator[tuple[Path, Path]]:
        for path in paths:
            if is_vacant(twin := self._twin(path, root), root):
                yield path, twin

    def _twin(self, path: Path, root: Path) -> Path:
        return root / path.relative_to(self.checkout)


def is_vacant(path: Path, root: Path) -> bool:
    """A checkpoint may have put a file in the way, or a link that leads out of the workspace."""
    parent = next(folder for folder in path.parents if os.path.lexists(folder))
    return not os.path.lexists(path) and parent.is_dir() and parent.resolve().is_relative_to(root)


def copy_translating_links(source: Path, twin: Path, translate: PathMapping) -> None:
    twin.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        twin.symlink_to(translate.of_link(source))
    elif source.is_dir():
        for entry in source.iterdir():
            copy_translating_links(entry, twin / entry.name, translate)
    elif source.is_file():
        shutil.copy2(source, twin)


def _active(
    checkout: Path, environments: list[Path], environ: Mapping[str, str]
) -> VirtualEnvironment | Installation | None:
    """Prefer what the user activated, then the checkout's own, then what the PATH finds."""
    path = environ.get("PATH", os.defpath)
    python = shutil.which("python", path=path) or shutil.which("python3", path=path)
    candidates = [
        *([Path(environ["VIRTUAL_ENV"])] if environ.get("VIRTUAL_ENV") else []),
        *(each for each in (checkout / ".venv", checkout / "venv") if each in environments),
        *([Path(python).parent.parent] if python else []),
    ]
    for prefix in candidates:
        if (prefix / "pyvenv.cfg").is_file():
            return VirtualEnvironment(prefix.resolve())
    installation = Installation.ask(python, environ) if python else None
    return installation if installation and has_project(installation.sites, checkout) else None


_HOLDERS = (".bin", ".bun", ".deno", ".pnpm", ".prisma", ".store", "node_modules")
"""Folders of packages or programs. Any other hidden folder is a cache."""
_PNPM_STORE = re.compile(r'(virtualStoreDir"?: )"?\.pnpm"?')


def lend_modules(modules: Path, lent: Path, translate: PathMapping) -> None:
    lent.mkdir(parents=True)
    for entry in modules.iterdir():
        twin = lent / entry.name
        if entry.is_symlink():
            twin.symlink_to(translate.of_link(entry))
        elif entry.is_file():
            text = translate(os.fsdecode(entry.read_bytes()))
            if entry.name == ".modules.yaml":
                # pnpm would install through the links. Told the truth, it starts afresh instead.
                text = _PNPM_STORE.sub(lambda key: key[1] + json.dumps(f"{modules}/.pnpm"), text)
            twin.write_bytes(os.fsencode(text))
            twin.chmod(entry.stat().st_mode)
        elif entry.name in _HOLDERS or entry.name.startswith("@"):
            lend_modules(entry, twin, translate)
        elif not entry.name.startswith("."):
            twin.symlink_to(entry)
