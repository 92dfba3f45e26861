"""The whole state of a session, folded from its events."""

from collections.abc import AsyncIterable, Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Protocol, TypeVar

from store.errors import CorruptionError
from store.events.approval import ApprovalEvent
from store.events.bee import BeeSpawned, ToolCalled, ToolReturned, TurnCompleted, TurnStarted
from store.events.event import CLIENT, QUEEN, Event, FeatureEvent, Payload
from store.events.playbook import CHECKOUT, OWN_AGENT, PatchLayer, Role
from store.events.progress import ProgressEvent
from store.events.session import (
    EpochConfig,
    EpochOpened,
    SessionFinished,
    SessionForked,
    SessionStarted,
)
from store.events.swarm import QueenBriefed
from store.events.verdict import VerdictRecorded
from store.projections.approvals import Approvals
from store.projections.board import Board
from store.projections.budget import Budget
from store.projections.checkout import CHECKOUT_EVENTS, Checkpoints
from store.projections.machines import MACHINE_EVENTS, Machines
from store.projections.patches import Patches
from store.projections.pauses import PAUSE_EVENTS, Pauses
from store.projections.progress import Progress
from store.projections.steering import STEERING_EVENTS, Steering
from store.projections.swarm import Swarm
from store.projections.transcript import Transcript

TURN_EVENTS = frozenset((TurnStarted, TurnCompleted, ToolCalled, ToolReturned))
"""The events of every turn, which are most of a session's."""


class FeatureProjection(Protocol):
    """A feature's own state, folded from one family of events."""

    @property
    def events(self) -> type[FeatureEvent]: ...

    def apply(self, event: Event) -> None: ...


P = TypeVar("P", bound=FeatureProjection)


@contextmanager
def reporting_corruption(event: Event) -> Iterator[None]:
    """Turn an error from applying a stored event into a `CorruptionError` that names the event."""
    try:
        yield
    except (LookupError, AttributeError, ValueError) as error:
        raise CorruptionError(event.seq, "does not follow from the events before it") from error


