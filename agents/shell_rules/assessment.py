"""Puts the rules together."""

from dataclasses import dataclass

from agents.shell_rules.risks import risks_in
from agents.shell_rules.scope import Scope, extent_of
from agents.shell_rules.unwrapping import calls_in


@dataclass(frozen=True)
class Assessment:
    risks: tuple[str, ...]
    """What the rules of `tool.risk` found, in words for a person."""
    only_reads: bool
    """It reads the workspace, and surely does nothing else."""
    is_ordinary: bool
    """It reads, tests, builds, or changes files or git plainly inside the workspace."""


def assess(command: str, root: str | None = None) -> Assessment:
    """Judge a command by its text alone. An absolute path is outside unless it is under `root`."""
    calls = calls_in(command)
    if risks := risks_in(calls):
        return Assessment(risks, only_reads=False, is_ordinary=False)
    extent = max((extent_of(call, root) for call in calls), default=Scope.READS)
    return Assessment((), only_reads=extent == Scope.READS, is_ordinary=extent <= Scope.WORKSPACE)


def changes_git(command: str) -> bool:
    """Whether it plainly runs git for more than reading."""
    calls = calls_in(command)
    return any(each.program == "git" and extent_of(each, None) > Scope.READS for each in calls)
