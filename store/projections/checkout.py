"""The changes that a chat's queen made to the user's checkout, and the checkpoints to rewind to."""

from dataclasses import dataclass
from typing import NamedTuple

from store.events.bee import Change, ToolReturned
from store.events.checkout import (
    CallInterrupted,
    CheckoutEvent,
    CheckoutRewound,
    CheckoutSeen,
    RewindFailed,
    RewindProposed,
)
from store.events.event import QUEEN, Event
from store.events.session import SessionForked, SessionStarted
from store.events.steering import QueenEngaged

CHECKOUT_EVENTS = (CheckoutEvent, SessionStarted, SessionForked, QueenEngaged, ToolReturned)


class CheckoutStep(NamedTuple):
    """The git trees around one tool call or rewind. Changes between steps are the user's."""

    before: str
    after: str
    own: frozenset[str] | None = None
    """The files that the step certainly changed itself. None means all that changed."""
    record: str = ""
    """Names the record of what it did to ignored files, if it changed any."""

    def is_own(self, path: str) -> bool:
        return self.own is None or path in self.own

    def whole(self) -> "CheckoutStep":
        """Return the step with every change counted as its own."""
        return self._replace(own=None)


@dataclass(eq=False)
class Checkpoint:
    """The state before the queen's first change in answer to one message."""

    id: str
    engaged_at: int
    """The `seq` of the `queen.engaged` event that began that work."""
    first_step: int
    paths: dict[str, None]
    is_rewound: bool = False


class Rewind(NamedTuple):
    """A rewind that was made, with what is needed to take it back."""

    seq: int
    event: CheckoutRewound
    moved: list[Checkpoint]
    """The checkpoints whose `is_rewound` it toggled."""
    steps: list[CheckoutStep]
    """The steps as they were before it."""


class Fork(NamedTuple):
    """Where a fork began, and the user's files as the queen knew them then."""

    seq: int
    tree: str


class Checkpoints:
    """A chat's checkpoints, steps and rewinds."""

    def __init__(self) -> None:
        self.tree = ""
        """The git tree of the user's files as last seen."""
        self.seen_at = 0
        self.was_cut = False
        """One of the queen's calls was interrupted, and what it changed is not yet known."""
        self.calls: set[str] = set()
        """The ids of the calls whose changes are recorded."""
        self.forked: Fork | None = None
        """Set in a fork, until the queen first changes a file there."""
        self.steps: list[CheckoutStep] = []
        self.by_id: dict[str, Checkpoint] = {}
        self.rewinds: list[Rewind] = []
        self.proposed_at: dict[str, int] = {}
        """When a rewind was last proposed for each actor."""
        self._engaged_at = 0

    @property
    def current(self) -> Checkpoint | None:
        """The checkpoint of the queen's latest job, if that job changed anything."""
        last = self.by_id.get(f"C{len(self.by_id)}")
        return last if last and last.engaged_at == self._engaged_at else None

    @property
    def trees(self) -> set[str]:
        """Every git tree that a rewind may need."""
        return {self.tree, *(tree for step in self.steps for tree in (step.before, step.after))}

    def apply(self, event: Event) -> None:
        match data := event.data:
            case ToolReturned() if event.actor == QUEEN:
                self.was_cut |= data.outcome == "cut"
                if data.change:
                    self._change(data.change)
            case CallInterrupted():
                self.was_cut = False
                self._change(data.change)
            case SessionStarted():
                self.tree = data.base
            case SessionForked():
                self.forked = Fork(event.seq, self.forked.tree if self.forked else self.tree)
            case QueenEngaged():
                self._engaged_at = event.seq
            case CheckoutSeen():
                self.tree, self.seen_at = data.tree, event.seq
            case RewindProposed():
                self.proposed_at[event.actor] = event.seq
            case CheckoutRewound():
                self._rewind(event.seq, data)
            case RewindFailed():
                self._undo_failed(self.rewinds.pop())

    def _change(self, change: Change) -> None:
        self.tree = change.tree
        if not (change.paths or change.ignored):
            return
        self.calls.add(change.call)
        self.forked = None
        if not (checkpoint := self.current):
            checkpoint = Checkpoint(
                f"C{len(self.by_id) + 1}", self._engaged_at, len(self.steps), {}
            )
            self.by_id[checkpoint.id] = checkpoint
        if checkpoint.is_rewound:  # She has resumed work that was interrupted and then rewound.
            checkpoint.is_rewound = False
            for rewind in (each for each in self.rewinds if checkpoint in each.moved):
                rewind.moved.remove(checkpoint)
        checkpoint.paths |= dict.fromkeys([*change.paths, *change.ignored])
        own = None if change.own is None else frozenset(change.own)
        record = change.call if change.ignored else ""
        self.steps.append(CheckoutStep(change.before, change.after or change.tree, own, record))

    def _rewind(self, seq: int, rewound: CheckoutRewound) -> None:
        steps = self.steps.copy()
        if rewound.checkpoint is None:
            moved = self.rewinds[-1].moved.copy()
        else:
            first = self.by_id[rewound.checkpoint].first_step
            moved = [c for c in self.by_id.values() if c.first_step >= first and not c.is_rewound]
            if rewound.everything:
                # A later rewind reverses this one too, and must not bring these changes back.
                self.steps[first:] = map(CheckoutStep.whole, steps[first:])
        _toggle_rewound(moved)
        self.rewinds.append(Rewind(seq, rewound, moved, steps))
        self.steps.append(CheckoutStep(rewound.before, rewound.after, record=rewound.record))

    def _undo_failed(self, rewind: Rewind) -> None:
        """Take back a rewind that failed."""
        _toggle_rewound(rewind.moved)
        # Leave an empty step in its place, because checkpoints refer to steps by index.
        unchanged = CheckoutStep(rewind.event.before, rewind.event.before)
        self.steps[: len(rewind.steps) + 1] = [*rewind.steps, unchanged]


def _toggle_rewound(checkpoints: list[Checkpoint]) -> None:
    for checkpoint in checkpoints:
        checkpoint.is_rewound = not checkpoint.is_rewound
