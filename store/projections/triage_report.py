"""Renders the report of a triage from the causes that stand now, ready to paste elsewhere."""

from collections.abc import Iterator

from store.events.event import USER, is_outside
from store.events.finding import Cause
from store.projections.finding import Finding
from store.projections.session import Session
from store.projections.status import ending


def is_triage(session: Session) -> bool:
    """Whether a session has only probes, and they have noted nothing but causes."""
    findings = session.board.findings.values()
    return not session.started.playbook.needs_model and all(each.note.cause for each in findings)


def render_triage(session: Session) -> str:
    """Return the report as Markdown. It names no bee, and no guess that was refuted."""
    parts = [
        opening(session),
        *(_section(*pair) for pair in ranked_causes(session)),
        remarks(session),
        *(f"[{each.id}] is retracted: {each.reason}" for each in _retracted_by_user(session)),
    ]
    return "\n\n".join(filter(None, parts))


def ranked_causes(session: Session) -> list[tuple[Finding, Cause]]:
    """Return the causes that stand: the confirmed ones, then suspects, then what has none."""
    causes = [(each, each.note.cause) for each in session.board.causes() if each.note.cause]
    return sorted(causes, key=lambda pair: (not pair[1].confirmed, pair[1].kind == "unknown"))


def opening(session: Session) -> str:
    """Return why the triage stopped, if it did, and a count of what it found."""
    retracted = [cause for each in _retracted_by_user(session) if (cause := each.note.cause)]
    headline = _headline([cause for _, cause in ranked_causes(session)], retracted)
    return "\n\n".join(filter(None, [ending(session), headline]))


def _headline(causes: list[Cause], retracted: list[Cause]) -> str:
    if not causes:
        return ""
    failures = len({test for cause in (*causes, *retracted) for test in cause.tests})
    confirmed = sum(cause.confirmed for cause in causes)
    suspects = sum(not cause.confirmed and cause.kind != "unknown" for cause in causes)
    found = [_counted(confirmed, "cause")] * bool(confirmed)
    found += [_counted(suspects, "suspect")] * bool(suspects)
    outcome = " and ".join(found) or "no cause"
    return f"Triage looked into {_counted(failures, 'failure')} and found {outcome}."


def _section(finding: Finding, cause: Cause) -> str:
    title, _, body = cause.section.partition("\n\n")
    doubt = f"**Now {finding.status}: {finding.reason}.**\n\n" if finding.reason else ""
    return f"### {title} [{finding.id}]\n\n{doubt}{body}"


def remarks(session: Session) -> str:
    """Return what the probes had to say besides the causes, and besides why they stopped."""
    said = []
    for bee in session.swarm.bees.values():
        result = bee.finish.result if bee.finish else ""
        if bee.status != "done" and session.finish and bee.reason in session.finish.reason:
            result = result.removeprefix(bee.reason)
        said.append(result.strip())
    return "\n\n".join(filter(None, dict.fromkeys(said)))


def _retracted_by_user(session: Session) -> Iterator[Finding]:
    for each in session.board.shown(retracted=True):
        if (
            each.status == "retracted"
            and each.retraction
            and is_outside(each.retraction.by or USER)
        ):
            yield each


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")
