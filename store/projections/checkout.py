"""What the queen of a chat has changed in the user's checkout, and where a rewind can go."""

from dataclasses import dataclass
from typing import NamedTuple

from store.events.bee import Change, ToolReturned
from store.events.checkout import (
    CallCutShort,
    CheckoutEvent,
    CheckoutRewound,
    CheckoutSeen,
    RewindFailed,
    RewindProposed,
)
from store.events.event import QUEEN, Event
from store.events.session import SessionStarted
from store.events.steering import QueenEngaged

CHECKOUT_EVENTS = (CheckoutEvent, SessionStarted, QueenEngaged, ToolReturned)


class Step(NamedTuple):
    """The trees on both sides of one call or one rewind. Between steps, changes are the user's."""

    before: str
    after: str
    own: frozenset[str] | None = None
    """Unless all that changed is the step's doing, the files of which that is sure."""

    def is_own(self, path: str) -> bool:
        return self.own is None or path in self.own

    def whole(self) -> "Step":
        return Step(self.before, self.after)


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
    steps: list[Step]
    """The steps as they were before it."""


class Checkpoints:
    def __init__(self) -> None:
        self.tree = ""
        """The user's files as last seen."""
        self.seen_at = 0
        self.was_cut = False
        """A call of the queen's was broken off, and what it had changed is not yet known."""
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
        return {self.tree, *(tree for step in self.steps for tree in (step.before, step.after))}

    def apply(self, event: Event) -> None:
        match data := event.data:
            case ToolReturned() if event.actor == QUEEN:
                self.was_cut |= data.outcome == "cut"
                if data.change:
                    self._change(data.change)
            case CallCutShort():
                self.was_cut = False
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
            case RewindFailed():
                self._forget(self.rewinds.pop())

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
        own = None if change.own is None else frozenset(change.own)
        self.steps.append(Step(change.before, change.after or change.tree, own))

    def _rewind(self, seq: int, rewound: CheckoutRewound) -> None:
        steps = self.steps.copy()
        if rewound.checkpoint is None:
            moved = self.rewinds[-1].moved
        else:
            first = self.by_id[rewound.checkpoint].first_step
            moved = [c for c in self.by_id.values() if c.first_step >= first and not c.is_rewound]
            if rewound.everything:
                # A later rewind reverses this one too, and must not bring these changes back.
                self.steps[first:] = map(Step.whole, steps[first:])
        _turn_over(moved)
        self.rewinds.append(Rewind(seq, rewound, moved, steps))
        self.steps.append(Step(rewound.before, rewound.after))

    def _forget(self, rewind: Rewind) -> None:
        _turn_over(rewind.moved)
        # Its place stays, with nothing in it, since a checkpoint counts the steps before it.
        unchanged = Step(rewind.event.before, rewind.event.before)
        self.steps[: len(rewind.steps) + 1] = [*rewind.steps, unchanged]


def _turn_over(checkpoints: list[Checkpoint]) -> None:
    for checkpoint in checkpoints:
        checkpoint.is_rewound = not checkpoint.is_rewound
