"""Asks the user to approve an action, and waits for the answer."""

from collections.abc import Iterator
from datetime import datetime

from agents.core.calls import CancelReason, PendingCall
from store.events.approval import ApprovalClosed, ApprovalRequested
from store.journal.journal import Journal, PendingEvent


async def ask_person(
    journal: Journal,
    subject: str,
    action: str,
    reason: str,
    cause: int,
    cancel_reason: CancelReason,
    *,
    always: bool = False,
    grants: tuple[str, ...] = (),
) -> str | None:
    """Return None if the user approves, or else the refusal to show to the model.

    `subject` identifies the request, so that it is asked only once, even across a crash. Resuming
    with full permissions grants a waiting request, unless `always` is set. A yes also gives
    the session's commands the variables and paths in `grants`.
    """
    approvals = journal.session.approvals

    def request(_: datetime) -> Iterator[PendingEvent]:
        requested = ApprovalRequested(
            approval=approvals.next_id,
            subject=subject,
            action=action,
            reason=reason,
            always=always,
            grants=grants,
        )
        yield requested, cause

    def close(now: datetime) -> Iterator[PendingEvent]:
        if why := cancel_reason(now):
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


async def ask_about_call(
    pending: PendingCall, subject: str, action: str, reason: str, *, always: bool = False
) -> str | None:
    """Like `ask_person`, for a question that a tool call waits on, and that ends with the call."""
    return await ask_person(
        pending.journal, subject, action, reason, pending.turn, pending.cancel_reason, always=always
    )
