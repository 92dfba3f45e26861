"""Everything outside the log that an actor can touch. It is reached only inside an effect."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Protocol

from agents.reach import Look
from agents.tools.tool import Arguments, WorldTool
from judges.panel import Verdict
from judges.point import AnyPoint, State
from store.events.bee import Observed, ToolReturned, TurnCompleted, TurnFailed
from store.events.finding import CheckRan, FindingCheck
from store.events.patch import PatchCollected, Trial, TrialRan
from store.events.playbook import Layer
from store.projections.request import Request


class World(Protocol):
    async def complete(self, request: Request) -> TurnCompleted | TurnFailed: ...

    async def pause(self, seconds: float) -> None: ...

    async def written(self, actor: str, at_least: int) -> str:
        """Wait until an actor's model call has streamed that many characters, and return them."""

    async def use(self, bee: str, tool: WorldTool[Any], arguments: Arguments) -> ToolReturned: ...

    async def observe(self, actor: str, what: str, look: Look) -> Observed: ...

    async def check(self, actor: str, check: FindingCheck) -> CheckRan: ...

    async def collect(self, bee: str, layer: Layer, commands: Sequence[str]) -> PatchCollected: ...

    async def try_out(self, trial: Trial) -> TrialRan: ...

    async def judge(self, point: AnyPoint, state: State) -> Verdict: ...

    async def nearest(self, text: str, candidates: Mapping[str, str], count: int) -> list[str]: ...


class Nowhere:
    """The world of a replay, in which no effect runs."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AssertionError(f"A replay reached for the world: {name}")
