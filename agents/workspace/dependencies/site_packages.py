"""Lends installed Python packages, so that the project's own come from the workspace."""

import os
from collections.abc import Iterator
from pathlib import Path

from agents.workspace.dependencies.path_mapping import PathMapping

_LARGEST_HOOK = 1 << 16
_INSTALLED_BY_MISTAKE = ("benchmarks", "docs", "examples", "scripts", "test", "tests")


def lend_packages(sites: list[Path], thin: Path, checkout: Path, translate: PathMapping) -> None:
    """Fill the site-packages folder `thin` with the ways to the packages in `sites`."""
    thin.mkdir(parents=True)
    for site in reversed(sites):
        for file in _path_files(site):
            (thin / file.name).write_bytes(os.fsencode(_translated(file, translate)))
    # `flit install --symlink` links to the sources.
    for link in (link for site in sites for link in _links_into(checkout, site)):
        if not os.path.lexists(thin / link.name):
            (thin / link.name).symlink_to(translate.of_link(link))
    ahead = [translate.of_path(str(folder)) for folder in _shadowed(sites, checkout)]
    lines = ["import sys; sys.dont_write_bytecode = True", *ahead, *map(str, sites), ""]
    # Python reads these files in the order of their names, and the others import from `sites`.
    (thin / "!borrowed.pth").write_bytes(os.fsencode("\n".join(lines)))


def has_project(sites: list[Path], checkout: Path) -> bool:
    """Is the checkout's own code installed there, in any way?"""
    moved, unmoved = PathMapping({checkout: checkout / "x"}), PathMapping({checkout: checkout})
    files = (file for site in sites for file in _path_files(site))
    return (
        any(_translated(file, moved) != _translated(file, unmoved) for file in files)
        or any(_links_into(checkout, site) for site in sites)
        or any(_shadowed(sites, checkout))
    )


def _path_files(site: Path) -> Iterator[Path]:
    """Yield the files that extend Python's path, and the import hooks of editable installs."""
    for file in site.glob("_*.py"):
        if file.is_file() and file.stat().st_size < _LARGEST_HOOK:
            yield file
    for file in site.glob("*.pth"):
        # A namespace's file looks for packages beside itself, and Python 3 finds them without it.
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


def _links_into(checkout: Path, site: Path) -> list[Path]:
    links = filter(Path.is_symlink, site.iterdir())
    return [link for link in links if Path(os.path.realpath(link)).is_relative_to(checkout)]


def _shadowed(sites: list[Path], checkout: Path) -> Iterator[Path]:
    """Yield the folders of sources that an installed copy of a package would otherwise hide."""
    for folder in (checkout / "src", checkout):
        names = {mark.parent.name for mark in folder.glob("*/__init__.py")}
        copies = [site / name for site in sites for name in names - {*_INSTALLED_BY_MISTAKE}]
        # Sources cannot stand in for a package that has compiled parts.
        if any(copy.is_dir() and not any(copy.rglob("*.so")) for copy in copies):
            yield folder
