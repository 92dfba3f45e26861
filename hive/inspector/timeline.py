"""A session's outline and its events by the page. Nothing here folds the session."""

from hive.inspector.session_view import SessionView
from hive.sessions.results import Json
from hive.text.events import summary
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
    FindingDelivered,
    FindingEvent,
    FindingProposed,
    FindingRetracted,
)
from store.events.patch import TrialRan, TrialStarted
from store.events.session import EpochOpened, InstructionGiven, SessionFinished, SessionForked
from store.log.partial import opening
from store.log.summaries import status_of
from store.projections.session import following

PAGE = 250
WIDTH = 160

_EPOCHS = types_of(EpochOpened)
_LIVES = [BeeSpawned.type, BeeFinished.type, BeeWoken.type]
_MILESTONES = [FindingProposed.type, FindingRetracted.type]
_ARRIVALS = (FindingDelivered, CorrectionDelivered)


async def outline(view: SessionView) -> Json:
    types = [*_EPOCHS, SessionFinished.type, *_LIVES]
    found = [each async for each in view.log.events(view.session, types=types)]
    started = opening(found)
    last = [each.data for each in found if each.data.type not in _LIVES][-1]
    finish = last if isinstance(last, SessionFinished) else None
    forks = [each.data for each in found if isinstance(each.data, SessionForked)]
    return {
        "session": view.session,
        "goal": one_line(started.goal or await _first_message(view), 2000),
        "playbook": started.playbook.name,
        "status": status_of(view.log, view.session, finish.status if finish else None),
        "reason": one_line(finish.reason, WIDTH) if finish else "",
        "parent": forks[-1].parent if forks else None,
        "forked_at": forks[-1].at if forks else None,
        "events": view.length,
        "page": PAGE,
        "lanes": _lanes(found),
        "milestones": await view.log.occurrences(view.session, _MILESTONES),
    }


async def _first_message(view: SessionView) -> str:
    """A chat starts with no goal."""
    said = view.log.events(view.session, until=PAGE, types=[InstructionGiven.type])
    texts = [each.data.text async for each in said if isinstance(each.data, InstructionGiven)]
    return texts[0] if texts else "A chat"


def _lanes(found: list[Event]) -> list[Json]:
    lanes: dict[str, Json] = {actor: {"actor": actor} for actor in (USER, QUEEN, BOARD)}
    for event in found:
        with following(event):
            match data := event.data:
                case BeeSpawned():
                    about = {"role": data.role, "focus": one_line(data.lead.focus, WIDTH)}
                    lanes[data.bee] = {"actor": data.bee, "from": event.seq, **about}
                case BeeFinished():
                    lanes[event.actor]["until"] = event.seq
                case BeeWoken():
                    lanes[event.actor].pop("until", None)
    return list(lanes.values())


async def page(view: SessionView, number: int) -> Json:
    start = min(max(number, 0) * PAGE, view.length)
    some = view.log.events(view.session, after=start, until=start + PAGE)
    found = [each async for each in some]
    arrivals = {each.seq: each.cause for each in found if isinstance(each.data, _ARRIVALS)}
    senders = await view.log.actors(view.session, set(filter(None, arrivals.values())))
    marks = [mark(each) | _span(each.data) for each in found]
    for each in marks:
        if (cause := arrivals.get(each["seq"])) in senders:
            each["from"] = {"seq": cause, "actor": senders[cause]}
    return {"marks": marks}


def mark(event: Event) -> Json:
    """An event as one line of a list, and one sign on a lane."""
    data = event.data
    shown: Json = {
        "seq": event.seq,
        "time": timestamp(event.time),
        "actor": event.actor,
        "type": data.type,
        "text": one_line(summary(data), WIDTH),
    }
    if isinstance(data, FindingEvent):
        shown["finding"] = data.finding
    if isinstance(data, ToolReturned) and data.outcome != "ok":
        shown["failed"] = True
    return shown


def _span(data: Payload) -> Json:
    """Name the stretch of its actor's lane that an event opens or closes."""
    match data:
        case TurnStarted():
            return {"opens": "turn"}
        case TurnCompleted() | TurnFailed():
            return {"closes": "turn", "failed": isinstance(data, TurnFailed)}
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
