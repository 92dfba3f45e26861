"""Errors that are expected. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class HiveError(Exception):
    """The job could not be done."""


class InputError(HiveError):
    """A command, a setting or a file is wrong, and the user can mend it."""


class CorruptionError(HiveError):
    """What is stored is not what was written."""

    def __init__(self, seq: int, problem: str) -> None:
        super().__init__(
            f"Event {seq} {problem}. Prune the session, then import it if you have an export."
        )
        self.seq = seq
        self.problem = problem


@contextmanager
def unwrap_exception_group() -> Iterator[None]:
    """Raise the first error of a task group as itself. The others are its consequences."""
    try:
        yield
    except ExceptionGroup as group:
        first: Exception = group
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        raise first from first.__cause__
