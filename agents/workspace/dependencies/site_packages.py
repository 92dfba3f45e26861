"""Mirrors a site-packages folder, so that the project's own code is imported from the workspace."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agents.workspace.dependencies.path_mapping import PathMapping

_MAX_HOOK_BYTES = 1 << 16
_MAPPED_MODULE = re.compile(r"""['"](/[^'"\n]+?)(?:/__init__\.py)?['"]""")
_INSTALLED_BY_MISTAKE = (
    "benchmarks", "docs", "examples", "scripts", "test", "tests",
    "__init__.py", "conftest.py", "noxfile.py", "setup.py",
)  # fmt: skip
"""Names that other distributions install by accident, so they do not identify a project."""


def mirror_packages(
    site_dirs: list[Path], target: Path, checkout: Path, translate: PathMapping
) -> None:
    """Create the site-packages folder `target`, which makes those in `site_dirs` importable.

    If they lead to another pure-Python copy of the project, the workspace's sources shadow it.
    """
    target.mkdir(parents=True)
    for site_dir in reversed(site_dirs):
        for file in _path_files(site_dir):
            (target / file.name).write_bytes(os.fsencode(_translated(file, translate)))
    # `flit install --symlink` links to the sources.
    for link in (link for site_dir in site_dirs for link in _links_into(checkout, site_dir)):
        if not os.path.lexists(target / link.name):
            (target / link.name).symlink_to(translate.of_link(link))
    ahead = [translate.of_path(str(folder)) for folder in _shadowed_sources(site_dirs, checkout)]
    lines = ["import sys; sys.dont_write_bytecode = True", *ahead, *map(str, site_dirs), ""]
    # Python reads .pth files in name order. "!" comes first, as the others import from `site_dirs`.
    (target / "!borrowed.pth").write_bytes(os.fsencode("\n".join(lines)))


def has_project(site_dirs: list[Path], checkout: Path) -> bool:
    """Whether the checkout's own code is installed in `site_dirs`, in any way."""
    moved, unmoved = PathMapping({checkout: checkout / "x"}), PathMapping({checkout: checkout})
    files = (file for site_dir in site_dirs for file in _path_files(site_dir))
    return (
        any(_translated(file, moved) != _translated(file, unmoved) for file in files)
        or any(_links_into(checkout, site_dir) for site_dir in site_dirs)
        or any(_shadowed_sources(site_dirs, checkout))
    )


def _path_files(site_dir: Path) -> Iterator[Path]:
    """Yield the files that extend Python's path, and the import hooks of editable installs."""
    for file in site_dir.glob("_*.py"):
        if file.is_file() and file.stat().st_size < _MAX_HOOK_BYTES:
            yield file
    for file in site_dir.glob("*.pth"):
        # Skip the files of namespace packages: they search their own folder, and Python 3 does not
        # need them.
        if file.is_file() and not file.name.endswith("-nspkg.pth"):
            yield file


def _translated(file: Path, translate: PathMapping) -> str:
    text = os.fsdecode(file.read_bytes())
    if file.suffix == ".py":
        return translate(text)
    return "\n".join(
        translate(line)
        if not line.strip() or line.startswith(("#", "import ", "import\t"))
        else translate.of_path(os.path.normpath(file.parent / line.rstrip()))
        for line in text.split("\n")
    )


def _links_into(checkout: Path, site_dir: Path) -> list[Path]:
    links = filter(Path.is_symlink, site_dir.iterdir())
    return [link for link in links if Path(os.path.realpath(link)).is_relative_to(checkout)]


def _shadowed_sources(site_dirs: list[Path], checkout: Path) -> Iterator[Path]:
    """Yield the source folders that another copy of the project would otherwise hide.

    That copy may be installed, or be another clone from which an editable install was made.
    """
    clones = (each for site_dir in site_dirs for each in _editable_sources(site_dir))
    places = [*site_dirs, *(each for each in clones if not _is_in(checkout, each))]
    for folder in (checkout / "src", checkout):
        names = {init.parent.name for init in folder.glob("*/__init__.py")}
        names |= {module.name for module in folder.glob("*.py")}
        copies = [place / name for place in places for name in names - {*_INSTALLED_BY_MISTAKE}]
        # The sources alone cannot replace a package that has compiled extensions.
        if any(copy.exists() and not any(copy.rglob("*.so")) for copy in copies):
            yield folder


def _is_in(checkout: Path, folder: Path) -> bool:
    """Whether a folder is the checkout's own, and not that of a worktree or clone inside it."""
    roots = (each for each in (folder, *folder.parents) if (each / ".git").exists())
    return next(roots, None) == checkout


def _editable_sources(site_dir: Path) -> Iterator[Path]:
    """Yield the folders that editable installs may import from."""
    for file in _path_files(site_dir):
        text = os.fsdecode(file.read_bytes())
        if file.suffix == ".pth":
            yield from (Path(line.rstrip()) for line in text.split("\n") if line.startswith("/"))
        elif "editable" in file.name:
            yield from (Path(path).parent for path in _MAPPED_MODULE.findall(text))
