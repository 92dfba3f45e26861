"""The tool calls for which bees have asked a person's approval."""

import math
from dataclasses import dataclass

from store.events.approval import ApprovalAnswered, ApprovalClosed, ApprovalEvent, ApprovalRequested


@dataclass
class Approval:
    """One request for approval, and what became of it."""

    bee: str
    request: ApprovalRequested
    answer: ApprovalAnswered | None = None
    closing: ApprovalClosed | None = None

    @property
    def id(self) -> str:
        return self.request.approval

    def as_json(self) -> dict[str, str]:
        request = self.request
        return {"id": self.id, "bee": self.bee, "action": request.action, "reason": request.reason}


class Approvals:
    """A session's requests for approval."""

    def __init__(self) -> None:
        self.by_id: dict[str, Approval] = {}
        self.by_subject: dict[str, Approval] = {}
        self.waiting: dict[str, Approval] = {}
        """The unanswered requests, by bee. A bee has at most one, as such calls run one at a time.
        """
        self._granted_at: dict[str, int] = {}
        self._checkout = ""

    def move_to(self, checkout: str) -> None:
        """Forget every yes in another checkout, as after an import, so that it is asked again."""
        if self._checkout not in ("", checkout):  # Release 0.1.0 did not record the checkout.
            for subject, each in list(self.by_subject.items()):
                if each.answer and each.answer.granted:
                    del self.by_subject[subject]
        if checkout != self._checkout:
            self._checkout, self._granted_at = checkout, {}

    def granted(self, before: float = math.inf) -> set[str]:
        """Return the variables and paths that the user had given to commands before that `seq`."""
        return {need for need, seq in self._granted_at.items() if seq < before}

    @property
    def next_id(self) -> str:
        return f"A{len(self.by_id) + 1}"

    def grant_all(self, seq: int) -> None:
        """Grant the waiting requests, except those that need a person even in `full` mode."""
        for approval in list(self.waiting.values()):
            if not approval.request.always:
                self.apply(approval.bee, ApprovalAnswered(approval=approval.id, granted=True), seq)

    def apply(self, actor: str, data: ApprovalEvent, seq: int) -> None:
        if isinstance(data, ApprovalRequested):
            approval = self.waiting[actor] = Approval(actor, data)
            self.by_id[data.approval] = self.by_subject[data.subject] = approval
            self._grant_repeats(seq)
            return
        approval = self.by_id[data.approval]
        if isinstance(data, ApprovalAnswered):
            approval.answer = data
            for need in approval.request.grants if data.granted else ():
                self._granted_at.setdefault(need, seq)
        if isinstance(data, ApprovalClosed):
            approval.closing = data
        if self.waiting.get(approval.bee) is approval:
            del self.waiting[approval.bee]
        self._grant_repeats(seq)

    def _grant_repeats(self, seq: int) -> None:
        """Grant a waiting request for needs that the user has already given to another bee."""
        for each in self.waiting.values():
            if each.request.grants and self._granted_at.keys() >= set(each.request.grants):
                self.apply(each.bee, ApprovalAnswered(approval=each.id, granted=True), seq)
                return