class Session:
    """All the projections of one session. `apply` updates them with the next event.

    The attributes that are declared without a value are set by the first event.
    """

    started: SessionStarted
    epoch: EpochOpened
    terms: EpochConfig
    """The settings of the current epoch."""
    swarm: Swarm
    patches: Patches
    began: datetime

    def __init__(self, id: str) -> None:
        self.id = id
        self.seq = 0
        self.hash = ""
        self.fork: SessionForked | None = None
        self.ancestors: list[str] = []
        """The sessions that this one was forked from, the oldest first."""
        self.client = ""
        """The client of `hive mcp` that started it, if any. The goal is then not the user's."""
        self.finish: SessionFinished | None = None
        self.board = Board()
        self.budget = Budget()
        self.approvals = Approvals()
        self.transcripts: dict[str, Transcript] = {}
        self.steering = Steering(self.transcripts)
        self.messages = self.steering.messages
        self.frame = self.steering.frame
        self.progress = Progress()
        self.checkout = Checkpoints()
        self.pauses = Pauses()
        self.machines = Machines()
        self._folds = {
            MACHINE_EVENTS: self.machines.apply,
            PAUSE_EVENTS: self.pauses.apply,
            STEERING_EVENTS: self.steering.apply,
            (ProgressEvent,): self.progress.apply,
            CHECKOUT_EVENTS: self.checkout.apply,
        }
        self._folds_by_type: dict[type[Payload], list[Callable[[Event], None]]] = {}
        self._feature_events: list[Event] = []
        self._projections: dict[type[FeatureProjection], Any] = {}
        self.answers: dict[tuple[str, str], dict[str, dict[str, float]] | None] = {}
        """The judges' answers by decision point and subject. None for a shadow or missing one."""
        self.outages: set[tuple[str, str]] = set()
        """The decision points and subjects for which an active judge had an outage."""
        self.latest: dict[str, int] = {}
        """The `seq` of each actor's last event."""

    @classmethod
    async def fold(cls, id: str, events: AsyncIterable[Event]) -> "Session":
        """Build a session from its stored events."""
        session = cls(id)
        async for event in events:
            session.apply_checked(event)
        if not session.seq:
            raise CorruptionError(1, "is missing")
        return session

    @property
    def mid_turn(self) -> tuple[str, ...]:
        """The actors that are waiting for a model's reply, or for the result of a call."""
        return tuple(name for name, x in self.transcripts.items() if x.attempt or x.open_calls)

    def projection(self, kind: type[P]) -> P:
        """Return a feature's state. It is built on first use, and kept up to date from then on."""
        if kind not in self._projections:
            created = kind()
            for event in self._feature_events:
                if isinstance(event.data, created.events):
                    with reporting_corruption(event):
                        created.apply(event)
            self._projections[kind] = created
        projection: P = self._projections[kind]
        return projection

    def role_of(self, actor: str) -> Role:
        playbook = self.started.playbook
        return (
            playbook.roles[playbook.queen or ""] if actor == QUEEN else self.swarm.bees[actor].role
        )

    def agents_of(self, actor: str) -> tuple[str, ...]:
        """Return the outside agent that plays an actor, if any. A queen has others in reserve."""
        if actor != QUEEN:
            named = self.swarm.bees[actor].agent
        elif not (named := self.role_of(QUEEN).agent) and not self.terms.models:
            return self.terms.agents
        return (named,) if named and named != OWN_AGENT else ()

    def is_chatting(self, actor: str) -> bool:
        """Whether the actor is the queen of a chat."""
        return actor == QUEEN and self.started.playbook.converses

    def task_of(self, actor: str) -> str:
        """Return a bee's focus, the last message to the queen of a chat, or else the goal."""
        if actor != QUEEN:
            return self.swarm.bees[actor].lead.focus
        told = self.steering.delivered(actor) if self.started.playbook.converses else []
        return told[-1].text if told else self.started.goal

    def starting_point(self) -> dict[str, Any]:
        """Return the `TaskSpec` fields that start a bee on a chat's current files, if in a chat."""
        tree = self.checkout.tree
        if not self.started.playbook.converses:
            return {}
        return {
            "tree": tree,
            "layers": (PatchLayer(patch=CHECKOUT, start=self.started.base, end=tree),),
        }

    def apply_checked(self, event: Event) -> None:
        """Apply an event from a store or a file. Raise `CorruptionError` if it does not fit."""
        if event.seq != self.seq + 1:
            raise CorruptionError(self.seq + 1, "is missing")
        with reporting_corruption(event):
            self.apply(event)

    def apply(self, event: Event) -> None:
        """Update every projection with the next event, which is trusted to fit."""
        self.seq, self.hash = event.seq, event.hash
        self.latest[event.actor] = event.seq
        match data := event.data:
            case _ if type(data) in TURN_EVENTS:
                pass
            case EpochOpened():
                self._open_epoch(event, data)
            case BeeSpawned():
                self.transcripts[data.bee] = Transcript(data.bee, data, event.seq)
                self.transcripts[data.bee].add_user_message(data.brief)
                self.latest[data.bee] = event.seq
            case QueenBriefed():
                self.transcripts[QUEEN] = Transcript(QUEEN, data, event.seq)
            case VerdictRecorded():
                counts = data.mode == "active"
                self.answers[data.point, data.subject] = data.probabilities if counts else None
                if counts and data.outage:
                    self.outages.add((data.point, data.subject))
            case ApprovalEvent():
                self.approvals.apply(event.actor, data, event.seq)
            case FeatureEvent():
                self._feature_events.append(event)
                for projection in self._projections.values():
                    if isinstance(data, projection.events):
                        projection.apply(event)
            case SessionFinished():
                self.finish = data
        if transcript := self.transcripts.get(event.actor):
            transcript.apply(event)
        self.budget.apply(event)
        self.board.apply(event)
        self.swarm.apply(event)
        self.patches.apply(event)
        for fold in self._folds_of(type(data)):
            fold(event)
        if isinstance(data, EpochOpened):
            self.steering.open_epoch(event.seq, data, self.patches.all_criteria())

    def _folds_of(self, kind: type[Payload]) -> list[Callable[[Event], None]]:
        """Return the entries of `_folds` for an event type. This is cached, as most have none."""
        if kind not in self._folds_by_type:
            folds = self._folds.items()
            self._folds_by_type[kind] = [fold for kinds, fold in folds if issubclass(kind, kinds)]
        return self._folds_by_type[kind]

    def _open_epoch(self, event: Event, epoch: EpochOpened) -> None:
        self.epoch, self.terms, self.finish = epoch, epoch.terms, None
        if isinstance(epoch, SessionStarted):
            self.started, self.began = epoch, event.time
            self.client = event.actor if event.actor.startswith(CLIENT) else ""
            self.swarm = Swarm(epoch.playbook, self.board, self.steering)
            self.patches = Patches(epoch, self.board)
            self.latest[QUEEN] = event.seq
        if isinstance(epoch, SessionForked):
            self.fork, self.began = epoch, event.time
            self.ancestors.append(epoch.parent)
        self.approvals.move_to(epoch.terms.checkout)
        if epoch.terms.permissions == "full":
            self.approvals.grant_all(self.seq)
        for transcript in self.transcripts.values():
            transcript.apply(event)
