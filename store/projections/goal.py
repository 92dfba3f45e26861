"""Goal mode: whom the user's condition holds, and whether it has been met."""

from store.events.event import QUEEN
from store.events.playbook import Playbook, Step
from store.projections.frame import Said
from store.projections.session import Session


def is_held(session: Session, actor: str) -> bool:
    """Whether a condition is about this actor's work: in a chat the queen's, else the last."""
    playbook = session.started.playbook
    if actor == QUEEN or playbook.converses:
        return session.is_chatting(actor)
    bee = session.swarm.bees[actor]
    return bee.role.probe is None and playbook.step(bee.lead.step) in _last_steps(playbook)


def is_shared(session: Session, actor: str) -> bool:
    """Whether other workers have other parts of the goal. Racers each have all of it."""
    patches = session.patches
    if not (patch := patches.by_bee.get(actor)) or patches.is_racing(patch):
        return False
    return any(other != actor and is_held(session, other) for other in patches.by_bee)


def is_met_by(session: Session, actor: str, until: Said) -> bool:
    checked = session.progress.goals.get(actor)
    return checked is not None and checked.until == until.source and checked.outcome == "met"


def open_goal(session: Session) -> Said | None:
    """Return the condition, unless it is met: by all who share it, or else by anyone."""
    if not (until := session.frame.now.until):
        return None
    held = _held(session)
    met = [is_met_by(session, actor, until) for actor in held]
    takes_all = any(is_shared(session, actor) for actor in held)
    return None if (all(met) if takes_all else any(met)) else until


def unmet_goal(session: Session) -> str | None:
    """Return why the condition does not hold, for a run that has nothing more to do."""
    if not (until := open_goal(session)):
        return None
    checks = (session.progress.goals.get(actor) for actor in _held(session))
    reasons = (
        each.reason
        for each in checks
        if each and each.until == until.source and each.outcome != "met"
    )
    return f"The goal was not met. {next(reasons, 'No bee got as far as a check of it.')}"


def _held(session: Session) -> list[str]:
    return [actor for actor in (QUEEN, *session.swarm.bees) if is_held(session, actor)]


def _last_steps(playbook: Playbook) -> list[Step]:
    """Return the last steps that make patches, or with none of those, that have bees at all."""
    manned = [step for step in playbook.steps if step.roles]
    patching = [
        step for step in manned if any(playbook.roles[name].makes_patches for name in step.roles)
    ]
    steps = patching or manned
    return [step for step in steps if not any(step.name in other.needs for other in steps)]
