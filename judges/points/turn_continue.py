"""The `turn.continue` decision point: catching an agent that stops before its task is done."""

import re

from pydantic import JsonValue

from judges.core.point import ChoicePoint, State
from judges.core.questions import Answers, Choice

_CANNOT_BE_UNDONE = re.compile(
    r"\b(?:push|publish|releas|deploy|upload|delet|eras|wip(?=[ei])|purg|destroy|purchas|buy)"
    r"(?:e|es|s|ing|ion|ment)?\b"
    r"|\b(?:pay|paying|payment|publication|rm|rmdir)\b"
    r"|\b(?:remov|drop)\w* (?:\S+ ){0,3}(?:file|folder|director|branch|table|database|bucket)",
    re.IGNORECASE,
)
_LOOKS_AHEAD = re.compile(
    r"\?|\b(?:will|shall|should|next|now|then|let me|going to|about to|ready|want|can|remain\w*)\b"
    r"|['\N{RIGHT SINGLE QUOTATION MARK}]ll\b",
    re.IGNORECASE,
)
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n+")


class ContinuationState(State):
    reply: str
    request: str
    """The user's own words, or a bee's focus."""


def may_be_irreversible(reply: str) -> bool:
    """Whether the next step of a reply may be a push, a publication, a deletion or a payment."""
    *earlier, last = _BETWEEN_SENTENCES.split(reply.strip())
    ahead = [*filter(_LOOKS_AHEAD.search, earlier), *earlier[-1:], last]
    return any(map(_CANNOT_BE_UNDONE.search, ahead))


class Continuation(ChoicePoint[ContinuationState, bool]):
    """Did the agent stop before finishing?

    For example, it ended on "next I will", or asked permission for what was already requested. A
    sure `stopped_short` sends it back, but never towards a push, publication, deletion or payment.

    With no answer: It stops.
    """

    name = "turn.continue"
    state = ContinuationState
    kind = "every turn"
    key = "ending"
    question = Choice(
        "A coding agent was asked for `request`, and stopped with `reply`. Why did it stop?",
        {
            "stopped_short": "It announces a next step that it did not take, or asks leave to do"
            " what was already requested.",
            "finished": "The request is answered or done, even if it offers extras or suggests"
            " what the user might do next.",
            "needs_user": "It needs a decision, information or access, or its next step is a push,"
            " a publication, a deletion or a payment, or it is none of these.",
        },
    )

    def decide(self, state: ContinuationState, answers: Answers | None) -> bool:
        # No verdict may send an agent towards an irreversible step.
        return self.sure_choice(answers) == "stopped_short" and not may_be_irreversible(state.reply)

    def mistake_cost(self, decision: bool, label: JsonValue) -> float:
        if decision == (label == "stopped_short"):
            return 0
        return 2 if label == "needs_user" else 1
