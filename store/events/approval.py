"""Events of a tool call that waits for a person."""

from store.events.event import Payload, Wording


class ApprovalEvent(Payload):
    approval: str


class ApprovalRequested(ApprovalEvent):
    type = "approval.requested"

    subject: str
    """The one call that a grant covers."""
    action: Wording[str]
    reason: Wording[str]
    always: bool = False
    """It is asked in every permission mode."""


class ApprovalAnswered(ApprovalEvent):
    type = "approval.answered"

    granted: bool
    reason: str = ""


class ApprovalClosed(ApprovalEvent):
    """The bee takes the answer, or stops waiting for one."""

    type = "approval.closed"

    refusal: Wording[str | None] = None
