"""The real `World`: models, judges and workspaces. Secrets are masked as text comes in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import anyio

from agents.builtin.hooks.permissions import leaves_the_sandbox
from agents.core.tool import Ahead, Arguments, Observation, ToolContext, ToolUse, WorldTool
from agents.llm.meter import Meter
from agents.shell_rules.assessment import assess
from agents.workspace.workspace import Workspace
from agents.workspace.workspaces import Workspaces
from hive.runtime.effects import CollectPatch, RunCheck, RunTrial, Start, UseTool, plain
from hive.runtime.host import Host
from hive.runtime.observer import RunObserver
from hive.runtime.services import Services
from judges.core.judge import Bill
from judges.core.point import AnyPoint, State
from judges.panel import Verdict
from store.events.bee import (
    AgentStarted,
    AgentStopped,
    ToolReturned,
    TurnCompleted,
    TurnFailed,
    WorldObserved,
)
from store.events.finding import CheckRan, FindingCheck
from store.events.patch import PatchCollected, TrialRan, TrialStarted
from store.events.playbook import PatchLayer
from store.masking import Masker
from store.projections.request import Request
from store.projections.session import Session

if TYPE_CHECKING:
    from hive.runtime.machines.dispatch import Dispatcher
    from hive.runtime.outside_agents import OutsideAgents

STREAM_POLL_SECONDS = 0.05


class LiveWorld:
    """Implements `agents.core.world.World`, which documents the methods."""

    def __init__(
        self,
        session: Session,
        services: Services,
        workspaces: Workspaces,
        masker: Masker,
        observer: RunObserver,
        tool_context: Callable[[str, Workspace], ToolContext],
        outside_agents: Callable[[], "OutsideAgents"],
        machines: "Dispatcher | None" = None,
    ) -> None:
        self._session = session
        self._services = services
        self._workspaces = workspaces
        self._masker = masker
        self._observer = observer
        self._machines = machines
        self._outside_agents = outside_agents
        self._streams: dict[str, list[str]] = {}
        self._host = Host(workspaces, masker, tool_context)

    async def complete(self, request: Request, meter: Meter) -> TurnCompleted | TurnFailed:
        self._services.meters[request.actor] = meter
        pieces = self._streams[request.actor] = []

        def preview(text: str) -> None:
            pieces.append(text)
            self._observer.preview(request.actor, partial(self._masked, pieces))

        try:
            return await self._services.models.complete(request, preview, meter)
        finally:
            del self._streams[request.actor]

    async def wait_for_streamed_text(self, actor: str, at_least: int) -> str:
        while len(text := self._masked(self._streams.get(actor, []))) < at_least:  # noqa: ASYNC110
            await anyio.sleep(STREAM_POLL_SECONDS)
        return text

    def _masked(self, pieces: list[str]) -> str:
        # The last word may be the start of a secret that cannot be recognised yet.
        return self._masker.mask("".join(pieces).rpartition(" ")[0])

    async def follow_agent(self, actor: str) -> AgentStarted | TurnCompleted | TurnFailed:
        return await self._outside_agents().follow(actor, await self._workspace_of(actor))

    async def stop_agent(self, actor: str) -> AgentStopped:
        return await self._outside_agents().stop(actor)

    async def pause(self, seconds: float) -> None:
        await anyio.sleep(seconds)

    async def judge(self, point: AnyPoint, state: State, call: int | None) -> Verdict:
        bill = self._services.bills.setdefault(call, Bill()) if call else None
        verdict = await self._services.panel.ask(point, state, bill)
        return replace(verdict, error=verdict.error and self._masker.mask(verdict.error))

    async def nearest(self, text: str, candidates: Mapping[str, str], count: int) -> list[str]:
        return await self._services.panel.nearest(text, candidates, count)

    async def use(
        self, bee: str, tool: WorldTool[Any], arguments: Arguments, ahead: Ahead = tuple
    ) -> ToolReturned:
        if self._machines:
            use = ToolUse(tool, arguments, ahead)
            if result := await self._use_elsewhere(self._machines, bee, use):
                return result
        is_unconfined = leaves_the_sandbox(self._session, bee, tool, arguments)
        workspace = await self._workspace_of(bee)
        return await self._host.use(bee, workspace, tool, arguments, is_unconfined=is_unconfined)

    async def observe(self, actor: str, what: str, observation: Observation) -> WorldObserved:
        seen = None
        if self._machines and isinstance(observation, ToolUse):
            seen = await self._use_elsewhere(self._machines, actor, observation, is_observed=True)
        seen = seen or await self._observe_here(actor, observation)
        return WorldObserved(what=what, text=seen.text, data=seen.data, failed=seen.outcome != "ok")

    async def check(self, actor: str, check: FindingCheck) -> CheckRan:
        bee = self._session.swarm.bees.get(actor)
        tree = check.edits[1] if check.edits else bee.lead.tree if bee else None
        effect = RunCheck(start=self._start, actor=actor, tree=tree, check=check)
        if not self._machines:
            return await self._host.check(effect)
        only_reads = assess(check.command).only_reads
        return cast(CheckRan, await self._machines.perform(effect, may_repeat=only_reads))

    async def collect(self, bee: str, layer: PatchLayer, commands: Sequence[str]) -> PatchCollected:
        tree = self._session.swarm.trees.get(bee)
        effect = CollectPatch(
            start=self._start, actor=bee, tree=tree, layer=layer, commands=tuple(commands)
        )
        if not self._machines or self._stays_here(bee):
            return await self._host.collect(effect, await self._workspace_of(bee))
        return cast(PatchCollected, await self._machines.perform(effect, may_repeat=True))

    async def run_trial(self, started: TrialStarted) -> TrialRan:
        effect = RunTrial(start=self._start, started=started)
        if self._machines:
            ran = cast(TrialRan, await self._machines.perform(effect, may_repeat=True))
            # The user's yes can give the tests what they lack only on the user's own machine.
            if not ran.lacks:
                return ran
        return await self._host.run_trial(effect)

    @property
    def _start(self) -> Start:
        return Start.of(self._session.started)

    async def _observe_here(self, actor: str, observation: Observation) -> ToolReturned:
        return await self._host.observe(actor, await self._workspace_of(actor), observation)

    async def _use_elsewhere(
        self, machines: "Dispatcher", actor: str, use: ToolUse, *, is_observed: bool = False
    ) -> ToolReturned | None:
        """Make a call on another machine, or return None if it must be made here."""
        tool = use.tool
        if not tool.is_portable(use.arguments) or (
            self._stays_here(actor) and not tool.uses_scratch
        ):
            return None
        effect = UseTool(
            start=self._start,
            actor=actor,
            tree=None if tool.uses_scratch else self._session.swarm.trees.get(actor),
            tool=tool.name,
            arguments=plain(use.arguments),
            is_observed=is_observed,
        )
        if tool.uses_scratch:
            return await machines.experiments.run(effect, use, partial(self._observe_here, actor))
        command = tool.command(use.arguments) if tool.is_shell else None
        only_reads = tool.read_only or bool(command and assess(command).only_reads)
        return cast(ToolReturned, await machines.perform(effect, may_repeat=only_reads))

    def _stays_here(self, actor: str) -> bool:
        """Whether an actor works in the user's checkout, or is a program with the user's login."""
        return self._session.is_chatting(actor) or bool(self._session.agents_of(actor))

    async def _workspace_of(self, bee: str) -> Workspace:
        """Return an actor's workspace. The queen of a chat works in the user's checkout."""
        started, tree = self._session.started, self._session.swarm.trees.get(bee)
        if self._session.is_chatting(bee):
            return self._workspaces.in_place(bee, self._session.checkout.tree)
        if self._machines and not self._stays_here(bee):
            return await self._machines.local_copy(bee, self._start, tree)
        return self._workspaces.of(bee, *started.commits, tree)
