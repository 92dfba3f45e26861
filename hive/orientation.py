"""What a swarm is told about a repository before it has looked."""

from collections import Counter
from collections.abc import Sequence

MOST_FILES = 200


def overview(files: Sequence[str]) -> str:
    """List the files, or for a large repository its folders, as deep as fits."""
    for depth in (None, 3, 2, 1):
        places = Counter("/".join(file.split("/")[:depth]) for file in files)
        if len(places) <= MOST_FILES:
            break
    lines = [f"{place}/ ({count} files)" if count > 1 else place for place, count in places.items()]
    return "\n".join(lines[:MOST_FILES])
