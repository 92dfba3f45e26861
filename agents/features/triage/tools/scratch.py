"""The base class of triage's tools, which all work in the session's scratch workspace."""

from abc import abstractmethod

from agents.core.tool import A, Output, ToolContext, WorldTool
from agents.workspace.workspace import Workspace


class ScratchTool(WorldTool[A]):
    read_only = True
    """A call sets up the files that it needs, so it is safe to repeat and needs no checkpoint."""
    uses_scratch = True

    async def use(self, arguments: A, context: ToolContext) -> Output:
        async with context.scratch() as workspace:
            return await self.run(arguments, workspace)

    @abstractmethod
    async def run(self, arguments: A, workspace: Workspace) -> Output:
        """Carry out the call. No other call uses the workspace meanwhile."""
