"""Finds the event that led to another.

An event's stored cause defaults to its actor's previous event. That misleads for the queen, who
waits for others and meanwhile spawns bees on another branch, so hers are looked up in the log.
"""

from hive.commands import queries
from store.events import types_of
from store.events.bee import (
    BeeFinished,
    MessageEvent,
    NoticeDelivered,
    ToolReturned,
    TurnCompleted,
    TurnFailed,
    TurnStarted,
)
from store.events.dispute import DisputeAnswered
from store.events.event import QUEEN, Event, Payload
from store.events.finding import FindingRelated
from store.events.patch import PatchAnswered, PatchesJoined, PatchJudged, TrialRan, TrialStarted
from store.events.session import EpochOpened, InstructionGiven, SessionFinished
from store.events.steering import QueenEngaged, QueenReplied
from store.events.swarm import BeeRequested, QueenAsked, QueenBriefed, ReportWritten, StepStarted
from store.log.log import Log

_TURNS = (TurnStarted, TurnCompleted, TurnFailed, ToolReturned, MessageEvent, QueenEngaged)
_NEWS = (
    BeeFinished, PatchJudged, PatchAnswered, PatchesJoined, InstructionGiven, EpochOpened,
)  # fmt: skip
"""What the queen waits for between her moves."""


async def cause_of(log: Log, session: str, event: Event) -> Event | None:
    """Return the event that led to `event`, if any did."""
    stored = await queries.event(log, session, event.cause) if event.cause else None
    if event.actor != QUEEN or not stored:
        return stored
    return await _QueensPast(log, session, event).cause(stored) or stored


class _QueensPast:
    """The events before one of the queen's."""

    def __init__(self, log: Log, session: str, event: Event) -> None:
        self._log = log
        self._session = session
        self._event = event

    async def cause(self, stored: Event) -> Event | None:
        match data := self._event.data:
            case QueenAsked(purpose="watch"):
                return await self._latest(BeeFinished)
            case QueenEngaged():
                return await self._unread_message() or await self._latest(BeeFinished, PatchJudged)
            case QueenBriefed():
                return await self._latest(*_NEWS)
            case BeeRequested() if data.lead.settles:
                about = await self._all(FindingRelated, DisputeAnswered)
                sides = set(data.lead.settles)
                return next((each for each in reversed(about) if _sides(each.data) == sides), None)
            case (
                QueenAsked() | StepStarted() | ReportWritten() | SessionFinished() | TrialStarted()
            ):
                own = await self._own(*_TURNS, StepStarted, ReportWritten, QueenReplied, TrialRan)
                is_reply = own and isinstance(own.data, TurnCompleted | TurnFailed)
                if is_reply and isinstance(data, StepStarted | ReportWritten):
                    return own
                found = filter(None, [own, await self._latest(*_NEWS)])
                return max(found, key=lambda each: each.seq, default=None)
        is_aside = stored.actor == QUEEN and stored.branch and not stored.branch[0].isdigit()
        return await self._own(*_TURNS) if is_aside and not self._event.branch else None

    async def _unread_message(self) -> Event | None:
        """Return the last message to her, unless she has been given it."""
        for each in reversed(await self._all(InstructionGiven, NoticeDelivered)):
            match each.data:
                case InstructionGiven(kind="message" | "until", is_for_one_bee=False):
                    return each
                case NoticeDelivered(kind="instruction") if each.actor == QUEEN:
                    break
        return None

    async def _all(self, *kinds: type[Payload]) -> list[Event]:
        until, types = self._event.seq - 1, types_of(*kinds)
        return [each async for each in self._log.events(self._session, until=until, types=types)]

    async def _latest(self, *kinds: type[Payload]) -> Event | None:
        return next(reversed(await self._all(*kinds)), None)

    async def _own(self, *kinds: type[Payload]) -> Event | None:
        until, types = self._event.seq - 1, types_of(*kinds)
        seqs = await self._log.last_seqs(self._session, QUEEN, types, until=until, count=1)
        return await queries.event(self._log, self._session, seqs[0]) if seqs else None


def _sides(data: Payload) -> set[str]:
    if isinstance(data, FindingRelated):
        return {data.finding, data.other}
    return set(data.between) if isinstance(data, DisputeAnswered) else set()
