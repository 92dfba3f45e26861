"""Goal mode: which actors the user's condition applies to, and whether it has been met."""

from store.events.event import QUEEN
from store.events.playbook import Playbook, Step
from store.projections.frame import FrameItem
from store.projections.session import Session


def goal_applies_to(session: Session, actor: str) -> bool:
    """Whether the condition applies to an actor: a chat's queen, or a bee of the last steps."""
    playbook = session.started.playbook
    if actor == QUEEN or playbook.converses:
        return session.is_chatting(actor)
    bee = session.swarm.bees[actor]
    return bee.role.probe is None and playbook.step(bee.lead.step) in _last_steps(playbook)


def is_shared(session: Session, actor: str) -> bool:
    """Whether other workers have other parts of the goal. In a race, each has all of it."""
    patches = session.patches
    if not (patch := patches.by_bee.get(actor)) or patches.is_racing(patch):
        return False
    return any(other != actor and goal_applies_to(session, other) for other in patches.by_bee)


def is_met_by(session: Session, actor: str, until: FrameItem) -> bool:
    """Whether an actor's last check found this condition met."""
    checked = session.progress.goals.get(actor)
    return checked is not None and checked.until == until.source and checked.outcome == "met"


def open_goal(session: Session) -> FrameItem | None:
    """Return the condition, or None if there is none or it is met.

    If workers share it, all must have met it. Otherwise one actor is enough.
    """
    if not (until := session.frame.now.until):
        return None
    held = _actors_with_goal(session)
    met = [is_met_by(session, actor, until) for actor in held]
    takes_all = any(is_shared(session, actor) for actor in held)
    return None if (all(met) if takes_all else any(met)) else until


def unmet_goal(session: Session) -> str | None:
    """Return why the condition is not met, for a run with nothing left to do. None if it is."""
    if not (until := open_goal(session)):
        return None
    checks = (session.progress.goals.get(actor) for actor in _actors_with_goal(session))
    reasons = (
        each.reason
        for each in checks
        if each and each.until == until.source and each.outcome != "met"
    )
    return f"The goal was not met. {next(reasons, 'No bee got as far as a check of it.')}"


def _actors_with_goal(session: Session) -> list[str]:
    return [actor for actor in (QUEEN, *session.swarm.bees) if goal_applies_to(session, actor)]


def _last_steps(playbook: Playbook) -> list[Step]:
    """Return the last steps that make patches or, if none does, the last that have bees."""
    with_bees = [step for step in playbook.steps if step.roles]
    patching = [
        step for step in with_bees if any(playbook.roles[name].makes_patches for name in step.roles)
    ]
    steps = patching or with_bees
    return [step for step in steps if not any(step.name in other.needs for other in steps)]
