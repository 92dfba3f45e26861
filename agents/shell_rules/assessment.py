"""Classifies a shell command as risky, read-only, ordinary or none of these."""

from dataclasses import dataclass

from agents.shell_rules.risks import risks_in
from agents.shell_rules.scope import Scope, scope_of
from agents.shell_rules.unwrapping import calls_in


@dataclass(frozen=True)
class Assessment:
    """What the rules conclude about a command."""

    risks: tuple[str, ...]
    """What the rules of `tool.risk` found, in words for a person."""
    only_reads: bool
    """It certainly does nothing but read the workspace."""
    is_ordinary: bool
    """It only reads, tests, builds, or changes files or git inside the workspace."""


def assess(command: str, root: str | None = None) -> Assessment:
    """Classify a command by its text alone. An absolute path is outside unless under `root`."""
    calls = calls_in(command)
    if risks := risks_in(calls):
        return Assessment(risks, only_reads=False, is_ordinary=False)
    scope = max((scope_of(call, root) for call in calls), default=Scope.READS)
    return Assessment((), only_reads=scope == Scope.READS, is_ordinary=scope <= Scope.WORKSPACE)


def changes_git(command: str) -> bool:
    """Whether the command visibly runs git for anything but reading the workspace's repository."""
    calls = calls_in(command)
    return any(each.program == "git" and scope_of(each, None) > Scope.READS for each in calls)


def leaves_a_process(command: str) -> bool:
    """Whether the command visibly starts a background process, and neither awaits nor ends it."""
    is_left = False
    for call in calls_in(command):
        is_left = call.is_background or (is_left and call.program not in ("wait", "kill", "pkill"))
    return is_left
