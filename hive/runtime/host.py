"""Runs effects in this machine's workspaces, for a run of its own or for one that it has joined."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import Any

import structlog

from agents.builtin.checks import run_check
from agents.builtin.tools.shell import Shell
from agents.core.tool import (
    Arguments,
    Observation,
    Output,
    ToolContext,
    ToolError,
    ToolUse,
    WorldTool,
    clipped,
)
from agents.workspace.errors import WorkspaceError
from agents.workspace.workspace import Workspace
from agents.workspace.workspaces import Workspaces
from hive.runtime.effects import CollectPatch, RunCheck, RunTrial
from hive.runtime.patch_checks import PatchChecker
from store.events.bee import Outcome, ToolReturned
from store.events.finding import CheckRan
from store.events.patch import PatchCollected, TrialRan
from store.masking import Masker


class Host:
    """Each method returns an event, which holds the error if the effect failed."""

    def __init__(
        self,
        workspaces: Workspaces,
        masker: Masker,
        tool_context: Callable[[str, Workspace], ToolContext],
    ) -> None:
        self._workspaces = workspaces
        self._masker = masker
        self._tool_context = tool_context
        self._patch_checker = PatchChecker(workspaces, masker)

    async def use(
        self,
        actor: str,
        workspace: Workspace,
        tool: WorldTool[Any],
        arguments: Arguments,
        *,
        is_unconfined: bool = False,
    ) -> ToolReturned:
        """Run a tool, shorten its result, and take a checkpoint if it may have changed files."""
        try:
            if tool.changes_files:
                written = map(workspace.translate, tool.writes(arguments))
                workspace.surroundings.will_write(workspace.root / path for path in written)
                await workspace.begin_call(tool.writes(arguments), tool.command(arguments) or "")
            with workspace.unconfined() if is_unconfined else nullcontext():
                outcome, output = await _run(
                    tool.use(arguments, self._tool_context(actor, workspace))
                )
            text = self._masker.mask(output.text)
            result = ToolReturned(
                tool=tool.name,
                outcome=outcome,
                # Clipping saves the text where the bee can read it, so screening must come first.
                text=text if tool.untrusted else await clipped(text, workspace),
                data=self._masker.mask_json(output.data),
                change=await workspace.checkpoint() if tool.changes_files else None,
            )
            if isinstance(tool, Shell):
                await workspace.expect_command()
            return result
        except WorkspaceError as error:
            return ToolReturned(tool=tool.name, outcome="fatal", text=self._masker.mask(str(error)))

    async def observe(
        self, actor: str, workspace: Workspace, observation: Observation
    ) -> ToolReturned:
        """Run an observation, and return all of its result."""
        try:
            outcome, output = await _run(observation(self._tool_context(actor, workspace)))
        except WorkspaceError as error:
            outcome, output = "fatal", Output(str(error))
        text, data = self._masker.mask(output.text), self._masker.mask_json(output.data)
        tool = observation.tool.name if isinstance(observation, ToolUse) else ""
        return ToolReturned(tool=tool, outcome=outcome, text=text, data=data)

    async def check(self, effect: RunCheck) -> CheckRan:
        return await run_check(self._workspaces, effect.check, *effect.start.commits, effect.tree)

    async def collect(self, effect: CollectPatch, workspace: Workspace) -> PatchCollected:
        layer, commands = effect.layer, effect.commands
        return await self._patch_checker.collect(workspace, layer, commands, effect.start)

    async def run_trial(self, effect: RunTrial) -> TrialRan:
        return await self._patch_checker.run(effect.start, effect.started)


async def _run(effect: Awaitable[Output]) -> tuple[Outcome, Output]:
    """Await a tool or an observation, and turn any error but a broken workspace into a result."""
    try:
        return "ok", await effect
    except ToolError as refusal:
        return "error", Output(str(refusal))
    except WorkspaceError:
        raise
    except Exception as error:
        # An unexpected error in a tool fails only this call, and not the whole swarm.
        structlog.get_logger().debug("tool failed", exc_info=True)
        return "error", Output(f"The tool failed: {type(error).__name__}: {error}")
