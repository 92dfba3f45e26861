"""Finds the checkout's installed dependencies, and mirrors them into workspaces.

A mirror consists of symlinks to the user's packages, plus copies of the few files that contain the
checkout's path, rewritten to point at the workspace.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agents.workspace.dependencies.environments import active_python
from agents.workspace.dependencies.path_mapping import PathMapping
from agents.workspace.dependencies.python import Installation, VirtualEnvironment
from agents.workspace.git.checkout import Checkout

_BUILD_ARTIFACTS = ("_version.py", "*.so", "*.egg-info", "build/__editable__.*")
"""Files that an editable install generates among the sources, and needs in order to be imported."""
_PACKAGE_FOLDERS = (".bin", ".bun", ".deno", ".pnpm", ".prisma", ".store", "node_modules")
"""Folders in `node_modules` that hold packages or programs. Other hidden folders are caches."""
_PNPM_STORE = re.compile(r'(virtualStoreDir"?: )"?\.pnpm"?')


@dataclass(frozen=True)
class Dependencies:
    """The dependencies that are installed for a checkout.

    In its methods, `root` is a workspace's root, and `external_venv` is the folder in which the
    workspace mirrors a Python environment that lies outside the checkout.
    """

    checkout: Path
    modules: list[Path]
    """The `node_modules` folders."""
    environments: list[Path]
    """The virtual environments inside the checkout."""
    built: list[Path]
    """The files that match `_BUILD_ARTIFACTS`."""
    active: VirtualEnvironment | Installation | None
    """The Python environment that a workspace puts on its PATH."""
    worktrees: list[Path]
    """The repository's other working trees. An environment may be installed from one of them."""

    @classmethod
    def find(
        cls, checkout: Path, files: Collection[str], environ: Mapping[str, str], start: str = ""
    ) -> "Dependencies":
        """Search the folders that contain the tracked `files`. Blocks.

        `start` is the folder that the user is in, relative to the checkout.
        """
        tracked = {str(folder) for file in files for folder in PurePosixPath(file).parents}
        folders = [checkout / name for name in sorted(tracked | {"."})]

        def find_untracked(glob: str) -> list[Path]:
            found = (path for folder in folders for path in folder.glob(glob))
            named = ((path, str(path.relative_to(checkout))) for path in found)
            return [path for path, name in named if name not in tracked and name not in files]

        environments = [
            path for path in find_untracked("*/") if os.path.lexists(path / "pyvenv.cfg")
        ]
        modules = [path for path in find_untracked("node_modules") if path.is_dir()]
        built = [path for glob in _BUILD_ARTIFACTS for path in find_untracked(glob)]
        worktrees = Checkout.find(checkout).other_worktrees()
        active = active_python(checkout, checkout / start, environments, environ, worktrees)
        return cls(checkout, modules, environments, built, active, worktrees)

    def path_mapping(self, root: Path, external_venv: Path) -> PathMapping:
        """Return the mapping from paths in the checkout and its environments to the workspace."""
        mapping = dict.fromkeys([self.checkout, *self.worktrees], root)
        for environment in self.environments:
            mapping[environment.resolve()] = self._in_workspace(environment, root)
        if isinstance(self.active, VirtualEnvironment) and (
            venv := self.active_venv(root, external_venv)
        ):
            mapping[self.active.prefix] = venv
        if isinstance(self.active, Installation):
            mapping[self.active.executable] = external_venv / "bin/python"
        # Map site-packages to itself: the packages stay there, and tracebacks show that path.
        for prefix in list(mapping):
            mapping |= {site_dir: site_dir for site_dir in VirtualEnvironment(prefix).site_dirs}
        return PathMapping(mapping)

    def real_site_dirs(self, root: Path) -> dict[Path, Path]:
        """Map each site-packages folder in the workspace to the user's, which has the packages."""
        return {
            self._in_workspace(site_dir, root): site_dir.resolve()
            for environment in self.environments
            for site_dir in VirtualEnvironment(environment).site_dirs
        }

    def active_venv(self, root: Path, external_venv: Path) -> Path | None:
        """Return the folder of the workspace's active virtual environment, if it has one."""
        if isinstance(self.active, VirtualEnvironment):
            for environment in self.environments:
                if environment.resolve() == self.active.prefix:
                    return self._in_workspace(environment, root)
        return external_venv if self.active else None

    def inactive_python(self, environ: Mapping[str, str]) -> Path | None:
        """Return the active environment's interpreter, unless it is the user's `python`."""
        if isinstance(self.active, VirtualEnvironment):
            python = self.active.prefix / "bin/python"
        elif self.active:
            python = self.active.executable
        else:
            return None
        on_path = shutil.which(python.name, path=environ.get("PATH", os.defpath))
        is_activated = on_path and Path(on_path).parent.resolve() == python.parent.resolve()
        return None if is_activated else python

    def relative_paths(self) -> list[str]:
        """Return the paths that are mirrored inside a workspace, relative to its root."""
        paths = (*self.modules, *self.environments, *self.built)
        return [str(path.relative_to(self.checkout)) for path in paths]

    def readable(self) -> list[Path]:
        """Return the folders outside a workspace that its mirrored dependencies point to."""
        folders = [
            *self.modules,
            *self.environments,
            *(self.active.site_dirs if self.active else []),
        ]
        return [folder.resolve() for folder in folders]

    def mirror(self, root: Path, external_venv: Path) -> None:
        """Create the mirrors that the workspace lacks. Blocks."""
        translate = self.path_mapping(root, external_venv)
        for path, target in self._missing(self.modules, root):
            mirror_node_modules(path, target, translate)
        for path, target in self._missing(self.environments, root):
            VirtualEnvironment(path.resolve()).mirror(target, self.checkout, translate)
        for path, target in self._missing(self.built, root):
            copy_translating_links(path, target, translate)
        if self.active and self.active_venv(root, external_venv) == external_venv:
            self.active.mirror(external_venv, self.checkout, translate)

    def _missing(self, paths: list[Path], root: Path) -> Iterator[tuple[Path, Path]]:
        for path in paths:
            if is_vacant(target := self._in_workspace(path, root), root):
                yield path, target

    def _in_workspace(self, path: Path, root: Path) -> Path:
        return root / path.relative_to(self.checkout)


