"""Lends a node_modules folder to a workspace.

Each package is a link to the user's. The folder itself is the workspace's own, so the caches that
tools keep in it are too, and the links to a monorepo's own packages stay inside the workspace.
"""

import json
import os
import re
from pathlib import Path

from agents.workspace.translation import Translation

_HOLDERS = (".bin", ".bun", ".deno", ".pnpm", ".prisma", ".store", "node_modules")
"""Folders of packages or programs. Any other hidden folder is a cache."""
_PNPM_STORE = re.compile(r'(virtualStoreDir"?: )"?\.pnpm"?')


def lend_modules(modules: Path, lent: Path, translate: Translation) -> None:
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
