"""The user's messages to a session."""

import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from store.events.session import InstructionGiven
from store.events.steering import MessageHeard

MAX_SENTENCES = 24
MAX_SENTENCE_LENGTH = 600
"""Sentences beyond these limits are taken for pasted text: actors read them, but no judge does."""

FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
"""A fenced code block."""
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)[ \t]+|[\r\n]+")
_FALSE_SENTENCE_END = re.compile(
    r"(?m)^[ \t]*\d{1,2}\.[ \t]+"
    r"|(?:^.{60,}[\w,]|\b(?:will|would|should|can|must|to|it))\r?\n(?=[a-z])"
)
"""Looks like a sentence's end but is none: a list item's number, or a break in mid-sentence."""
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")


@dataclass(eq=False)
class Message:
    """One message from the user."""

    seq: int
    given: InstructionGiven
    doing: Mapping[str, str] = field(default_factory=dict)
    """What each recipient was doing when it arrived, such as a tool call."""
    is_goal: bool = False
    follows_answer: bool = False
    """It came after a chat's queen had done all that was asked, and had asked no question."""
    heard: MessageHeard | None = None
    """How the judges classified it, once they have."""

    @property
    def text(self) -> str:
        return self.given.text

    @property
    def is_for_one_bee(self) -> bool:
        return self.given.is_for_one_bee

    @property
    def sentences(self) -> list[str]:
        """Its distinct sentences, word for word, without code blocks and bullets."""
        text = FENCED.sub("\n\n", self.text)
        within = {each.end() for each in _FALSE_SENTENCE_END.finditer(text)}
        gaps = [
            each.span() for each in _BETWEEN_SENTENCES.finditer(text) if each.end() not in within
        ]
        pieces = (text[a:b] for (_, a), (b, _) in pairwise([(0, 0), *gaps, (len(text), 0)]))
        found = dict.fromkeys(_BULLET.sub("", piece).strip() for piece in pieces)
        return [each for each in found if 0 < len(each) <= MAX_SENTENCE_LENGTH][:MAX_SENTENCES]


class Messages:
    """Queues the user's messages for classification and for delivery."""

    def __init__(self) -> None:
        self.unclassified: deque[Message] = deque()
        """The messages that the judges have yet to classify, the oldest first."""
        self._to_deliver: list[Message] = []

    def add(self, message: Message, *, is_delivered: bool = True) -> None:
        """Queue a message. A run's goal is not delivered, because every brief contains it."""
        if message.given.kind == "message":
            self.unclassified.append(message)
        if is_delivered:
            self._to_deliver.append(message)

    def classify(self, heard: MessageHeard) -> Message:
        """Attach a classification to the oldest unclassified message, and return that message."""
        message = self.unclassified.popleft()
        if message.seq != heard.message:
            raise ValueError("messages are classified in order")
        message.heard = heard
        return message

    def to(self, actor: str) -> list[Message]:
        """Return the messages addressed to an actor or to everyone, whether read yet or not."""
        return [each for each in self._to_deliver if each.given.to in (None, actor)]

    def are_classified_through(self, seq: int) -> bool:
        return not self.unclassified or self.unclassified[0].seq > seq
