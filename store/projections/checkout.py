"""The session's checkout."""

from store.events import Event


class Checkpoints:
    def apply(self, event: Event) -> None:
        pass
