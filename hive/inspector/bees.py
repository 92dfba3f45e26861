"""The view that a running session opens on: what the queen and each bee are doing."""

from collections import defaultdict

from hive.inspector.session_view import SessionView
from hive.sessions.results import Json
from hive.text.events import call_summary
from hive.text.format import one_line
from store.events import types_of
from store.events.bee import ToolCalled, ToolReturned, TurnCompleted, TurnFailed, TurnStarted
from store.events.event import QUEEN, Event
from store.projections.session import Session
from store.projections.status import QUEEN_ACTIVITIES, plain_status
from store.projections.swarm import Bee

MAX_TEXT_LENGTH = 400
MAX_STEPS = 3
RECENT_EVENTS = 24

_WORK = types_of(TurnStarted, TurnCompleted, TurnFailed, ToolCalled, ToolReturned)


async def bees(view: SessionView) -> Json:
    """Return the session's status, each actor's task and last steps, and the waiting calls."""
    session = await view.partial_log.load(view.session)
    is_past = view.end < view.length
    is_halted = bool(session.finish) or not (is_past or view.log.drivers.is_driven(view.session))
    noted = defaultdict(list)
    for each in sorted(session.board.shown(retracted=True), key=lambda it: it.status != "active"):
        noted[each.note.bee].append({"id": each.id, "status": each.status})
    actors = [_queen(session)] if QUEEN in session.transcripts else []
    actors += [_bee(session, each) for each in session.swarm.bees.values()]
    for actor in actors:
        actor["machine"] = session.machines.places.get(actor["name"])
        actor["findings"] = noted[actor["name"]]
        is_working = actor["status"] == "working"
        actor["steps"] = await _steps(view, session, actor["name"]) if is_working else []
        if is_halted and actor["status"] in ("working", "checking"):
            actor["status"] = "interrupted"
    is_killed = is_halted and not session.finish
    return {
        "status": "The work was interrupted." if is_killed else plain_status(session),
        "actors": actors,
        "machines": machines(session),
        "approvals": [each.as_json() for each in session.approvals.waiting.values()],
    }


def machines(session: Session) -> list[Json]:
    """Return the machines that a session has used. A local run has none."""
    return [
        {
            "name": each.name,
            "status": "gone" if each.left else "joined" if each.is_present else "used earlier",
            "slots": each.slots,
            "sandbox": each.sandbox,
            "jobs": dict(each.jobs),
            "bees": session.machines.bees_on(each.name),
            "remarks": list(filter(None, [each.left, each.differs])),
        }
        for each in session.machines.by_name.values()
    ]


def _queen(session: Session) -> Json:
    asked, steering = session.swarm.asked, session.steering
    is_working = bool(asked or steering.is_engaged)
    status = "working" if is_working else "done" if session.finish else "idle"
    task = session.task_of(QUEEN) if session.is_chatting(QUEEN) else ""
    said = steering.reply or session.swarm.report
    return {
        "name": QUEEN,
        "role": "",
        "agent": next(iter(session.agents_of(QUEEN)), None),
        "task": one_line(
            QUEEN_ACTIVITIES[asked.purpose].capitalize() if asked else task, MAX_TEXT_LENGTH
        ),
        "status": "waits for you" if QUEEN in session.approvals.waiting else status,
        "result": one_line(said.text, MAX_TEXT_LENGTH) if said and not is_working else "",
        "patch": None,
    }


def _bee(session: Session, bee: Bee) -> Json:
    patch, status = session.patches.by_bee.get(bee.name), bee.status
    if bee.name in session.approvals.waiting:
        status = "waits for you"
    elif patch and patch.is_in_gate:
        status = "checking"
    return {
        "name": bee.name,
        "role": bee.role.name,
        "agent": bee.agent,
        "task": one_line(bee.lead.focus, MAX_TEXT_LENGTH),
        "status": status,
        "result": one_line(bee.finish.result, MAX_TEXT_LENGTH) if bee.finish else "",
        "patch": {"id": patch.id, "verdict": patch.verdict} if patch and patch.verdict else None,
    }


async def _steps(view: SessionView, session: Session, actor: str) -> list[Json]:
    """Return the last things that an actor did. Those that it is still doing are `open`."""
    seqs = await view.log.last_seqs(view.session, actor, _WORK, until=view.end, count=RECENT_EVENTS)
    is_probe = bool(session.role_of(actor).probe)
    steps: list[Json] = []
    calls: dict[int, Json] = {}
    events = [each async for each in view.log.events(view.session, seqs=seqs)] if seqs else []
    for event in events:
        match data := event.data:
            case TurnStarted():
                for step in steps:
                    step["open"] = False
                if not is_probe and event is events[-1]:
                    steps.append(_step(event, "text", "Thinking", is_open=True))
            case TurnCompleted() if data.text:
                # A probe says what each experiment is for, which tells more than its calls do.
                steps.append(_step(event, "text", data.text, is_open=is_probe))
            case TurnFailed():
                steps.append(_step(event, "failed", data.message))
            case ToolCalled() if not is_probe:
                summary = call_summary(data.tool, data.arguments)
                calls[data.index] = _step(event, "call", summary, is_open=True)
                steps.append(calls[data.index])
            case ToolReturned() if data.index in calls:
                calls[data.index]["open"] = False
    return sorted(steps, key=lambda each: each["open"])[-MAX_STEPS:]


def _step(event: Event, kind: str, text: str, *, is_open: bool = False) -> Json:
    return {"seq": event.seq, "kind": kind, "text": one_line(text, 200), "open": is_open}
