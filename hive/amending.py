"""Adds the user's events to a session, whether or not another process is driving it."""

from pathlib import Path

from store.events.event import USER
from store.journal import Decide, Journal
from store.live import Listener, open_scribe
from store.log import Log
from store.projections.session import Session
from store.summaries import save_summary


async def amend(
    log: Log, session: Session, decide: Decide, listener: Listener | None = None
) -> None:
    """`decide` runs under the write lock, so of two users who act at once, one sees the other."""
    async with open_scribe(log, session, listener) as scribe:
        await Journal(scribe, USER).decide(decide)
    await save_summary(log, session)


async def masked(log: Log, session: Session, text: str) -> str:
    """Return the user's words as the session's own driver would record them."""
    from agents.workspace.source import secrets_in_root

    masker = await log.masker()
    masker.learn(secrets_in_root(Path(session.started.root)))
    return masker.mask(text)
