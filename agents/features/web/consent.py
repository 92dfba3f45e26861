"""Asks the user about private addresses and risky browser steps, in every permission mode."""

from agents.core.approval import ask_person
from agents.core.calls import PendingCall
from agents.core.tool import ToolError
from agents.features.web.addresses import HostAndPort
from store.journal.journal import Journal
from store.projections.approvals import Approval

_CONNECT = "connect to "
_PRIVATE = "It is a private, loopback or link-local address. A yes lasts for this bee's work."
"""These two identify a grant among stored approvals. Rewording them voids the earlier grants."""


def approvals_of(journal: Journal) -> list[Approval]:
    """Return every approval request of the journal's actor, answered or not."""
    return [each for each in journal.session.approvals.by_id.values() if each.bee == journal.actor]


def granted_endpoints(journal: Journal) -> list[str]:
    """Return the private endpoints that the user has allowed this actor to connect to."""
    return [
        each.request.action.removeprefix(_CONNECT)
        for each in approvals_of(journal)
        if each.request.reason == _PRIVATE and each.closing and not each.closing.refusal
    ]


def interrupted_approval(pending: PendingCall) -> Approval | None:
    """Return the approval request that this call was waiting on when hive stopped, if any."""
    for each in approvals_of(pending.journal):
        if each.request.subject.startswith(f"{pending.subject} ") and not each.closing:
            return each
    return None


async def require_grant(pending: PendingCall, endpoint: HostAndPort) -> None:
    """Raise ToolError unless the user allows connections to a private endpoint."""
    await require_approval(pending, f"{_CONNECT}{endpoint}", _PRIVATE)


async def require_approval(pending: PendingCall, action: str, reason: str) -> None:
    """Raise ToolError unless the user approves an action.

    The browser closes when hive stops, so an answer given while it was stopped is applied to the
    next request for the identical action.
    """
    asked = approvals_of(pending.journal)
    unused = (
        each.request.subject for each in asked if each.request.action == action and not each.closing
    )
    subject = next(unused, f"{pending.subject} question {len(asked) + 1}")
    refusal = await ask_person(
        pending.journal, subject, action, reason, pending.turn, pending.cancel_reason, always=True
    )
    if refusal:
        raise ToolError(refusal)
