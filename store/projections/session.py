"""Everything that is known about a session, as one fold over its events."""

from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager
from datetime import datetime

from store.errors import CorruptionError
from store.events import (
    QUEEN,
    ApprovalEvent,
    BeeSpawned,
    EpochOpened,
    Event,
    QueenBriefed,
    SessionFinished,
    SessionForked,
    SessionStarted,
    Terms,
    VerdictRecorded,
)
from store.projections.approvals import Approvals
from store.projections.board import Board
from store.projections.budget import Budget
from store.projections.patches import Patches
from store.projections.swarm import Swarm
from store.projections.transcript import Transcript


@contextmanager
def following(event: Event) -> Iterator[None]:
    """Name the stored event that a fold cannot take."""
    try:
        yield
    except (LookupError, AttributeError, ValueError) as error:
        raise CorruptionError(event.seq, "does not follow from the events before it") from error


class Session:
    """The attributes without a value here are set by the first event."""

    started: SessionStarted
    epoch: EpochOpened
    swarm: Swarm
    patches: Patches
    began: datetime

    def __init__(self, id: str) -> None:
        self.id = id
        self.seq = 0
        self.hash = ""
        self.fork: SessionForked | None = None
        self.ancestors: list[str] = []
        self.finish: SessionFinished | None = None
        self.board = Board()
        self.budget = Budget()
        self.approvals = Approvals()
        self.transcripts: dict[str, Transcript] = {}
        self.answers: dict[tuple[str, str], dict[str, dict[str, float]] | None] = {}
        """The answers that count, by decision point and subject. None is no answer."""
        self.outages: set[tuple[str, str]] = set()
        self.latest: dict[str, int] = {}
        """Each actor's last event."""

    @classmethod
    async def fold(cls, id: str, events: AsyncIterable[Event]) -> "Session":
        session = cls(id)
        async for event in events:
            session.take(event)
        if not session.seq:
            raise CorruptionError(1, "is missing")
        return session

    @property
    def terms(self) -> Terms:
        return self.epoch.terms

    def take(self, event: Event) -> None:
        """Apply an event from a file or a store, which may not fit the events before it."""
        if event.seq != self.seq + 1:
            raise CorruptionError(self.seq + 1, "is missing")
        with following(event):
            self.apply(event)

    def apply(self, event: Event) -> None:
        self.seq, self.hash = event.seq, event.hash
        self.latest[event.actor] = event.seq
        match data := event.data:
            case EpochOpened():
                self._open_epoch(event, data)
            case BeeSpawned():
                self.transcripts[data.bee] = Transcript(data.bee, data)
                self.transcripts[data.bee].tell(data.brief)
                self.latest[data.bee] = event.seq
            case QueenBriefed():
                self.transcripts[QUEEN] = Transcript(QUEEN, data)
            case VerdictRecorded():
                counts = data.mode == "active"
                self.answers[data.point, data.subject] = data.probabilities if counts else None
                if counts and data.outage:
                    self.outages.add((data.point, data.subject))
            case ApprovalEvent():
                self.approvals.apply(event.actor, data)
            case SessionFinished():
                self.finish = data
        if transcript := self.transcripts.get(event.actor):
            transcript.apply(event)
        self.budget.apply(event)
        self.board.apply(event)
        self.swarm.apply(event)
        self.patches.apply(event)

    def _open_epoch(self, event: Event, epoch: EpochOpened) -> None:
        self.epoch, self.finish = epoch, None
        if isinstance(epoch, SessionStarted):
            self.started, self.began = epoch, event.time
            self.swarm = Swarm(epoch.playbook, self.board)
            self.patches = Patches(epoch, self.board)
            self.latest[QUEEN] = event.seq
        if isinstance(epoch, SessionForked):
            self.fork, self.began = epoch, event.time
            self.ancestors.append(epoch.parent)
        if epoch.terms.permissions == "full":
            self.approvals.grant_all()
        for transcript in self.transcripts.values():
            transcript.apply(event)
