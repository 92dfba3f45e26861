"""Works out from a session's state whether it can end, and with which status."""

from datetime import datetime

from agents.bee import is_idle
from hive.swarm.steps import remaining, went_well
from store.events.session import SessionFinished
from store.events.steering import QueenReplied
from store.projections.assembly import Assembly, blocks_session
from store.projections.goal import unmet_goal
from store.projections.patches import listed_names
from store.projections.session import Session
from store.projections.status import WAITING_FOR_A_PERSON, waiting_patches
from store.projections.swarm import Bee


def is_quiet(session: Session, now: datetime) -> bool:
    """Whether every bee is idle or waits for an approval."""
    waiting, bees = session.approvals.waiting, session.swarm.bees.values()
    return all(bee.name in waiting or is_idle(session, bee, now) for bee in bees)


def results(session: Session) -> str:
    """Return the results of the bees in the final steps, which no step with bees builds on."""
    steps, playbook = session.swarm.steps, session.started.playbook
    built_on = {name for step in playbook.steps if steps.get(step.name) for name in step.needs}
    finishes = (bee.finish for name in steps if name not in built_on for bee in steps[name])
    return "\n\n".join(each.result for each in finishes if each and each.status == "done")


def has_something_to_report(session: Session) -> bool:
    bees = session.swarm.bees.values()
    return bool(session.board.shown()) or any(bee.status == "done" for bee in bees)


def waiting_for_approval(session: Session) -> SessionFinished:
    """Return the event that stops an unattended session whose approvals are unanswered."""
    waiting = ", ".join(f"{each.bee} ({each.id})" for each in session.approvals.waiting.values())
    return SessionFinished(status="stopped", reason=f"{WAITING_FOR_A_PERSON}{waiting}.")


def chat_ending(session: Session) -> SessionFinished:
    """Return the event that ends a chat, with the status of the queen's last piece of work."""
    match reply := session.steering.reply:
        case _ if session.steering.is_engaged or session.swarm.working:
            return SessionFinished(status="interrupted")
        case QueenReplied(status="failed" | "stuck"):
            return SessionFinished(status="failed", reason=reply.text)
        case QueenReplied(status="stopped"):
            return SessionFinished(status="stopped", reason=reply.text)
    if reason := unmet_goal(session):
        return SessionFinished(status="failed", reason=reason)
    return SessionFinished(status="done")


def ending(session: Session, assembly: Assembly) -> SessionFinished:
    """Return the event that ends a run: as stopped, failed or done."""
    if reason := _reason_to_stop(session):
        return SessionFinished(status="stopped", reason=reason)
    if reason := _failure(session, assembly):
        return SessionFinished(status="failed", reason=reason)
    return SessionFinished(status="done")


def _reason_to_stop(session: Session) -> str | None:
    """Return why the run is unfinished but could be resumed, if it is."""
    swarm = session.swarm
    for bee in swarm.bees.values():
        if bee.finish and bee.status == "stopped":
            return bee.reason
        if session.swarm.missed_by(bee):
            return f"The budget ran out before {bee.name} read your message."
    if held := [each for each in session.patches.by_id.values() if blocks_session(session, each)]:
        waiting = WAITING_FOR_A_PERSON if waiting_patches(session) else "Waiting for a judge: "
        return f"{waiting}{', '.join(each.id for each in held)}."
    if swarm.headcount >= session.terms.max_bees and any(each.roles for each in remaining(session)):
        return "The budget ran out (max_bees)."
    return swarm.report.missing if swarm.report and swarm.report.over_budget else None


def _failure(session: Session, assembly: Assembly) -> str | None:
    """Return why the run failed, if it did."""
    for bees in session.swarm.steps.values():
        if not went_well(bees):
            return _reasons(bees)
    if (report := session.swarm.report) and report.missing:
        return report.missing
    bees = list(session.swarm.bees.values())
    if (
        bees
        and not has_something_to_report(session)
        and all(bee.status in ("failed", "stuck") for bee in bees)
    ):
        return _reasons(bees)
    passed = {patch.lead.step for patch in assembly.patches}
    for patch in session.patches.by_id.values():
        if patch.lead.step and patch.lead.step not in passed:
            return f"No patch of the step {patch.lead.step!r} passed."
    if session.patches.by_id and (left := [step for step in remaining(session) if step.roles]):
        return f"The step {left[0].name!r} could not start from the patches before it."
    if assembly.failing and session.patches.must_all_pass:
        return f"Some tests still fail with the patches: {listed_names(assembly.failing)}."
    return unmet_goal(session)


def _reasons(bees: list[Bee]) -> str:
    return " ".join(list(dict.fromkeys(bee.reason for bee in bees if bee.finish))[:3])
