"""One actor's conversation with its brain."""

import hashlib
from dataclasses import dataclass

from store.events import (
    BeeWoken,
    Briefed,
    EpochOpened,
    Event,
    NoticeDelivered,
    QueenAsked,
    Told,
    ToolCall,
    ToolCalled,
    ToolReturned,
    TurnCompleted,
    TurnFailed,
    TurnStarted,
)
from store.projections.request import AssistantMessage, Message, Request, ToolMessage, UserMessage
from store.rows import canonical, canonical_text

CHARACTERS_PER_TOKEN = 3
"""Low for prose and about right for code, so that a reservation errs on the high side."""


@dataclass(slots=True)
class Exchange:
    """A tool call and, in time, its result."""

    call: ToolCall
    index: int
    turn: int
    """The `turn.completed` event that made the call."""
    called: int | None = None
    returned: int | None = None
    result: ToolReturned | None = None


class Transcript:
    def __init__(self, actor: str, briefing: Briefed) -> None:
        self.actor = actor
        self.briefing = briefing
        self.messages: list[Message] = []
        self.rounds: list[list[Exchange]] = []
        """The calls of each turn whose results are all in."""
        self.batch: list[Exchange] = []
        """The last turn's calls, while any of them is open."""
        self.attempt: TurnStarted | None = None
        self.failures: list[TurnFailed] = []
        """The failed attempts at the turn that is due."""
        self.fatal: str | None = None
        self.reply: TurnCompleted | None = None
        """The last turn, if it called no tool and nothing has been said since."""
        self._probe_gave_up = False
        self.instructions = 0
        """How many of the user's instructions have been delivered."""
        self.loop_warning: int | None = None
        """How many rounds there were when the actor was last warned of going in circles."""
        fixed = canonical([briefing.system, [tool.model_dump() for tool in briefing.tools]])
        # Running totals keep the cost of a turn independent of the transcript's length.
        self._digest = hashlib.sha256(fixed)
        self._tokens_counted = 0
        self._characters_since = len(fixed)

    @property
    def digest(self) -> str:
        """A fingerprint of the prompt, the tools and every message so far."""
        return self._digest.hexdigest()[:32]

    @property
    def estimated_tokens(self) -> int:
        return self._tokens_counted + self._characters_since // CHARACTERS_PER_TOKEN

    @property
    def open_calls(self) -> list[Exchange]:
        return [exchange for exchange in self.batch if exchange.result is None]

    def request(self) -> Request:
        """Return the request of the attempt that is under way."""
        assert self.attempt
        return Request(
            actor=self.actor,
            model=self.attempt.model or "",
            system=self.briefing.system,
            messages=self.messages,
            tools=self.briefing.tools,
            max_output=self.attempt.max_output,
            thinking=self.briefing.thinking,
        )

    def apply(self, event: Event) -> None:
        match data := event.data:
            case TurnStarted():
                self.attempt = data
            case TurnCompleted():
                self._complete(event.seq, data)
            case ToolCalled():
                self.batch[data.index].called = event.seq
            case ToolReturned():
                self._take_result(event.seq, data)
            case TurnFailed():
                self.attempt = None
                if data.kind != "interrupted":
                    self.failures.append(data)
            case Told():
                self._hear(data)
            case BeeWoken():
                self.failures, self.fatal = [], None
            case EpochOpened():
                self._reopen()

    def tell(self, text: str) -> None:
        self.reply = None
        self._add(UserMessage(text))

    def _hear(self, told: Told) -> None:
        self.tell(told.text)
        match told:
            case QueenAsked():
                self.failures, self.fatal = [], None
            case NoticeDelivered(kind="instruction"):
                self.instructions += 1
            case NoticeDelivered(kind="loop"):
                self.loop_warning = len(self.rounds)

    def _reopen(self) -> None:
        """Forget what went wrong, as the user may have mended it. A probe starts over."""
        self.failures, self.fatal = [], None
        if self.reply and self.reply.stop == "refusal":
            self.reply = None
        if self._probe_gave_up:
            self.rounds, self._probe_gave_up = [], False

    def _complete(self, seq: int, turn: TurnCompleted) -> None:
        is_refusal = turn.stop == "refusal" and not turn.calls
        self._probe_gave_up = is_refusal and self.attempt is not None and not self.attempt.model
        self.attempt, self.failures = None, []
        self.reply = None if turn.calls else turn
        self.batch = [Exchange(call, index, seq) for index, call in enumerate(turn.calls)]
        if is_refusal:
            # It stays out of the conversation, so that the same request can be put again.
            return
        self._add(AssistantMessage(turn.text, turn.calls, turn.native))
        if turn.usage.input:
            self._tokens_counted, self._characters_since = turn.usage.input + turn.usage.output, 0

    def _take_result(self, seq: int, result: ToolReturned) -> None:
        exchange = self.batch[result.index]
        exchange.returned, exchange.result = seq, result
        if result.outcome == "fatal":
            self.fatal = result.text
        if all(each.result for each in self.batch):
            # Results enter together and in the calls' order, so no request can hold half a pair.
            for each in self.batch:
                assert each.result
                self._add(ToolMessage(each.call, each.result.text, each.result.outcome != "ok"))
            self.rounds.append(self.batch)
            self.batch = []

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        encode = canonical if isinstance(message, AssistantMessage) else canonical_text
        encoded = encode(message.as_json())
        self._digest.update(encoded)
        self._characters_since += len(encoded)
