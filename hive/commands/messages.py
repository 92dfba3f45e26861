"""`hive say` and `hive frame`: messages to a session, orders to a bee, and the task frame."""

from typing import Literal

from hive.sessions.results import Json
from hive.sessions.user_events import (
    MAX_CONSTRAINTS,
    MAX_MESSAGE_LENGTH,
    checked_length,
    masked,
    record_user_events,
)
from store.errors import InputError
from store.events.event import QUEEN, Payload
from store.events.session import InstructionGiven
from store.events.steering import StopOrdered
from store.log.log import Log
from store.projections.session import Session

Kind = Literal["message", "report", "stop", "constraint", "lift", "until"]


async def frame(log: Log, prefix: str | None) -> Json:
    """Return a session's current task frame."""
    session = await log.load(await log.resolve(prefix))
    return {"session": session.id, **session.frame.now.as_json()}


async def say(log: Log, text: str, prefix: str | None, to: str | None, kind: Kind) -> Json:
    """Record a message, an order or a change to the frame in a running session."""
    session = await log.load(await _running(log, prefix))
    text = await masked(log, session, text)
    said: list[Payload] = []

    def decide(_: object) -> list[Payload]:
        if session.finish:
            raise _not_running(session.id)
        said[:] = [event_for(session, text, to, kind)]
        return said

    await record_user_events(log, session, decide)
    return {"session": session.id, "seq": session.seq, "kind": kind, **said[0].model_dump()}


def event_for(session: Session, text: str, to: str | None, kind: Kind) -> Payload:
    """Check the user's input against the session, and return its event. `text` is masked."""
    text, is_chat = text.replace("\r\n", "\n").strip(), session.started.playbook.converses
    if not session.started.playbook.needs_model:
        raise InputError(f"Session {session.id} has only probes, which read no messages.")
    if kind in ("constraint", "lift", "until"):
        if to is not None:
            raise InputError("The frame applies to every bee. Leave --to out.")
        return _frame_change(session, text, kind, QUEEN if is_chat else None)
    to = _recipient(session, to) if to is not None else QUEEN if is_chat else None
    if kind == "message":
        if not 0 < len(text) <= MAX_MESSAGE_LENGTH:
            raise InputError(f"A message has 1 to {MAX_MESSAGE_LENGTH:,} characters.")
        return InstructionGiven(text=text, to=to)
    if to is None or (to == QUEEN and not is_chat):
        raise InputError(f"Name the bee that is to {kind}, as in --to bee-1.")
    if not (session.steering.is_engaged if to == QUEEN else not session.swarm.bees[to].finish):
        raise InputError(f"{to} is not at work.")
    if kind == "stop":
        return StopOrdered(to=to)
    return InstructionGiven(text=text[:MAX_MESSAGE_LENGTH] or "Report now.", to=to, kind="report")


def _frame_change(
    session: Session, text: str, kind: Literal["constraint", "lift", "until"], to: str | None
) -> Payload:
    held = [each.text for each in session.frame.now.constraints]
    if kind == "lift":
        by_name = {str(number): each for number, each in enumerate(held, 1)}
        by_name |= {each.casefold(): each for each in held}
        if text.casefold() not in by_name:
            raise InputError("There is no such constraint. Give its number in `hive frame`.")
        return InstructionGiven(text=by_name[text.casefold()], kind=kind)
    if kind == "until":
        return InstructionGiven(text=text and checked_length(text, "condition"), to=to, kind=kind)
    if len(held) >= MAX_CONSTRAINTS:
        raise InputError(f"A session has at most {MAX_CONSTRAINTS} constraints. Lift one first.")
    return InstructionGiven(text=checked_length(text, "constraint"), kind=kind)


def _recipient(session: Session, name: str) -> str:
    """Return the actor that `--to` names. Raise `InputError` if it cannot receive messages."""
    name, bees = name.strip().lower(), session.swarm.bees
    known = [*[QUEEN] * bool(session.started.playbook.queen), *bees]
    if name not in known:
        listed = ", ".join(known[:20]) or "nobody yet"
        raise InputError(f"Session {session.id} has no {name!r}. It has: {listed}.")
    if name in bees and bees[name].role.probe:
        raise InputError(f"{name} is a probe, which reads no messages.")
    if name in bees and (bees[name].status not in ("working", "done")):
        raise InputError(f"{name} is {bees[name].status}, and reads no more messages.")
    if name in bees and name in session.steering.stopped:
        raise InputError(f"You have stopped {name}, and it reads no more messages.")
    return name


async def _running(log: Log, prefix: str | None) -> str:
    """Return the named session or, with no name, the only running one. It must be running."""
    named = [await log.resolve(prefix)]
    running = [
        each for each in (named if prefix else await log.lengths()) if log.drivers.is_driven(each)
    ]
    if len(running) > 1:
        raise InputError(f"{', '.join(running)} are running. Name one with --session.")
    if not running:
        raise _not_running(named[0])
    return running[0]


def _not_running(session: str) -> InputError:
    return InputError(f"Session {session} is not running. Start it with `hive resume {session}`.")
