"""What an outside agent does and says during a prompt, in the form in which hive records it."""

from dataclasses import dataclass, field
from typing import Literal

import anyio

from agents.outside.reports import CallReport
from store.events.bee import ToolCall


@dataclass
class AgentStep:
    """A call that the agent makes or has made, with what it said before it."""

    kind: Literal["asked", "reported", "hives"]
    call: ToolCall
    text: str = ""
    report: CallReport | None = None
    answer: tuple[str, bool] | None = None
    """hive's answer, if the agent waits for one: a text, and whether it is a refusal or failure."""
    answered: anyio.Event = field(default_factory=anyio.Event)
    is_abandoned: bool = False

    def reply(self, text: str, *, failed: bool) -> None:
        if not self.answered.is_set():
            self.answer = text, failed
            self.answered.set()


@dataclass(frozen=True)
class PromptEnded:
    reason: str
    """ACP's stop reason."""
    text: str


class AgentText:
    """Divides an agent's streamed text into what it said before each call, and its final reply."""

    def __init__(self) -> None:
        self.latest = ""
        """What it has said since its last call began."""
        self.is_steered = False
        self._before_call = ""
        self._message: str | None = None

    def begin_prompt(self) -> None:
        self.latest, self._before_call, self.is_steered = "", "", False

    def add(self, text: str, message: str | None) -> None:
        if self.is_steered and message != self._message:
            self.begin_call()  # What it replied before it was steered is no result.
        self.latest, self._message = self.latest + text, message

    def begin_call(self) -> None:
        self._before_call, self.latest = f"{self._before_call}\n{self.latest}".strip(), ""

    def take_before_call(self) -> str:
        said, self._before_call = self._before_call, ""
        return said