def is_vacant(path: Path, root: Path) -> bool:
    """Whether `path` can be created: nothing is there, and its parent stays inside `root`.

    A checkpoint may have put a file in the way, or a link that leads out of the workspace.
    """
    parent = next(folder for folder in path.parents if os.path.lexists(folder))
    return not os.path.lexists(path) and parent.is_dir() and parent.resolve().is_relative_to(root)


def copy_translating_links(source: Path, target: Path, translate: PathMapping) -> None:
    """Copy a file or folder. Symlinks that point into the checkout are pointed at the workspace."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        target.symlink_to(translate.of_link(source))
    elif source.is_dir():
        for entry in source.iterdir():
            copy_translating_links(entry, target / entry.name, translate)
    elif source.is_file():
        shutil.copy2(source, target)


def mirror_node_modules(modules: Path, destination: Path, translate: PathMapping) -> None:
    """Fill `destination` with links to the packages in `modules`, and rewritten copies of files."""
    destination.mkdir(parents=True)
    for entry in modules.iterdir():
        target = destination / entry.name
        if entry.is_symlink():
            target.symlink_to(translate.of_link(entry))
        elif entry.is_file():
            text = translate(os.fsdecode(entry.read_bytes()))
            if entry.name == ".modules.yaml":
                # pnpm would install through the links, into the user's folders. Given the real path
                # of its store, it reinstalls from scratch instead.
                text = _PNPM_STORE.sub(lambda key: key[1] + json.dumps(f"{modules}/.pnpm"), text)
            target.write_bytes(os.fsencode(text))
            target.chmod(entry.stat().st_mode)
        elif entry.name in _PACKAGE_FOLDERS or entry.name.startswith("@"):
            mirror_node_modules(entry, target, translate)
        elif not entry.name.startswith("."):
            target.symlink_to(entry)
