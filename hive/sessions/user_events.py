"""Adds the user's events to a session, whether or not another process is driving it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from store.errors import InputError
from store.events.event import USER
from store.journal.journal import Decide, Journal
from store.journal.live import Listener, open_backend
from store.log.log import Log
from store.log.summaries import save_summary
from store.projections.session import Session


async def amend(
    log: Log, session: Session, decide: Decide, listener: Listener | None = None
) -> None:
    """`decide` runs under the write lock, so of two users who act at once, one sees the other."""
    async with open_backend(log, session, listener) as backend:
        await Journal(backend, USER).decide(decide)
    await save_summary(log, session)


async def masked(log: Log, session: Session, text: str) -> str:
    """Return the user's words as the session's own driver would record them."""
    from agents.workspace.source import secrets_in_root

    masker = await log.masker()
    masker.learn(secrets_in_root(Path(session.started.root)))
    return masker.mask(text)


LONGEST_MESSAGE = 100_000


LONGEST_CONSTRAINT = 2000


MOST_CONSTRAINTS = 100
"""Every request holds them all, and every changing call is held against each."""


@dataclass(frozen=True)
class FrameOptions:
    """What the flags of a run, a resume or a fork add to the frame."""

    constraints: Sequence[str] = ()
    until: str | None = None

    def fields(self) -> dict[str, Any]:
        """Return them as an epoch records them."""
        if len(self.constraints) > MOST_CONSTRAINTS:
            raise InputError(f"A session takes {MOST_CONSTRAINTS} constraints. Join some.")
        return {
            "constraints": [checked_length(each, "constraint") for each in self.constraints],
            "until": "" if self.until is None else checked_length(self.until, "condition"),
        }


def checked_length(text: str, noun: str) -> str:
    if not 0 < len(text := text.strip()) <= LONGEST_CONSTRAINT:
        raise InputError(f"A {noun} has 1 to {LONGEST_CONSTRAINT:,} characters.")
    return text
