"""Keeps an outside agent in step with its transcript, in both directions.

What hive has added to the transcript is passed on by the first way that is open: the answer to one
of hive's tools, steering, or a new prompt. A reply does not count while anything is still unsaid.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from agents.core.quoting import quoted
from agents.core.tool import Output
from agents.outside.conversation import Conversation
from agents.outside.loop import CORRECTED
from agents.outside.opening import EarlierSession
from agents.outside.program import AgentError, Launch
from agents.outside.steps import PromptEnded
from agents.workspace.excerpt import cut_middle
from agents.workspace.workspace import Workspace
from store.events.bee import AgentStarted, ToolSchema, TurnCompleted, Usage
from store.projections.request import AssistantMessage, RequestMessage, ToolMessage, UserMessage
from store.projections.transcript import Transcript, summary_of

TOOLS_NOTE = """\
# Your tools

Read, search, edit and run commands with your own tools. The swarm's tools are on the MCP server \
`hive`: {names}. Its messages come at the end of their results, or as new messages."""
SHELL_NOTE = """ Your own commands may have no network: for that, use hive's `shell`. If a call is \
refused, `board` tells you why. Call it before you finish, too."""
RESTARTED = "You were interrupted. Your files are as you left them. Go on from there."
RECAP = "# What has happened so far\n\nYou began this task earlier.\n\n{steps}"
NO_RESULT = "You stopped without a whole result. Go on, and end with your whole result as text."
REFUSED = "hive refused your call ({call}). {reason}"

MAX_RECAP_CHARACTERS = 60_000
MAX_RECAPPED_RESULT = 1500
MAX_NUDGES = 2


class Link:
    """One running agent. Create it with `open_link`."""

    def __init__(
        self, conversation: Conversation, transcript: Transcript, tools: Sequence[ToolSchema]
    ) -> None:
        self._conversation = conversation
        self._transcript = transcript
        self._tools = tools
        self._passed = 0
        """How many of the transcript's messages have been dealt with."""
        self._unsaid: list[str] = []
        self._reasons: list[str] = []
        """Why its last calls were refused, for which ACP has no place."""
        self._steered: list[str] = []
        """What steering has added to the running prompt. It is lost if that is cancelled."""
        self._nudges = 0
        self._is_new = True
        self.can_load = conversation.can_load

    async def follow(self) -> AgentStarted | TurnCompleted:
        """Pass on what is new, and return what the agent does next. Raise `AgentError`."""
        conversation = self._conversation
        if self._is_new:
            self._is_new, self._unsaid = False, self._opening()
            self._passed = len(self._transcript.messages)
            return conversation.started
        await self._pass_on()
        while isinstance(step := await conversation.next(), PromptEnded):
            if step.reason == "refusal":
                raise AgentError(f"{conversation.started.agent} refused. {step.text[:600]}".strip())
            steered, self._steered = self._steered, []
            if step.reason == "end_turn" and step.text:
                if not self._unsaid:
                    self._nudges, self._reasons = 0, []
                    return TurnCompleted(text=step.text, usage=conversation.take_usage())
                self._unsaid.append(CORRECTED)
            else:
                # Some agents end a prompt when a call is refused, which is no fault of theirs.
                self._nudges += not self._reasons
                self._unsaid = [*steered, *self._unsaid, NO_RESULT]
            if self._nudges > MAX_NUDGES:
                raise AgentError(f"{conversation.started.agent} gave no result ({step.reason}).")
            conversation.prompt(self._take_unsaid())
        return TurnCompleted(text=step.text, calls=(step.call,), usage=conversation.take_usage())

    async def result(self) -> Output:
        if self._conversation.allow():
            await self._steer()
        return await self._conversation.result()

    async def cancel(self) -> bool:
        """Cancel its prompt, and return whether it has stopped."""
        self._unsaid, self._steered = [*self._steered, *self._unsaid], []
        return await self._conversation.cancel()

    def take_usage(self) -> Usage:
        self._conversation.is_prompted = False
        return self._conversation.take_usage()

    async def _pass_on(self) -> None:
        conversation, step = self._conversation, self._conversation.step
        new, answer = self._transcript.messages[self._passed :], None
        self._passed += len(new)
        for message in new:
            if isinstance(message, UserMessage):
                self._unsaid.append(message.text)
            elif isinstance(message, ToolMessage) and step:
                answer = message
        if step and answer and step.kind == "hives":
            if step.is_abandoned:
                self._unsaid.append(_described(answer, limit=len(answer.text)))
            else:
                step.reply(f"{answer.text}\n\n{self._take_unsaid()}".strip(), failed=answer.failed)
        elif step and answer and step.kind == "asked" and not step.answered.is_set():
            self._reasons.append(REFUSED.format(call=summary_of(answer.call), reason=answer.text))
            step.reply(answer.text, failed=True)
            return  # The agent may now cancel its prompt, and drop what steering adds to it.
        if conversation.is_prompted:
            await self._steer()
        else:
            conversation.prompt(self._take_unsaid() or RESTARTED)

    async def _steer(self) -> None:
        text = "\n\n".join([*self._reasons, *self._unsaid])
        if text and await self._conversation.steer(text):
            self._steered.append(self._take_unsaid())

    def _take_unsaid(self) -> str:
        text = "\n\n".join(filter(None, [*self._reasons, *self._unsaid]))
        self._unsaid, self._reasons = [], []
        return text

    def _opening(self) -> list[str]:
        """Return what a process that has just started must be told."""
        messages = self._transcript.messages
        said = [n for n, each in enumerate(messages) if isinstance(each, AssistantMessage)]
        if self._conversation.started.is_continued and said:
            # Whatever came since its last reply may not have reached it.
            replies = [n for n in said if not getattr(messages[n], "calls", ())]
            since = messages[replies[-1] + 1 if replies else said[0] :]
            told = [each.text for each in since if isinstance(each, UserMessage)]
            results = (each for each in messages[said[-1] :] if isinstance(each, ToolMessage))
            return [*map(_described, results), *told, *[RESTARTED] * (replies[-1:] != said[-1:])]
        names = [tool.name for tool in self._tools]
        note = TOOLS_NOTE.format(names=", ".join(names)) + SHELL_NOTE * ("shell" in names)
        first, last = (said[0], said[-1] + 1) if said else (len(messages), len(messages))
        # Only what it did is shortened, and never what it was told.
        room = MAX_RECAP_CHARACTERS // max(len(said), 1)
        steps = (_described(each, min(room, MAX_RECAPPED_RESULT)) for each in messages[first:last])
        return [
            self._transcript.briefing.system,
            note,
            *(each.text for each in messages[:first]),
            *([RECAP.format(steps="\n\n".join(filter(None, steps)))] if said else []),
            *map(_described, messages[last:]),
        ]


def _described(message: RequestMessage, limit: int = MAX_RECAPPED_RESULT) -> str:
    shown = quoted(cut_middle(message.text, max(limit, 200)))
    match message:
        case ToolMessage(call=call):
            return f"Your call ({summary_of(call)}) gave:\n{shown}"
        case AssistantMessage(text=text):
            return text and f"You said:\n{shown}"
    return message.text


@asynccontextmanager
async def open_link(
    launch: Launch,
    workspace: Workspace,
    transcript: Transcript,
    tools: Sequence[ToolSchema],
    earlier: EarlierSession | None,
    patience: float,
) -> AsyncIterator[Link]:
    """Start an agent, which may stay silent for `patience` seconds, or raise `AgentError`."""
    async with Conversation(launch, workspace, tools, patience).running(earlier) as conversation:
        yield Link(conversation, transcript, tools)
