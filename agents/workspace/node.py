"""Lends a node_modules folder to a workspace.

Each package is a link to the user's. The folder itself is the workspace's own, so the caches that
tools keep in it are too, and the links to a monorepo's own packages stay inside the workspace.
"""

import os
from pathlib import Path

from agents.workspace.translation import Translation

_STORES = (".bun", ".deno", ".pnpm", ".prisma", ".store")
"""The hidden folders that hold packages. The others are caches."""


def lend_modules(modules: Path, lent: Path, translate: Translation) -> None:
    lent.mkdir(parents=True)
    for entry in modules.iterdir():
        twin = lent / entry.name
        if entry.is_symlink():
            twin.symlink_to(translate.of_link(entry))
        elif entry.is_file():
            twin.write_bytes(os.fsencode(translate(os.fsdecode(entry.read_bytes()))))
            twin.chmod(entry.stat().st_mode)
        elif entry.name == ".bin" or entry.name.startswith("@"):
            lend_modules(entry, twin, translate)
        elif entry.name in _STORES or not entry.name.startswith("."):
            twin.symlink_to(entry)
