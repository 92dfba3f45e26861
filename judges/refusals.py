"""Stops asking a service that refuses the key or the bill."""

from collections.abc import Callable

REFUSALS_BEFORE_PAUSE = 2
PAUSE_SECONDS = 60.0


class Refusals:
    def __init__(self, judge: str, warn: Callable[[str], None]) -> None:
        self._judge = judge
        self._warn = warn
        self._count = 0
        self._next_try = 0.0
        self._told = False

    def may_ask(self, now: float) -> bool:
        """During a pause, true for one caller a minute."""
        if self._count < REFUSALS_BEFORE_PAUSE:
            return True
        if now < self._next_try:
            return False
        self._next_try = now + PAUSE_SECONDS
        return True

    def refused(self, now: float, reason: str) -> None:
        self._count += 1
        self._next_try = now + PAUSE_SECONDS
        if self._count >= REFUSALS_BEFORE_PAUSE and not self._told:
            self._told = True
            self._warn(
                f"The judge {self._judge} refuses the key or the bill ({reason}). Check both;"
                " hive goes on without it and tries again each minute."
            )

    def accepted(self) -> None:
        self._count = 0
