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
from hive.swarm.steps import remaining
from judges.cascade import NONE
from judges.points.goal_met import GoalMet
from store.errors import InputError
from store.events.event import QUEEN, Payload
from store.events.playbook import Playbook, Step, TaskSpec
from store.events.session import EpochConfig, InstructionGiven
from store.events.steering import StopOrdered
from store.events.swarm import BeeRequested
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
    return {
        "session": session.id,
        "seq": session.seq,
        "kind": kind,
        **said[0].model_dump(exclude={"wakes"}),
    }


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


def fork_instruction(session: Session, text: str, terms: EpochConfig) -> list[Payload]:
    """Return the events that give a fork its instruction, and see to it that a bee acts on it.

    If no bee is left to read it, those of the last steps go back to work, or else a new one starts.
    """
    playbook, swarm = session.started.playbook, session.swarm
    if playbook.converses:
        return [InstructionGiven(text=text, to=QUEEN)]
    if not (thinking := [step for step in playbook.steps if _thinks(playbook, step)]):
        raise InputError(f"The {playbook.name} playbook has only probes, which read no messages.")
    if _has_reader(session, thinking):
        return [InstructionGiven(text=text, wakes=())]
    begun = [step for step in thinking if swarm.steps.get(step.name)]
    last = [step for step in begun if not any(step.name in other.needs for other in begun)]
    bees = [bee for step in last for bee in swarm.steps[step.name]]
    if done := tuple(bee.name for bee in bees if swarm.can_read_again(bee)):
        return [InstructionGiven(text=text, wakes=done)]
    if swarm.headcount >= terms.max_bees:
        raise InputError("No bee is left to take the instruction. Raise max_bees, or fork earlier.")
    like = bees[0].lead if bees else TaskSpec(focus="", role=thinking[0].roles[0])
    lead = like.model_copy(update={"focus": text})
    return [InstructionGiven(text=text, wakes=()), BeeRequested(lead=lead)]


def _thinks(playbook: Playbook, step: Step) -> bool:
    return any(playbook.roles[role].probe is None for role in step.roles)


def _has_reader(session: Session, thinking: list[Step]) -> bool:
    """Whether a bee of these steps has work ahead of it in a fork, and so will read a message."""
    swarm, names = session.swarm, {step.name for step in thinking}
    if swarm.dismissal:
        return False
    at_work = (
        bee
        for bee in swarm.bees.values()
        if (not bee.finish or swarm.was_cut_short(bee)) and bee.name not in session.steering.stopped
    )
    requested = (lead for request in swarm.spawn_requests for lead in request.leads)
    ahead = {lead.step for lead in (*(bee.lead for bee in at_work), *requested)}
    is_wound_up = swarm.report or (swarm.asked and swarm.asked.purpose == "report")
    to_start = set() if is_wound_up else {step.name for step in remaining(session)}
    return not names.isdisjoint(ahead | to_start)


def _frame_change(
    session: Session, text: str, kind: Literal["constraint", "lift", "until"], to: str | None
) -> Payload:
    held = [each.text for each in session.frame.now.constraints]
    if kind == "lift":
        by_name = {str(number): each for number, each in enumerate(held, 1)}
        by_name |= {each.casefold(): each for each in held}
        if text.casefold() not in by_name:
            raise InputError(
                f"There is no such constraint. Give its number in `hive frame {session.id}`."
            )
        return InstructionGiven(text=by_name[text.casefold()], kind=kind)
    if kind == "until":
        if text and not session.terms.models and session.terms.judges[GoalMet.name] == NONE:
            raise InputError(
                f"Nothing in session {session.id} could confirm --until, as it has no model and no "
                f"agent checks its own work. Stop it, and use `hive resume {session.id}` with "
                "--model and --until."
            )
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
