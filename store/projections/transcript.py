"""One actor's conversation with its brain, which is a model or a probe."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

from store.codec import canonical_json
from store.events.bee import (
    QUOTED_FILES,
    ActorPrompt,
    AgentStarted,
    AgentStopped,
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
    WorldObserved,
)
from store.events.context import ContextEdited
from store.events.event import Event, strings_in
from store.events.finding import CheckRan
from store.events.session import EpochConfig, EpochOpened, SessionForked
from store.events.steering import QueenEngaged
from store.events.swarm import QueenAsked
from store.projections.request import (
    AssistantMessage,
    Request,
    RequestMessage,
    ToolMessage,
    UserMessage,
)
from store.projections.window import Window

MIN_OUTPUT_LIMIT = 512
"""The tokens that a reply is allowed however full the context window is."""


def summary_of(call: ToolCall) -> str:
    """Return a one-line summary of a call, such as `shell: pytest -q`."""
    first = next(strings_in(call.arguments), "")
    return f"{call.tool}: {' '.join(first[:200].split())}"


@dataclass(slots=True)
class CallRecord:
    """A tool call, and its result once it has returned."""

    call: ToolCall
    index: int
    turn: int
    """The `turn.completed` event that made the call."""
    called_seq: int | None = None
    returned_seq: int | None = None
    result: ToolReturned | None = None
    message: int | None = None
    """The result's index among the actor's messages, once it is one of them."""
    is_cut: bool = False
    """The reply reached its limit in this call. A server may have closed the JSON even so."""
    as_written: ToolCall | None = None
    """The model's own spelling, if `call` has been put into hive's."""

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
    """An actor's messages, tool calls and failed attempts. Its next request is built from it."""

    def __init__(self, actor: str, briefing: ActorPrompt, seq: int = 0) -> None:
        self.actor = actor
        self.briefing = briefing
        """Its system prompt, tools and model tier."""
        self.seq = seq
        """The last event that advanced the conversation."""
        tools = [tool.model_dump() for tool in briefing.tools]
        self.window = Window(canonical_json([briefing.system, tools]))
        self.sent = 0
        """How many of the messages so far the brain has been sent."""
        self.peak_tokens = 0
        """The most tokens that the window has held since it was last compacted."""
        self.accepted_tokens = 0
        """The input tokens of the last request that the model accepted."""
        self._overflow_tokens: int | None = None
        self._overflows = 0
        self.rounds: list[list[CallRecord]] = []
        """The calls of each turn whose results are all in."""
        self.batch: list[CallRecord] = []
        """The last turn's calls, until all have returned."""
        self.checks: dict[int, CheckRan] = {}
        """The checks that hive has run for this actor, by event."""
        self.agent: tuple[int, AgentStarted] | None = None
        """The latest start of the outside agent that plays it, with its `seq`."""
        self.agent_cost = 0.0
        """The dollars that it has reported for its own session."""
        self.excerpts: dict[int, WorldObserved] = {}
        """What hive has found of such an agent's quotes in its files, by event."""
        self.failed_models: dict[str, str] = {}
        """Why each model or agent has failed for good, until the actor is given new work."""
        self.attempt: TurnStarted | None = None
        """The attempt at a turn that is in progress."""
        self.failures: list[TurnFailed] = []
        """The failed attempts at the current turn."""
        self.fatal: str | None = None
        """The text of a tool result that ends the actor, such as the loss of its workspace."""
        self.reply: TurnCompleted | None = None
        """The last turn, if it is an answer or a refusal and no message has come since.

        An answer that took several turns has the text of them all.
        """
        self.misses: list[TurnCompleted] = []
        """The latest replies in a row that were neither an answer nor a whole call."""
        self.unanswered: TurnCompleted | None = None
        """The last of those, if the model has yet to be told what was wrong with it."""
        self._answer_so_far = ""
        self.cache_seconds: float | None = None
        """How long the provider keeps the last request in its cache, if that is known."""
        self._probe_gave_up = False
        self.notices: defaultdict[str, list[int]] = defaultdict(list)
        """The events that delivered each kind of notice."""
        self.loop_warning: int | None = None
        """How many rounds there were when the actor was last warned that it is looping."""

    @property
    def messages(self) -> list[RequestMessage]:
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
    def errors_in_a_row(self) -> int:
        """How many attempts have failed since the provider was last only busy."""
        if not self.failures:
            return 0
        return len(list(takewhile(lambda each: not each.is_busy, reversed(self.failures))))

    @property
    def last_round(self) -> list[CallRecord]:
        return self.rounds[-1] if self.rounds else []

    @property
    def open_calls(self) -> list[CallRecord]:
        return [record for record in self.batch if record.result is None]

    @property
    def doing(self) -> str:
        """What the actor is doing now, in words, or the empty string."""
        if calls := self.open_calls:
            return calls[0].summary
        return "writing a reply" if self.attempt else ""

    def capacity(self, terms: EpochConfig) -> int | None:
        """Return the model's context window in tokens, if it is known or an overflow showed it."""
        known, shown = self._known_window(terms), self._overflow_tokens
        return min(known, shown) if known and shown else known or shown or None

    def output_limit(self, terms: EpochConfig) -> int:
        """Return the output limit for the next request, reduced to fit the context window.

        Some servers refuse a request if its input plus this limit exceeds the window.
        """
        if (window := self._known_window(terms)) is None:
            return terms.max_output
        spare = (window - self.estimated_tokens) * 3 // 4
        return min(terms.max_output, max(spare, MIN_OUTPUT_LIMIT))

    def unsent_results(self) -> list[CallRecord]:
        """Return the last round's results that are unedited and not yet sent to the brain."""
        entries = self.window.entries
        return [
            each
            for each in self.last_round
            if (place := each.message or 0) >= self.sent and not entries[place].is_edited
        ]

    def request(self) -> Request:
        """Return the request of the attempt that is in progress."""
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
        if self.agent and isinstance(event.data, TurnCompleted | TurnFailed | AgentStopped):
            self.agent_cost += event.data.usage.cost or 0.0
        match data := event.data:
            case TurnStarted():
                self.attempt, self.sent = data, len(self.window.entries)
                self.peak_tokens = max(self.peak_tokens, self.estimated_tokens)
            case TurnCompleted():
                self._complete(event.seq, data)
            case ToolCalled():
                self._begin_call(event.seq, data)
            case ToolReturned():
                self._take_result(event.seq, data)
            case CheckRan():
                self.checks[event.seq] = data
            case AgentStarted():
                self.agent = event.seq, data
                self.agent_cost *= data.is_continued
            case WorldObserved() if data.what == QUOTED_FILES:
                self.excerpts[event.seq] = data
            case TurnFailed():
                self._fail(data)
            case MessageEvent():
                self._receive(event.seq, data)
            case ContextEdited():
                self._edit(event.seq, data)
            case ToolsOffered():
                self._offer(data)
            case BeeWoken():
                self._begin_job()
            case QueenEngaged():
                self._begin_job()
                self.reply, self.seq = None, event.seq
                self.loop_warning = None
                self.briefing = self.briefing.model_copy(update={"thinking": data.thinking})
            case SessionForked() if self.actor in data.mid_turn:
                self.attempt = None
                self._reopen()
            case EpochOpened():
                self._reopen()

    def add_user_message(self, text: str, told: MessageEvent | None = None) -> None:
        """Append a message in the user role. `told` is the event that carried it."""
        self.reply = None
        self.window.add(self.seq, UserMessage(text), told)

    def _known_window(self, terms: EpochConfig) -> int | None:
        return terms.windows.get(terms.models.get(self.briefing.tier, ""))

    def _receive(self, seq: int, told: MessageEvent) -> None:
        self.seq = seq
        self.add_user_message(told.text, told)
        match told:
            case QueenAsked():
                self._begin_job()
            case NoticeDelivered():
                self.notices[told.kind].append(seq)
                if told.kind == "loop":
                    self.loop_warning = len(self.rounds)
                if told.kind == "unanswered":
                    self.unanswered = None

    def _begin_call(self, seq: int, called: ToolCalled) -> None:
        record = self.batch[called.index]
        record.called_seq = seq
        if called.respelled:
            record.as_written = record.call
            record.call = ToolCall(id=record.call.id, tool=called.tool, arguments=called.arguments)

    def _fail(self, failure: TurnFailed) -> None:
        if self.attempt and self.attempt.model and not failure.retryable:
            self.failed_models[self.attempt.model] = failure.message
        self.attempt = None
        if failure.kind != "interrupted":
            self.failures.append(failure)
        if failure.kind == "overflow":
            self._overflows += 1
            self._overflow_tokens = self.estimated_tokens

    def _edit(self, seq: int, edited: ContextEdited) -> None:
        if edited.reason == "forget":
            self.peak_tokens = max(self.peak_tokens, self.estimated_tokens)
        self.window.edit(seq, edited)
        if edited.reason == "admission" and not edited.recallable:
            # Nothing that reads a result later, such as a quote's check, may see held-back text.
            texts = {edit.message: edit.text for edit in edited.edits}
            for record in self.last_round:
                if record.result and record.message in texts:
                    record.result = record.result.model_copy(update={"text": texts[record.message]})
        if edited.reason in ("compact", "overflow"):
            self.peak_tokens = self.estimated_tokens
        if edited.reason == "overflow":
            self.failures = []  # The shortened request has not been tried yet.

    def _offer(self, offered: ToolsOffered) -> None:
        system = "\n\n".join(filter(None, (self.briefing.system, offered.system)))
        tools = (*self.briefing.tools, *offered.tools)
        self.briefing = self.briefing.model_copy(update={"system": system, "tools": tools})
        self.window.extend_fixed(canonical_json(offered.model_dump(mode="json")))

    def _begin_job(self) -> None:
        self._clear_failures()
        self.unanswered, self._answer_so_far = None, ""

    def _clear_failures(self) -> None:
        self.failed_models = {}
        self.failures, self.misses, self.fatal, self._overflows = [], [], None, 0

    def _reopen(self) -> None:
        """At a new epoch, forget failures, which the user may have fixed.

        A refused turn is tried again, and a probe that gave up starts over.
        """
        self._clear_failures()
        self._overflow_tokens = None
        if self.reply and self.reply.stop == "refusal":
            self.reply = None
        if self._probe_gave_up:
            self.rounds, self._probe_gave_up = [], False

    def _complete(self, seq: int, turn: TurnCompleted) -> None:
        is_refusal = turn.stop == "refusal" and not turn.calls
        self._probe_gave_up = is_refusal and self.attempt is not None and not self.attempt.model
        self.attempt, self.failures, self.seq = None, [], seq
        self.batch = [CallRecord(call, index, seq) for index, call in enumerate(turn.calls)]
        if is_refusal:
            # A refusal is not added to the conversation, so the same request can be sent again.
            self.reply = turn
            return
        self._weigh(turn)
        self.cache_seconds = turn.cache_seconds
        self.accepted_tokens, self._overflows = turn.usage.input, 0
        self.window.add(seq, AssistantMessage(turn.text, turn.calls, turn.native))
        self.window.count(turn.usage)

    def _weigh(self, turn: TurnCompleted) -> None:
        """Work out whether a reply is an answer, a part of one, or neither."""
        if turn.stop == "length" and self.batch:
            self.batch[-1].is_cut = True
        is_miss = turn.stop != "end" and all(each.is_cut for each in self.batch)
        self.misses = [*self.misses, turn] if is_miss else []
        self.reply, self.unanswered = None, turn if is_miss and not turn.calls else None
        if turn.calls:
            self._answer_so_far = ""
        elif turn.stop == "length":
            self._answer_so_far = _continued(self._answer_so_far, turn.text)
        elif turn.stop == "end":
            whole, self._answer_so_far = _continued(self._answer_so_far, turn.text), ""
            self.reply = turn if whole == turn.text else turn.model_copy(update={"text": whole})

    def _take_result(self, seq: int, result: ToolReturned) -> None:
        record = self.batch[result.index]
        record.returned_seq, record.result, self.seq = seq, result, seq
        if result.outcome == "fatal":
            self.fatal = result.text
        if all(each.result for each in self.batch):
            # Add all results at once and in call order, so no request has a call without a result.
            for each in self.batch:
                assert each.result
                call = each.as_written or each.call
                message = ToolMessage(call, each.result.text, each.result.outcome != "ok")
                each.message = self.window.add(each.returned_seq or seq, message).index
            self.rounds.append(self.batch)
            self.batch = []


def _continued(cut: str, rest: str) -> str:
    """Join a text that was cut off and its rest, which may repeat its last line or all of it."""
    for start in (0, cut.rstrip().rfind("\n") + 1):
        if (repeated := cut[start:].strip()) and rest.lstrip().startswith(repeated):
            return cut[: cut.index(repeated, start)] + rest.lstrip()
    return cut + rest
