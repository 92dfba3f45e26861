"""Puts a question to a person, and waits for the answer."""

from collections.abc import Iterator
from datetime import datetime

from agents.core.calls import BreakOff
from store.events.approval import ApprovalClosed, ApprovalRequested
from store.journal.journal import Journal, PendingEvent


async def ask_person(
    journal: Journal,
    subject: str,
    action: str,
    reason: str,
    cause: int,
    break_off: BreakOff,
    *,
    always: bool = False,
) -> str | None:
    """Return a refusal, or None for a yes. A subject is asked about once, across crashes.

    Unless it is to be asked `always`, resuming with full permissions grants it.
    """
    approvals = journal.session.approvals

    def request(_: datetime) -> Iterator[PendingEvent]:
        asked = ApprovalRequested(
            approval=approvals.next_id, subject=subject, action=action, reason=reason, always=always
        )
        yield asked, cause

    def close(now: datetime) -> Iterator[PendingEvent]:
        if why := break_off(now):
            yield ApprovalClosed(approval=approval.id, refusal=f"It was not run. {why}")
        elif answer := approval.answer:
            denial = f"The user denied this call. Do not get round that. {answer.reason}".strip()
            yield ApprovalClosed(approval=approval.id, refusal=None if answer.granted else denial)

    if subject not in approvals.by_subject:
        await journal.decide(request)
    approval = approvals.by_subject[subject]
    if not approval.closing:
        await journal.decide(close)
    assert approval.closing
    return approval.closing.refusal
