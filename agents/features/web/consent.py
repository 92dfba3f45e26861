"""Asks the user about private addresses and risky browser steps, in every permission mode."""

from agents.core.approval import ask_about_call
from agents.core.calls import PendingCall
from agents.core.tool import ToolError
from agents.features.web.addresses import HostAndPort, Reach
from agents.support.bans import ASKED
from store.journal.journal import Journal
from store.projections.approvals import Approval

VISIT = "visit the host "
_CONNECT = "connect to "
_PRIVATE = "It is a private, loopback or link-local address. A yes lasts for this bee's work."
"""These identify a grant among stored approvals. Rewording them voids the earlier grants."""


def approvals_of(journal: Journal) -> list[Approval]:
    """Return every approval request of the journal's actor, answered or not."""
    return [each for each in journal.session.approvals.by_id.values() if each.bee == journal.actor]


def reach_of(pending: PendingCall) -> Reach:
    """Return the user's bans, and the places that they have allowed this actor to connect to."""
    granted = [
        each.request
        for each in approvals_of(pending.journal)
        if each.closing and not each.closing.refusal
    ]
    private = [each.action.removeprefix(_CONNECT) for each in granted if each.reason == _PRIVATE]
    hosts = [each.action.removeprefix(VISIT) for each in granted if each.action.startswith(VISIT)]
    # The permission check has already asked about the host that the call names.
    hosts += filter(None, [pending.tool.reaches(pending.arguments).get("host")])
    return Reach(private, pending.journal.session.epoch.inventory.bans, hosts)


def interrupted_approval(pending: PendingCall) -> Approval | None:
    """Return the approval request that this call was waiting on when hive stopped, if any."""
    for each in approvals_of(pending.journal):
        if each.request.subject.startswith(f"{pending.subject} ") and not each.closing:
            return each
    return None


async def require_grant(pending: PendingCall, endpoint: HostAndPort) -> None:
    """Raise ToolError unless the user allows connections to an endpoint that needs a yes."""
    if ban := reach_of(pending).ban_on(endpoint.host):
        await require_approval(pending, f"{VISIT}{endpoint.host}", ASKED.format(ban=ban))
    else:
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
    refusal = await ask_about_call(pending, subject, action, reason, always=True)
    if refusal:
        raise ToolError(refusal)
