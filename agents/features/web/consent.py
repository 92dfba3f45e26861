"""What only a person can allow, whatever the permission mode."""

from agents.core.approval import ask_person
from agents.core.calls import PendingCall
from agents.core.tool import ToolError
from agents.features.web.addresses import Place
from store.journal.journal import Journal
from store.projections.approvals import Approval

_CONNECT = "connect to "
_PRIVATE = "It is a private, loopback or link-local address. A yes lasts for this bee's work."


def questions_of(journal: Journal) -> list[Approval]:
    return [each for each in journal.session.approvals.by_id.values() if each.bee == journal.actor]


def granted_places(journal: Journal) -> list[str]:
    return [
        each.request.action.removeprefix(_CONNECT)
        for each in questions_of(journal)
        if each.request.reason == _PRIVATE and each.closing and not each.closing.refusal
    ]


def left_open(pending: PendingCall) -> Approval | None:
    """Return the question that this call was waiting on when hive stopped."""
    for each in questions_of(pending.journal):
        if each.request.subject.startswith(f"{pending.subject} ") and not each.closing:
            return each
    return None


async def require_grant(pending: PendingCall, place: Place) -> None:
    await require_yes(pending, f"{_CONNECT}{place}", _PRIVATE)


async def require_yes(pending: PendingCall, action: str, reason: str) -> None:
    """Raise ToolError unless the user agrees.

    A browser is gone after a stop, so an answer given meanwhile is kept for that very action.
    """
    asked = questions_of(pending.journal)
    unspent = (
        each.request.subject for each in asked if each.request.action == action and not each.closing
    )
    subject = next(unspent, f"{pending.subject} question {len(asked) + 1}")
    refusal = await ask_person(
        pending.journal, subject, action, reason, pending.turn, pending.break_off, always=True
    )
    if refusal:
        raise ToolError(refusal)
