"""One actor's conversation with its brain."""

from collections import defaultdict
from dataclasses import dataclass

from store.codec import canonical
from store.events.bee import (
    ActorPrompt,
    BeeWoken,
    MessageEvent,
    NoticeDelivered,
    ToolCall,
    ToolCalled,
    ToolReturned,
    ToolsOffered,
    TurnCompleted,
    TurnFailed,
    TurnStarted,
)
from store.events.context import ContextEdited
from store.events.event import Event, strings_in
from store.events.finding import CheckRan
from store.events.session import EpochConfig, EpochOpened
from store.events.steering import QueenEngaged
from store.events.swarm import QueenAsked
from store.projections.request import AssistantMessage, Message, Request, ToolMessage, UserMessage
from store.projections.window import Window

LEAST_ROOM_TO_REPLY = 512


def summary_of(call: ToolCall) -> str:
    """Return a call in a line, such as `shell: pytest -q`."""
    first = next(strings_in(call.arguments), "")
    return f"{call.tool}: {' '.join(first[:200].split())}"


@dataclass(slots=True)
class CallRecord:
    """A tool call and, in time, its result."""

    call: ToolCall
    index: int
    turn: int
    """The `turn.completed` event that made the call."""
    called: int | None = None
    returned: int | None = None
    result: ToolReturned | None = None
    message: int | None = None
    """The result's place in the transcript, once it has one."""

    @property
    def summary(self) -> str:
        return summary_of(self.call)

    @property
    def changed(self) -> tuple[str, ...]:
        """The files that the call changed."""
        return self.result.change.paths if self.result and self.result.change else ()

    @property
    def exit_code(self) -> int | None:
        """None unless the call was a command that ran to its end."""
        match self.result and self.result.data:
            case {"exit_code": int(code)}:
                return code
        return None


