"""Whoever follows a run as it goes."""

import structlog

from store.events import Event
from store.projections.session import Session


class Watcher:
    def begin(self, session: Session) -> None:
        """This process is about to drive the session."""

    def event(self, event: Event) -> None:
        """An event has been committed."""

    def preview(self, actor: str, text: str) -> None:
        """The masked end of what a model has written so far. It is not yet recorded."""

    def warn(self, message: str) -> None:
        structlog.get_logger().warning(message)
