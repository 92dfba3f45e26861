"""What workers changed: a patch is a pair of git trees, `start` and `end`."""

from agents.patches.applying import Applied
from agents.patches.merging import Conflict
from agents.patches.patches import ChangedFile, Combined, Patches

__all__ = ["Applied", "ChangedFile", "Combined", "Conflict", "Patches"]
