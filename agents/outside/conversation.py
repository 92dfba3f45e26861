"""The ACP client of one outside agent. It turns what the agent does into steps, one at a time.

The agent may run calls side by side. hive allows them one at a time, in the order in which they
were announced, and records those that do not ask as they end.
"""

from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import takewhile
from typing import Any

import acp
import anyio
from acp import schema
from acp.client import ClientSideConnection
from anyio.abc import TaskGroup
from pydantic import ValidationError

from agents.core.tool import Output
from agents.outside.opening import EarlierSession, SessionOpener
from agents.outside.program import AgentError, Launch, Program, explained, open_in_workspace
from agents.outside.reports import CallReport
from agents.outside.sockets import Sockets
from agents.outside.steps import AgentStep, AgentText, PromptEnded
from agents.outside.tools import AgentEdit
from agents.outside.usage import AgentUsage, tokens_in
from agents.workspace.workspace import Workspace
from store.events.bee import AgentStarted, ToolCall, ToolSchema, Usage

OVERLAP_SECONDS = 10
"""How long a running call may hold up the record of what the agent has done since."""
ORDER_SECONDS = 3
"""How long a call that asks waits for one that was announced before it to ask, or to end."""
ANSWER_SECONDS = 5
"""How long an agent has to acknowledge steering or cancelling."""
SETTLE_SECONDS = 0.05
MAX_TEXT_CHARACTERS = 1_000_000
MAX_OPEN_CALLS = 10_000
ONLY_ALWAYS = "It did not run: the agent offers no way to allow it once. Update the agent."


