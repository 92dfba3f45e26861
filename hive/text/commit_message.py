"""Writes the message for a commit of patches, from their session's goal and findings."""

import re
import textwrap
from collections.abc import Sequence

from hive.text.events import headline
from hive.text.format import escape_controls
from store.projections.finding import Finding
from store.projections.patches import Patch
from store.projections.session import Session

WIDTH = 72
MAX_FINDINGS = 8
MAX_PARAGRAPH_LENGTH = 1000


def commit_message(session: Session, patches: Sequence[Patch]) -> str:
    """Return a subject, the goal, the findings that still stand, and each patch's result."""
    findings = _findings(session, patches)
    goal = " ".join(session.frame.now.goal.split())
    goal = "" if goal == session.started.playbook.goal else goal
    subject = _subject(goal, findings, patches[0], is_fix=session.started.playbook.name == "fix")
    parts = [subject, *[_wrapped(f"Goal: {goal}")] * (goal.rstrip(".") not in subject)]
    for each in findings:
        text, check = each.note.text, each.note.check
        said = text.removesuffix(f" Reproduce: `{check.command}`") if check else text
        parts.append(_wrapped(f"{each.id} ({each.note.grade}): {said}"))
    for patch in patches:
        flags = (
            f"It rests on {it.id}, which is {it.status}." for it in session.patches.flags(patch)
        )
        parts.append(_wrapped(" ".join([f"{patch.id} ({patch.standing}): {patch.reason}", *flags])))
    return escape_controls("\n\n".join([*parts, f"Hive-Session: {session.id}\n"]))


def _findings(session: Session, patches: Sequence[Patch]) -> list[Finding]:
    """Return the active findings that the patches rest on or, if there are none, the session's."""
    active = [it for it in session.board.shown() if it.status == "active" and not it.note.guess]
    used = {id for patch in patches for id in patch.rests_on}
    by_text: dict[str, Finding] = {}
    for each in [each for each in active if each.id in used] or active:
        by_text.setdefault(each.note.text, each)
    return list(by_text.values())[:MAX_FINDINGS]


def _subject(goal: str, findings: Sequence[Finding], patch: Patch, *, is_fix: bool) -> str:
    """Return the goal if it fits, and else the start of the first finding."""
    if goal and len(goal) <= WIDTH - len("Fix: "):
        text = goal
    elif findings:
        text, is_fix = headline(findings[0].note), True
    else:
        text = goal or patch.lead.focus
    sentence = re.split(r"(?<=[.!?]) (?=[A-Z])", " ".join(text.split()))[0].rstrip(".")
    subject = "Fix: " * (is_fix and not sentence.lower().startswith("fix")) + sentence
    if len(subject) <= WIDTH:
        return subject
    head = subject[:WIDTH]
    return (head.rpartition(" ")[0] if " " in head[WIDTH // 2 :] else head[:-1]).rstrip(",;:") + "…"


def _wrapped(text: str) -> str:
    # The indent keeps a later line from being read as a trailer, a comment or the start of a diff.
    short = " ".join(text[:MAX_PARAGRAPH_LENGTH].split()) + " …" * (
        len(text) > MAX_PARAGRAPH_LENGTH
    )
    return textwrap.fill(
        short, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
