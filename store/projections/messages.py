"""What the user has said to a session."""

import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from store.events.session import InstructionGiven
from store.events.steering import MessageHeard

MOST_SENTENCES = 24
LONGEST_SENTENCE = 600
"""Past either, a message is pasted material, which stays in the context but is not judged."""

FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)[ \t]+|[\r\n]+")
_NO_END = re.compile(
    r"(?m)^[ \t]*\d{1,2}\.[ \t]+"
    r"|(?:^.{60,}[\w,]|\b(?:will|would|should|can|must|to|it))\r?\n(?=[a-z])"
)
"""The number of a list's item, or a line that breaks in the middle of a sentence."""
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")


@dataclass(eq=False)
class Message:
    seq: int
    given: InstructionGiven
    doing: Mapping[str, str] = field(default_factory=dict)
    """The call that each recipient had under way when it arrived."""
    is_goal: bool = False
    follows_answer: bool = False
    """The queen of a chat had done all that was asked before it, and asked nothing back."""
    heard: MessageHeard | None = None

    @property
    def text(self) -> str:
        return self.given.text

    @property
    def is_for_one_bee(self) -> bool:
        return self.given.is_for_one_bee

    @property
    def sentences(self) -> list[str]:
        """Each is a piece of the text, word for word."""
        text = FENCED.sub("\n\n", self.text)
        within = {each.end() for each in _NO_END.finditer(text)}
        gaps = [
            each.span() for each in _BETWEEN_SENTENCES.finditer(text) if each.end() not in within
        ]
        pieces = (text[a:b] for (_, a), (b, _) in pairwise([(0, 0), *gaps, (len(text), 0)]))
        found = dict.fromkeys(_BULLET.sub("", piece).strip() for piece in pieces)
        return [each for each in found if 0 < len(each) <= LONGEST_SENTENCE][:MOST_SENTENCES]


class Messages:
    def __init__(self) -> None:
        self.unclassified: deque[Message] = deque()
        """Those that the queen's judges have yet to look at, the oldest first."""
        self._to_deliver: list[Message] = []

    def add(self, message: Message, *, is_delivered: bool = True) -> None:
        """A run's goal is not delivered, since every brief holds it."""
        if message.given.kind == "message":
            self.unclassified.append(message)
        if is_delivered:
            self._to_deliver.append(message)

    def hear(self, heard: MessageHeard) -> Message:
        message = self.unclassified.popleft()
        if message.seq != heard.message:
            raise ValueError("messages are heard in order")
        message.heard = heard
        return message

    def to(self, actor: str) -> list[Message]:
        return [each for each in self._to_deliver if each.given.to in (None, actor)]

    def are_classified_through(self, seq: int) -> bool:
        return not self.unclassified or self.unclassified[0].seq > seq