class Transcript:
    def __init__(self, actor: str, briefing: ActorPrompt, seq: int = 0) -> None:
        self.actor = actor
        self.briefing = briefing
        self.seq = seq
        """The last event that moved the conversation on."""
        tools = [tool.model_dump() for tool in briefing.tools]
        self.window = Window(canonical([briefing.system, tools]))
        self.sent = 0
        """How many of the messages so far the brain has been sent."""
        self.fullest = 0
        """The most tokens that the window has held since it was last compacted."""
        self.accepted = 0
        """The tokens of the last request that the model took."""
        self._refused: int | None = None
        self._overflows = 0
        self.rounds: list[list[CallRecord]] = []
        """The calls of each turn whose results are all in."""
        self.batch: list[CallRecord] = []
        """The last turn's calls, while any of them is open."""
        self.checks: dict[int, CheckRan] = {}
        """The checks that hive has run for this actor, by event."""
        self.attempt: TurnStarted | None = None
        self.failures: list[TurnFailed] = []
        """The failed attempts at the turn that is due."""
        self.fatal: str | None = None
        self.reply: TurnCompleted | None = None
        """The last turn, if it called no tool and nothing has been said since."""
        self._probe_gave_up = False
        self.notices: defaultdict[str, list[int]] = defaultdict(list)
        """The events that delivered each kind of notice."""
        self.loop_warning: int | None = None
        """How many rounds there were when the actor was last warned of going in circles."""

    @property
    def messages(self) -> list[Message]:
        return self.window.messages

    @property
    def digest(self) -> str:
        """A fingerprint of the prompt, the tools and every message so far."""
        return self.window.digest

    @property
    def estimated_tokens(self) -> int:
        return self.window.tokens

    @property
    def has_overflowed(self) -> bool:
        """Whether the model has just refused this turn as too long, for the first time."""
        return self._overflows == 1 and any(each.kind == "overflow" for each in self.failures)

    @property
    def last_round(self) -> list[CallRecord]:
        return self.rounds[-1] if self.rounds else []

    @property
    def open_calls(self) -> list[CallRecord]:
        return [exchange for exchange in self.batch if exchange.result is None]

    @property
    def doing(self) -> str:
        """The step that is under way, if any."""
        if calls := self.open_calls:
            return calls[0].summary
        return "writing a reply" if self.attempt else ""

    def capacity(self, terms: EpochConfig) -> int | None:
        """Return the most tokens that the model may take, if a setting or an overflow tells."""
        return min(filter(None, (self._known_window(terms), self._refused)), default=None)

    def longest_reply(self, terms: EpochConfig) -> int:
        """Some servers refuse a request whose longest reply would not fit beside it."""
        if (window := self._known_window(terms)) is None:
            return terms.max_output
        spare = (window - self.estimated_tokens) * 3 // 4
        return min(terms.max_output, max(spare, LEAST_ROOM_TO_REPLY))

    def unsent_results(self) -> list[CallRecord]:
        """Return the last turn's results, while the brain has not seen them and they are whole."""
        entries = self.window.entries
        return [
            each
            for each in self.last_round
            if (place := each.message or 0) >= self.sent and not entries[place].is_edited
        ]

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
                self.attempt, self.sent = data, len(self.window.entries)
                self.fullest = max(self.fullest, self.estimated_tokens)
            case TurnCompleted():
                self._complete(event.seq, data)
            case ToolCalled():
                self.batch[data.index].called = event.seq
            case ToolReturned():
                self._take_result(event.seq, data)
            case CheckRan():
                self.checks[event.seq] = data
            case TurnFailed():
                self._fail(data)
            case MessageEvent():
                self._hear(event.seq, data)
            case ContextEdited():
                self._edit(event.seq, data)
            case ToolsOffered():
                self._offer(data)
            case BeeWoken():
                self._start_afresh()
            case QueenEngaged():
                self._start_afresh()
                self.reply, self.seq = None, event.seq
                self.loop_warning = None
                self.briefing = self.briefing.model_copy(update={"thinking": data.thinking})
            case EpochOpened():
                self._reopen()

    def tell(self, text: str, told: MessageEvent | None = None) -> None:
        self.reply = None
        self.window.add(self.seq, UserMessage(text), told)

    def _known_window(self, terms: EpochConfig) -> int | None:
        return terms.windows.get(terms.models.get(self.briefing.tier, ""))

    def _hear(self, seq: int, told: MessageEvent) -> None:
        self.seq = seq
        self.tell(told.text, told)
        match told:
            case QueenAsked():
                self._start_afresh()
            case NoticeDelivered():
                self.notices[told.kind].append(seq)
                if told.kind == "loop":
                    self.loop_warning = len(self.rounds)

    def _fail(self, failure: TurnFailed) -> None:
        self.attempt = None
        if failure.kind != "interrupted":
            self.failures.append(failure)
        if failure.kind == "overflow":
            self._overflows += 1
            self._refused = self.estimated_tokens

    def _edit(self, seq: int, edited: ContextEdited) -> None:
        if edited.reason == "forget":
            self.fullest = max(self.fullest, self.estimated_tokens)
        self.window.edit(seq, edited)
        if edited.reason in ("compact", "overflow"):
            self.fullest = self.estimated_tokens
        if edited.reason == "overflow":
            self.failures = []  # The request is now another one, which has yet to be tried.

    def _offer(self, offered: ToolsOffered) -> None:
        system = "\n\n".join(filter(None, (self.briefing.system, offered.system)))
        tools = (*self.briefing.tools, *offered.tools)
        self.briefing = self.briefing.model_copy(update={"system": system, "tools": tools})
        self.window.extend_fixed(canonical(offered.model_dump(mode="json")))

    def _start_afresh(self) -> None:
        self.failures, self.fatal, self._overflows = [], None, 0

    def _reopen(self) -> None:
        """Forget what went wrong, as the user may have mended it. A probe starts over."""
        self._start_afresh()
        self._refused = None
        if self.reply and self.reply.stop == "refusal":
            self.reply = None
        if self._probe_gave_up:
            self.rounds, self._probe_gave_up = [], False

    def _complete(self, seq: int, turn: TurnCompleted) -> None:
        is_refusal = turn.stop == "refusal" and not turn.calls
        self._probe_gave_up = is_refusal and self.attempt is not None and not self.attempt.model
        self.attempt, self.failures, self.seq = None, [], seq
        self.reply = None if turn.calls else turn
        self.batch = [CallRecord(call, index, seq) for index, call in enumerate(turn.calls)]
        if is_refusal:
            # It stays out of the conversation, so that the same request can be put again.
            return
        self.accepted, self._overflows = turn.usage.input, 0
        self.window.add(seq, AssistantMessage(turn.text, turn.calls, turn.native))
        self.window.count(turn.usage)

    def _take_result(self, seq: int, result: ToolReturned) -> None:
        exchange = self.batch[result.index]
        exchange.returned, exchange.result, self.seq = seq, result, seq
        if result.outcome == "fatal":
            self.fatal = result.text
        if all(each.result for each in self.batch):
            # Results enter together and in the calls' order, so no request can hold half a pair.
            for each in self.batch:
                assert each.result
                message = ToolMessage(each.call, each.result.text, each.result.outcome != "ok")
                each.message = self.window.add(each.returned or seq, message).place
            self.rounds.append(self.batch)
            self.batch = []
