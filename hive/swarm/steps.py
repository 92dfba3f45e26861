"""Reads from the session where the playbook goes next, and how it has gone."""

from collections.abc import Sequence

from store.events import Lead, SessionFinished, Step, StepStarted
from store.projections.session import Session


def upcoming(session: Session) -> Step | None:
    """Return the step that is to start now that the one before is over, if any is."""
    swarm, steps = session.swarm, session.started.playbook.steps
    if swarm.step + 1 == len(steps) or swarm.dismissal or _shortfall(session):
        return None
    step = steps[swarm.step + 1]
    has_room = len(swarm.bees) < session.terms.max_bees
    return step if has_room and (step.fan_out != "leads" or _handed_on(session)) else None


def given_foci(session: Session) -> tuple[str, ...]:
    """Return the user's own foci, which stand in for the playbook's first plan."""
    done = session.started.playbook.steps[: session.swarm.step + 1]
    return () if any(step.fan_out == "plan" for step in done) else session.started.foci


def leads_for(session: Session, step: Step) -> Sequence[Lead]:
    handed_on = _handed_on(session)
    if step.fan_out == "plan":
        return [Lead(focus=focus) for focus in given_foci(session)]
    if step.fan_out == "leads":
        return handed_on
    findings = dict.fromkeys(finding for lead in handed_on for finding in lead.findings)
    focus = step.focus or session.started.goal
    return [Lead(focus=focus, findings=tuple(findings), given=[lead.given for lead in handed_on])]


def start(session: Session, leads: Sequence[Lead]) -> StepStarted:
    step = session.started.playbook.steps[session.swarm.step + 1]
    room = session.terms.max_bees - len(session.swarm.bees)
    return StepStarted(step=step.name, leads=tuple(leads[:room]))


def results(session: Session) -> str:
    """Return what the bees of the last step concluded."""
    finishes = (bee.finish for bee in session.swarm.step_bees)
    return "\n\n".join(each.result for each in finishes if each and each.status == "done")


def has_something_to_report(session: Session) -> bool:
    bees = session.swarm.bees.values()
    return bool(session.board.shown()) or any(bee.status == "done" for bee in bees)


def ending(session: Session) -> SessionFinished:
    report = session.swarm.report
    if shortfall := _shortfall(session):
        return shortfall
    if report and report.over_budget:
        return SessionFinished(status="stopped", reason=report.missing)
    return SessionFinished(status="done")


def _handed_on(session: Session) -> list[Lead]:
    return [lead for bee in session.swarm.step_bees if bee.finish for lead in bee.finish.leads]


def _shortfall(session: Session) -> SessionFinished | None:
    """Return the ending of a session that ran out of budget, or in which no bee could work."""
    for bee in session.swarm.bees.values():
        if bee.finish and bee.finish.status == "stopped":
            return SessionFinished(status="stopped", reason=bee.finish.result)
    finishes = [bee.finish for bee in session.swarm.step_bees if bee.finish]
    if finishes and all(finish.status == "failed" for finish in finishes):
        reasons = dict.fromkeys(finish.result for finish in finishes)
        return SessionFinished(status="failed", reason=" ".join(list(reasons)[:3]))
    return None