class Conversation:
    """One process of an agent, and one session in it. It is alive inside `running`."""

    _program: Program
    _connection: ClientSideConnection
    _tasks: TaskGroup
    started: AgentStarted

    def __init__(
        self, launch: Launch, workspace: Workspace, tools: Sequence[ToolSchema], patience: float
    ) -> None:
        self._launch = launch
        self._workspace = workspace
        self._tools = tools
        self._answers: deque[str] = deque(maxlen=20)
        """How hive's last answers began. They hold bees' own words, so are no evidence."""
        self._patience = patience
        self._sockets = Sockets(workspace, tools, self._call_hives_tool, launch.definition.skipped)
        self._steps: deque[AgentStep | PromptEnded | AgentError] = deque()
        self._changed = anyio.Event()
        self._reports: dict[str, CallReport] = {}
        """The calls that have begun and have no step yet, or that wait for their result."""
        self._asked: dict[str, AgentStep] = {}
        self._recorded: set[str] = set()
        self._in_line: list[CallReport] = []
        """The calls that have asked, and wait for earlier ones."""
        self._waiting: list[AgentStep] = []
        self._text = AgentText()
        self._usage = AgentUsage()
        self._session = ""
        self.can_load = False
        self.is_prompted = False
        self.step: AgentStep | None = None
        """The last call that `next` has returned."""

    def prompt(self, text: str) -> None:
        self.is_prompted = True
        self._text.begin_prompt()
        self._recorded.clear()
        self._asked.clear()
        self._tasks.start_soon(self._run_prompt, text)

    async def steer(self, text: str) -> bool:
        """Add a message to the running prompt, and return whether the agent took it."""
        if not self.started.steers:
            return False
        # Claude Code would put it off until the prompt's end while it waits for a permission.
        await anyio.sleep(SETTLE_SECONDS)
        if self._waiting or self._in_line or self._has_ended:
            return False
        self._text.is_steered = True
        params = {
            "sessionId": self._session,
            "prompt": [{"type": "text", "text": text}],
            "_meta": {"steering": {"idleBehavior": "promptRequired"}},
        }
        with anyio.move_on_after(ANSWER_SECONDS), suppress(acp.RequestError, ConnectionError):
            answer = await self._connection.ext_method("session/steering", params)
            return isinstance(answer, dict) and answer.get("outcome") == "injected"
        return False

    async def next(self) -> AgentStep | PromptEnded:
        """Wait for what the agent does next, or raise `AgentError`."""
        await self._wait(lambda: bool(self._steps))
        step = self._steps[0]
        if (
            isinstance(step, AgentStep)
            and step.kind == "hives"
            and await self._workspace.has_changed()
        ):
            # Otherwise it could quote its own words from a file.
            unreported = {"about": "Changes that it has not reported.", "unasked": True}
            step = AgentStep("reported", ToolCall(id="", tool=AgentEdit.name, arguments=unreported))
        else:
            self._steps.popleft()
        if isinstance(step, AgentError):
            raise step
        self.step = step if isinstance(step, AgentStep) else None
        self.is_prompted = self.step is not None
        return step

    def allow(self) -> bool:
        """Let the last call go ahead, and return whether it has been waiting for that."""
        if is_waiting := bool(self.step and self.step.kind == "asked"):
            assert self.step
            self.step.reply("", failed=False)
        return is_waiting

    async def result(self) -> Output:
        """Wait for the result of the last call, which must have been allowed."""
        if not (self.step and (report := self.step.report)):
            return Output("[no output]")
        if self.step.kind == "asked":
            try:
                await self._wait(lambda: report.is_finished or bool(self._steps))
                with anyio.move_on_after(OVERLAP_SECONDS):
                    await self._wait(lambda: report.is_finished or self._has_ended)
            except AgentError as error:
                self._steps.append(error)
            if not report.is_finished and not self._has_ended:
                self._recorded.discard(report.id)  # Its end will be a step of its own.
        return (
            Output("[hive's own answer]") if report.repeats(self._answers) else report.as_output()
        )

    async def cancel(self) -> bool:
        """Cancel the running prompt, and return whether the agent has stopped."""
        for step in self._waiting:
            step.reply("hive has stopped this work.", failed=True)
        if self.is_prompted:
            with anyio.move_on_after(ANSWER_SECONDS), suppress(AgentError, ConnectionError):
                await self._connection.cancel(session_id=self._session)
                while not self._has_ended:
                    for step in self._waiting:
                        step.reply("hive has stopped this work.", failed=True)
                    await self._wait(lambda: self._has_ended or bool(self._waiting))
                    await anyio.lowlevel.checkpoint()
        has_stopped = not self.is_prompted or any(isinstance(s, PromptEnded) for s in self._steps)
        self._steps.clear()
        self.is_prompted, self.step = False, None
        return has_stopped

    def take_usage(self) -> Usage:
        return self._usage.take(is_prompted=self.is_prompted)

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        match update:
            case schema.UsageUpdate(cost=schema.Cost(amount=amount, currency="USD")):
                self._usage.update_cost(amount)
            case _ if not self.is_prompted:
                pass  # A session that is being loaded repeats its history.
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._text.add(text, update.message_id)
                if len(self._text.latest) > MAX_TEXT_CHARACTERS:
                    self._text.latest = ""
                    self._add(await self._program.error("writes without end"))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                report = self._update(update)
                if report.is_finished:
                    self._finish(report)
                if len(self._reports) + len(self._steps) > MAX_OPEN_CALLS:
                    self._reports.clear()
                    self._steps.appendleft(await self._program.error("reports calls without end"))
        self._wake()

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        report = self._update(tool_call)
        await self._await_turn(report)
        is_refused = not self.is_prompted
        is_hives = report.is_of(self._tools)
        if self.is_prompted and not is_hives:
            step = self._step_of(report, asks=True)
            # An agent may ask about one call twice, as for a command and for its folder.
            before = self._asked.get(report.id)
            if not (before and before.call == step.call and before.answer):
                self._asked[report.id] = before = step
                await self._ask_hive(step)
            is_refused = not before.answer or before.answer[1]
        # Never "always" for its own tools, as it would stop asking, or change the user's settings.
        wanted = ["reject_once"] if is_refused else ["allow_once", *["allow_always"] * is_hives]
        if option := next((each for kind in wanted for each in options if each.kind == kind), None):
            chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            return schema.RequestPermissionResponse(outcome=chosen)
        report.remark = "" if is_refused else ONLY_ALWAYS
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def create_terminal(self, **_: Any) -> None:
        """hive offers none, and the library would answer as if that had worked."""
        raise acp.RequestError.method_not_found("terminal/create")

    async def _await_turn(self, report: CallReport) -> None:
        """Keep a test from running before the edits that the same reply has put ahead of it."""
        earlier = [*takewhile(lambda each: each is not report, self._reports.values())]
        deadline = anyio.current_time() + ORDER_SECONDS
        self._in_line.append(report)
        try:
            while earlier := [each for each in earlier if self._may_yet_ask(each)]:
                for each in earlier if anyio.current_time() > deadline else ():
                    each.is_passed_over = each not in self._in_line
                await anyio.sleep(SETTLE_SECONDS)
        finally:
            self._in_line.remove(report)

    def _may_yet_ask(self, report: CallReport) -> bool:
        is_open = report.id in self._reports and report.id not in self._recorded
        return is_open and not (report.is_passed_over or report.is_of(self._tools))

    async def _call_hives_tool(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        # Its report of an earlier call comes by another pipe, and may be a moment behind.
        await anyio.sleep(SETTLE_SECONDS)
        if not self.is_prompted:
            return "hive's tools work only while you work on hive's prompt.", True
        self._text.begin_call()
        call = ToolCall(id=name, tool=name, arguments=arguments)
        step = AgentStep("hives", call, self._text.take_before_call())
        await self._ask_hive(step)
        assert step.answer
        if step.answer[0]:
            self._answers.append(step.answer[0][:100])
        return step.answer

    async def _ask_hive(self, step: AgentStep) -> None:
        self._waiting.append(step)
        self._add(step)
        try:
            await step.answered.wait()
        finally:
            step.is_abandoned = not step.answered.is_set()
            self._waiting.remove(step)

    def _update(self, update: Any) -> CallReport:
        if update.tool_call_id not in self._reports and update.tool_call_id not in self._recorded:
            self._text.begin_call()
        report = self._reports.setdefault(update.tool_call_id, CallReport(update.tool_call_id))
        report.update(update.model_dump(mode="json", by_alias=True, exclude_none=True))
        return report

    def _finish(self, report: CallReport) -> None:
        """Add the step of a call that has ended, unless it has one."""
        del self._reports[report.id]
        is_hives = report.is_of(self._tools) or report.repeats(self._answers)
        if report.id not in self._recorded and not is_hives:
            self._add(self._step_of(report, asks=False))

    def _step_of(self, report: CallReport, *, asks: bool) -> AgentStep:
        self._recorded.add(report.id)
        call = report.as_call(self._workspace, self._launch.definition.commands, asks=asks)
        return AgentStep(
            "asked" if asks else "reported", call, self._text.take_before_call(), report
        )

    async def _run_prompt(self, text: str) -> None:
        try:
            ended = await self._connection.prompt(
                session_id=self._session, prompt=[schema.TextContentBlock(type="text", text=text)]
            )
        except (acp.RequestError, ConnectionError, ValidationError) as error:
            self._add(await explained(error, self._launch, self._program))
            return
        self._usage.tokens = tokens_in(self._program.last_result)
        for report in list(self._reports.values()):
            self._finish(report)
        self._add(PromptEnded(ended.stop_reason, self._text.latest.strip()))

    @property
    def _has_ended(self) -> bool:
        return bool(self._steps) and not isinstance(self._steps[-1], AgentStep)

    def _add(self, step: AgentStep | PromptEnded | AgentError) -> None:
        self._steps.append(step)
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()

    async def _wait(self, holds: Callable[[], bool]) -> None:
        """Wait for a condition. Raise `AgentError` if the agent goes, or stays silent too long."""
        since = anyio.current_time()
        while not holds():
            if self._program.gone.is_set():
                raise await self._program.error()
            if self._sockets.running_commands:
                since = anyio.current_time()
            if anyio.current_time() > max(since, self._program.heard_at) + self._patience:
                raise await self._program.error(f"said nothing for {self._patience:g} s")
            with anyio.move_on_after(0.5):
                await self._changed.wait()

    @asynccontextmanager
    async def running(self, earlier: EarlierSession | None) -> AsyncIterator["Conversation"]:
        """Start the agent, or raise `AgentError`. Leaving the block ends all its processes."""
        client: Any = self
        async with (
            self._sockets.serving(),
            open_in_workspace(self._launch, self._workspace, self._sockets) as self._program,
            anyio.create_task_group() as self._tasks,
        ):
            self._connection = ClientSideConnection(client, self._program)
            try:
                parts = (self._program, self._connection, self._workspace, self._sockets)
                opened = await SessionOpener(self._launch, *parts, earlier).run(self._patience)
                self.started, self.can_load = opened.started, opened.can_load
                self._session = opened.started.session
                is_continued = opened.started.is_continued
                self._usage.charged = earlier.cost if earlier and is_continued else 0.0
                yield self
            finally:
                self._tasks.cancel_scope.cancel()
                with anyio.move_on_after(ANSWER_SECONDS, shield=True):
                    await self._connection.close()
