"""Describes a session's progress to the user in a sentence or two."""

from collections import Counter

from store.events.event import QUEEN
from store.projections.assembly import blocks_session
from store.projections.goal import open_goal
from store.projections.patches import Patch
from store.projections.session import Session

QUEEN_ACTIVITIES = {
    "plan": "planning the work",
    "watch": "seeing whether the question is answered",
    "report": "writing the report",
}
ENDINGS = {
    "done": "The work is done.",
    "failed": "The work has failed.",
    "stopped": "The work has stopped, and can be resumed.",
    "interrupted": "The work was interrupted, and can be resumed.",
}
WAITING_FOR_A_PERSON = "Waiting for a person: "
"""How the reason begins when a session stops for the user's answers."""


def ending(session: Session) -> str:
    """Return why a session stopped or failed, as Markdown. It is empty if neither happened."""
    if not (finish := session.finish) or not finish.reason:
        return ""
    return f"**{finish.status.capitalize()}.** {current_reason(session)}"


def current_reason(session: Session) -> str:
    """Return why a session ended. What the user has answered since then no longer waits."""
    reason = session.finish.reason if session.finish else ""
    if not reason.startswith(WAITING_FOR_A_PERSON):
        return reason
    waiting = [f"{each.bee} ({each.id})" for each in session.approvals.waiting.values()]
    if waiting := waiting or [each.id for each in waiting_patches(session)]:
        return f"{WAITING_FOR_A_PERSON}{', '.join(waiting)}."
    return f"You have answered. `hive resume {session.id}` goes on."


def waiting_patches(session: Session) -> list[Patch]:
    """Return the patches that wait for the user's answer, except those that have lost a race."""
    patches = (each for each in session.patches.by_id.values() if each.phase == "awaiting_human")
    return [each for each in patches if blocks_session(session, each)]


def plain_status(session: Session) -> str:
    """Return the session's status. It may be a model's words, so show it as plain text."""
    return narration(session) or status_from_events(session)


def narration(session: Session) -> str | None:
    """Return the status that was written after `board.read`, or None if it is out of date.

    It is out of date when an approval is waiting, when a finding behind it is no longer active, and
    when the work that it describes has ended.
    """
    written = session.progress.narration
    if not written or session.approvals.waiting or not is_at_work(session):
        return None
    findings = map(session.board.findings.__getitem__, written.source.data.findings)
    is_of_this_job = written.source.seq > session.steering.engaged_at
    is_sound = all(each.status == "active" for each in findings)
    return written.text if is_of_this_job and is_sound else None


def is_at_work(session: Session) -> bool:
    """Whether the session is neither finished nor a chat that is waiting for its user."""
    is_idle_chat = session.started.playbook.converses and not (
        session.steering.is_engaged or session.swarm.working
    )
    return session.finish is None and not is_idle_chat


def status_from_events(session: Session) -> str:
    """Return a status that is derived from the events alone, with no model."""
    sentences = [_activity(session), _findings(session), _patches(session), _goal(session)]
    return " ".join(filter(None, sentences))


def _activity(session: Session) -> str:
    swarm = session.swarm
    if session.finish:
        return f"{ENDINGS[session.finish.status]} {current_reason(session)}".strip()
    if waiting := session.approvals.waiting:
        return f"Waiting for your answer to {', '.join(each.id for each in waiting.values())}."
    if swarm.asked:
        return f"The queen is {QUEEN_ACTIVITIES[swarm.asked.purpose]}."
    if working := swarm.working:
        is_changing = any(bee.role.makes_patches for bee in working)
        doing = "working on a change" if is_changing else "looking into it"
        return f"{_counted(len(working), 'bee is', 'bees are')} {doing}."
    if session.patches.under_way or session.patches.in_gate:
        return "The patches are being checked."
    if not session.started.playbook.converses:
        return "The next step is about to start."
    if not session.steering.is_engaged:
        return "The queen is waiting for you."
    calls = session.transcripts[QUEEN].open_calls if QUEEN in session.transcripts else []
    return f"The queen is using {calls[0].call.tool}." if calls else "The queen is thinking."


def _findings(session: Session) -> str:
    counts = Counter[str](each.status for each in session.board.shown(retracted=True))
    words = {"disputed": "in dispute", "doubted": "in doubt", "retracted": "taken back"}
    others = [f"{counts[status]} {word}" for status, word in words.items() if counts[status]]
    standing = _counted(counts["active"], "finding stands", "findings stand")
    return f"{', '.join([standing, *others])}." if counts else ""


def _patches(session: Session) -> str:
    counts = Counter[str | None](each.verdict for each in session.patches.by_id.values())
    words = {"pass": "passed", "fail": "failed", "needs_human": "been left for you to judge"}
    return " ".join(
        f"{_counted(counts[verdict], 'patch has', 'patches have')} {word}."
        for verdict, word in words.items()
        if counts[verdict]
    )


def _goal(session: Session) -> str:
    if session.finish or not session.frame.now.until:
        return ""
    return "The goal is not met yet." if open_goal(session) else "The goal is met."


def _counted(count: int, one: str, several: str) -> str:
    return f"{count or 'No'} {several if count > 1 else one}"
