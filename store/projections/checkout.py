"""What the queen of a chat has changed in the user's checkout, and where a rewind can go."""

from dataclasses import dataclass
from typing import NamedTuple

from store.events import QUEEN, Change, Event, SessionStarted, ToolReturned
from store.events.checkout import CheckoutEvent, CheckoutRewound, CheckoutSeen, RewindProposed
from store.events.steering import QueenEngaged

CHECKOUT_EVENTS = (CheckoutEvent, SessionStarted, QueenEngaged, ToolReturned)


class Step(NamedTuple):
    """The trees on both sides of one call or one rewind. Between steps, changes are the user's."""

    before: str
    after: str


@dataclass(eq=False)
class Checkpoint:
    """The moment before the queen's first change in answer to one message."""

    id: str
    engaged_at: int
    first_step: int
    paths: dict[str, None]
    is_rewound: bool = False


class Rewind(NamedTuple):
    seq: int
    event: CheckoutRewound
    moved: list[Checkpoint]
    """The checkpoints whose `is_rewound` it turned over."""


class Checkpoints:
    def __init__(self) -> None:
        self.tree = ""
        """The user's files as last seen."""
        self.seen_at = 0
        self.steps: list[Step] = []
        self.by_id: dict[str, Checkpoint] = {}
        self.rewinds: list[Rewind] = []
        self.proposed_at: dict[str, int] = {}
        """When a rewind was last proposed for each actor."""
        self._engaged_at = 0

    @property
    def current(self) -> Checkpoint | None:
        """The checkpoint of the queen's latest piece of work, if that changed anything."""
        last = self.by_id.get(f"C{len(self.by_id)}")
        return last if last and last.engaged_at == self._engaged_at else None

    @property
    def trees(self) -> set[str]:
        return {tree for step in (*self.steps, (self.tree,)) for tree in step if tree}

    def apply(self, event: Event) -> None:
        match data := event.data:
            case ToolReturned():
                if data.change and event.actor == QUEEN:
                    self._change(data.change)
            case SessionStarted():
                self.tree = data.base
            case QueenEngaged():
                self._engaged_at = event.seq
            case CheckoutSeen():
                self.tree, self.seen_at = data.tree, event.seq
            case RewindProposed():
                self.proposed_at[event.actor] = event.seq
            case CheckoutRewound():
                self._rewind(event.seq, data)

    def _change(self, change: Change) -> None:
        self.tree = change.tree
        if not change.paths:
            return
        if not (checkpoint := self.current):
            checkpoint = Checkpoint(
                f"C{len(self.by_id) + 1}", self._engaged_at, len(self.steps), {}
            )
            self.by_id[checkpoint.id] = checkpoint
        checkpoint.paths |= dict.fromkeys(change.paths)
        self.steps.append(Step(change.before, change.tree))

    def _rewind(self, seq: int, rewound: CheckoutRewound) -> None:
        if rewound.checkpoint is None:
            moved = self.rewinds[-1].moved
        else:
            first = self.by_id[rewound.checkpoint].first_step
            moved = [c for c in self.by_id.values() if c.first_step >= first and not c.is_rewound]
        for checkpoint in moved:
            checkpoint.is_rewound = not checkpoint.is_rewound
        self.rewinds.append(Rewind(seq, rewound, moved))
        self.steps.append(Step(rewound.before, rewound.after))
