"""What a swarm is told about a repository before it has looked."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

GUIDES = ("agents.md", "claude.md")
LONGEST_GUIDE = 32_000
MOST_FILES = 200


def guidance(root: Path) -> str:
    """Return the repository's instructions for agents. A link that leads outside is not read."""
    paths = sorted(path for path in root.iterdir() if path.name.lower() in GUIDES)
    inside = (path for path in paths if path.resolve().is_relative_to(root) and path.is_file())
    return "\n\n".join(dict.fromkeys(filter(None, map(_guide, inside))))


def _guide(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(LONGEST_GUIDE)
        if file.read(1):
            # The cut falls between lines, so that it leaves no half of a secret unrecognised.
            return text.rpartition("\n")[0] + f"\n[The rest is in {path.name}.]"
    return text.strip()


def overview(files: Sequence[str]) -> str:
    """List the files, or for a large repository its folders, as deep as fits."""
    for depth in (None, 3, 2, 1):
        places = Counter("/".join(file.split("/")[:depth]) for file in files)
        if len(places) <= MOST_FILES:
            break
    lines = [f"{place}/ ({count} files)" if count > 1 else place for place, count in places.items()]
    return "\n".join(lines[:MOST_FILES])
