"""Events of a tool call that waits for a person's approval."""

from store.events.event import Payload, Wording


class ApprovalEvent(Payload):
    approval: str


class ApprovalRequested(ApprovalEvent):
    """A tool call needs your approval."""

    type = "approval.requested"

    subject: str
    """Identifies the one call that the approval covers."""
    action: Wording[str]
    reason: Wording[str]
    always: bool = False
    """Approval is needed in every permission mode."""
    grants: tuple[str, ...] = ()
    """The variables and paths that a yes gives to all commands of the session."""


class ApprovalAnswered(ApprovalEvent):
    """You approved or denied a call."""

    type = "approval.answered"

    granted: bool
    reason: str = ""


class ApprovalClosed(ApprovalEvent):
    """An agent stopped waiting for approval.

    It either received the answer or gave up on getting one.
    """

    type = "approval.closed"

    refusal: Wording[str | None] = None
    """What the agent is told if the call may not run."""
