"""Whoever follows a run as it goes."""

from collections.abc import Callable

import structlog

from store.events.event import Event
from store.journal.journal import Journal
from store.masking import Masker
from store.projections.session import Session


class RunObserver:
    is_interactive = False
    """Whether a bee's question is worth waiting on, since somebody is there to see it."""

    masker: Masker
    """For what a person types. The driver sets it before `begin`."""

    def begin(self, session: Session) -> None:
        """This process is about to drive the session."""

    def event(self, event: Event) -> None:
        """An event has been committed."""

    def preview(self, actor: str, written: Callable[[], str]) -> None:
        """A model has written more. `written` masks all of it, so call it only to draw."""

    async def attend(self, user: Journal) -> None:
        """Record the answers that a person gives in place, for as long as the run lasts."""

    def warn(self, message: str) -> None:
        structlog.get_logger().warning(message)
