"""Errors that are expected. Each message names the cause and the remedy."""


class HiveError(Exception):
    """The job could not be done."""


class InputError(HiveError):
    """A command, a setting or a file is wrong, and the user can mend it."""


class CorruptionError(HiveError):
    """What is stored is not what was written."""

    def __init__(self, seq: int, problem: str) -> None:
        super().__init__(f"Event {seq} {problem}. Import an export of the session, or prune it.")
        self.seq = seq
        self.problem = problem
