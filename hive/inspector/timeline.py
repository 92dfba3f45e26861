"""The timeline view: a session's outline, and pages of its events. It loads no projections."""

from hive.inspector.session_view import SessionView
from hive.sessions.results import Json
from hive.text.events import brief
from hive.text.format import one_line
from store.events import types_of
from store.events.bee import (
    BeeFinished,
    BeeSpawned,
    BeeWoken,
    ToolCalled,
    ToolReturned,
    TurnCompleted,
    TurnFailed,
    TurnStarted,
)
from store.events.event import BOARD, QUEEN, USER, Event, Payload, timestamp
from store.events.finding import (
    CorrectionDelivered,
    FindingChecked,
    FindingDelivered,
    FindingEvent,
    FindingProposed,
    FindingRetracted,
    FindingStrengthened,
)
from store.events.patch import TrialRan, TrialStarted
from store.events.session import EpochOpened, InstructionGiven, SessionFinished, SessionForked
from store.log.partial import start_of
from store.log.summaries import status_of
from store.projections.session import reporting_corruption

PAGE_SIZE = 250
MAX_LINE_LENGTH = 160

_EPOCHS = types_of(EpochOpened)
_BEE_LIFECYCLE = [BeeSpawned.type, BeeFinished.type, BeeWoken.type]
_MILESTONES = [FindingProposed.type, FindingRetracted.type]
_BY_CLIENTS = [*_EPOCHS, *_MILESTONES, FindingChecked.type, FindingStrengthened.type]
_DELIVERIES = (FindingDelivered, CorrectionDelivered)


async def outline(view: SessionView) -> Json:
    """Return a session's goal, status, lanes (one for each actor) and milestones."""
    types = [*_EPOCHS, SessionFinished.type, *_BEE_LIFECYCLE]
    found = [each async for each in view.log.events(view.session, types=types)]
    started = start_of(found)
    last = [each.data for each in found if each.data.type not in _BEE_LIFECYCLE][-1]
    finish = last if isinstance(last, SessionFinished) else None
    forks = [each.data for each in found if isinstance(each.data, SessionForked)]
    return {
        "session": view.session,
        "goal": one_line(started.goal or await _first_message(view), 2000),
        "playbook": started.playbook.name,
        "status": status_of(view.log, view.session, finish.status if finish else None),
        "parent": forks[-1].parent if forks else None,
        "forked_at": forks[-1].at if forks else None,
        "events": view.length,
        "page": PAGE_SIZE,
        "lanes": _lanes(found, await view.log.clients(view.session, _BY_CLIENTS)),
        "milestones": await view.log.occurrences(view.session, _MILESTONES),
    }


async def _first_message(view: SessionView) -> str:
    """Return a chat's first message, to show in place of the goal that it lacks."""
    said = view.log.events(view.session, until=PAGE_SIZE, types=[InstructionGiven.type])
    texts = [each.data.text async for each in said if isinstance(each.data, InstructionGiven)]
    return texts[0] if texts else "A chat"


def _lanes(found: list[Event], clients: list[str]) -> list[Json]:
    lanes: dict[str, Json] = {actor: {"actor": actor} for actor in (USER, *clients, QUEEN, BOARD)}
    for event in found:
        with reporting_corruption(event):
            match data := event.data:
                case BeeSpawned():
                    about = {"role": data.part, "focus": one_line(data.lead.focus, MAX_LINE_LENGTH)}
                    lanes[data.bee] = {"actor": data.bee, "from": event.seq, **about}
                case BeeFinished():
                    lanes[event.actor]["until"] = event.seq
                case BeeWoken():
                    lanes[event.actor].pop("until", None)
    return list(lanes.values())


async def page(view: SessionView, number: int) -> Json:
    """Return one page of events. A delivery also names the event and actor that it came from."""
    start = min(max(number, 0) * PAGE_SIZE, view.length)
    some = view.log.events(view.session, after=start, until=start + PAGE_SIZE)
    found = [each async for each in some]
    arrivals = {each.seq: each.cause for each in found if isinstance(each.data, _DELIVERIES)}
    senders = await view.log.actors(view.session, set(filter(None, arrivals.values())))
    marks = [mark(each) | _span(each.data) for each in found]
    for each in marks:
        if (cause := arrivals.get(each["seq"])) in senders:
            each["from"] = {"seq": cause, "actor": senders[cause]}
    return {"marks": marks}


def mark(event: Event) -> Json:
    """Return the short form of an event, for a row of a list or a symbol on a lane."""
    data = event.data
    shown: Json = {
        "seq": event.seq,
        "time": timestamp(event.time),
        "actor": event.actor,
        "type": data.type,
        "text": brief(data, MAX_LINE_LENGTH),
    }
    if isinstance(data, FindingEvent):
        shown["finding"] = data.finding
    if _is_failure(data):
        shown["failed"] = True
    return shown


def _is_failure(data: Payload) -> bool:
    """Whether a turn or call went wrong. One that a fork, a stop or a message cut short did not."""
    if isinstance(data, TurnFailed):
        return data.kind != "interrupted"
    return isinstance(data, ToolReturned) and data.outcome in ("error", "fatal")


def _span(data: Payload) -> Json:
    """Return which bar on its actor's lane an event opens or closes: a turn, call or trial."""
    match data:
        case TurnStarted():
            return {"opens": "turn"}
        case TurnCompleted() | TurnFailed():
            return {"closes": "turn"}
        case ToolCalled():
            return {"opens": f"tool {data.index}", "tool": data.tool}
        case ToolReturned():
            return {"closes": f"tool {data.index}", "tool": data.tool}
        case TrialStarted():
            return {"opens": "trial", "tool": "trial"}
        case TrialRan():
            return {"closes": "trial", "tool": "trial", "failed": not data.passed}
        case EpochOpened() | SessionFinished():
            return {"closes_all": True}
    return {}
