"""The real world: models, judges and workspaces. Text is masked here, as it comes in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import anyio
import structlog

from agents.tools.tool import Arguments, Output, ToolError, WorkspaceTool
from agents.workspace import Workspace, WorkspaceError, Workspaces
from hive.services import Services
from hive.trials import Trials
from hive.watcher import Watcher
from judges.panel import Verdict
from judges.point import AnyPoint, State
from store.events import (
    Layer,
    Outcome,
    PatchCollected,
    ToolReturned,
    Trial,
    TrialRan,
    TurnCompleted,
    TurnFailed,
)
from store.masking import Masker
from store.projections.request import Request
from store.projections.session import Session

LONGEST_RESULT = 30_000
PREVIEW = 2000


class RealWorld:
    def __init__(
        self,
        session: Session,
        services: Services,
        workspaces: Workspaces,
        masker: Masker,
        watcher: Watcher,
    ) -> None:
        self._session = session
        self._services = services
        self._workspaces = workspaces
        self._masker = masker
        self._watcher = watcher
        self._trials = Trials(workspaces, masker)

    async def complete(self, request: Request) -> TurnCompleted | TurnFailed:
        written = ""

        def preview(text: str) -> None:
            nonlocal written
            written = (written + text)[-PREVIEW:]
            # The last word may be the start of a secret that cannot be recognised yet.
            self._watcher.preview(request.actor, self._masker.mask(written.rpartition(" ")[0]))

        return await self._services.models.complete(request, preview)

    async def pause(self, seconds: float) -> None:
        await anyio.sleep(seconds)

    async def judge(self, point: AnyPoint, state: State) -> Verdict:
        verdict = await self._services.panel.ask(point, state)
        return replace(verdict, error=verdict.error and self._masker.mask(verdict.error))

    async def nearest(self, text: str, candidates: Mapping[str, str], count: int) -> list[str]:
        return await self._services.panel.nearest(text, candidates, count)

    async def use(self, bee: str, tool: WorkspaceTool[Any], arguments: Arguments) -> ToolReturned:
        workspace = self._workspace_of(bee)
        try:
            await workspace.prepare()
            outcome, output = await self._run(tool, arguments, workspace)
            return ToolReturned(
                tool=tool.name,
                outcome=outcome,
                text=_clipped(self._masker.mask(output.text), workspace),
                data=self._masker.mask_json(output.data),
                change=None if tool.read_only else await workspace.checkpoint(),
            )
        except WorkspaceError as error:
            return ToolReturned(tool=tool.name, outcome="fatal", text=self._masker.mask(str(error)))

    async def collect(self, bee: str, layer: Layer, commands: Sequence[str]) -> PatchCollected:
        return await self._trials.collect(self._workspace_of(bee), layer, commands)

    async def try_out(self, trial: Trial) -> TrialRan:
        return await self._trials.run(self._session.started, trial)

    def _workspace_of(self, bee: str) -> Workspace:
        started, tree = self._session.started, self._session.swarm.trees.get(bee)
        return self._workspaces.of(bee, started.head, started.base, tree)

    async def _run(
        self, tool: WorkspaceTool[Any], arguments: Arguments, workspace: Workspace
    ) -> tuple[Outcome, Output]:
        try:
            return "ok", await tool.run(arguments, workspace)
        except ToolError as refusal:
            return "error", Output(str(refusal))
        except WorkspaceError:
            raise
        except Exception as error:
            # Whatever a bee's arguments set off in a tool, it costs the swarm only this call.
            structlog.get_logger().debug("tool failed", tool=tool.name, exc_info=True)
            return "error", Output(f"The tool failed: {type(error).__name__}: {error}")


def _clipped(text: str, workspace: Workspace) -> str:
    if len(text) <= LONGEST_RESULT:
        return text
    path, half = workspace.keep_output(text), LONGEST_RESULT // 2 - 100
    gap = f"[{len(text) - 2 * half} characters left out here; `read` or `grep` them in {path}]"
    return f"{text[:half]}\n{gap}\n{text[-half:]}"
