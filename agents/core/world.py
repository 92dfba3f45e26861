"""Everything outside the log that an actor can touch. It is reached only inside an effect."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Protocol

from agents.core.tool import Arguments, Observation, WorldTool
from judges.core.point import AnyPoint, State
from judges.panel import Verdict
from store.events.bee import Observed, ToolReturned, TurnCompleted, TurnFailed
from store.events.finding import CheckRan, FindingCheck
from store.events.patch import PatchCollected, Trial, TrialRan
from store.events.playbook import PatchLayer
from store.journal.journal import Interrupt, Journal
from store.projections.request import Request


class World(Protocol):
    async def complete(self, request: Request) -> TurnCompleted | TurnFailed: ...

    async def pause(self, seconds: float) -> None: ...

    async def written(self, actor: str, at_least: int) -> str:
        """Wait until an actor's model call has streamed that many characters, and return them."""

    async def use(self, bee: str, tool: WorldTool[Any], arguments: Arguments) -> ToolReturned: ...

    async def observe(self, actor: str, what: str, look: Observation) -> Observed: ...

    async def check(self, actor: str, check: FindingCheck) -> CheckRan: ...

    async def collect(
        self, bee: str, layer: PatchLayer, commands: Sequence[str]
    ) -> PatchCollected: ...

    async def run_trial(self, trial: Trial) -> TrialRan: ...

    async def judge(self, point: AnyPoint, state: State) -> Verdict: ...

    async def nearest(self, text: str, candidates: Mapping[str, str], count: int) -> list[str]: ...


class ReplayWorld:
    """The world of a replay, in which no effect runs."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AssertionError(f"A replay reached for the world: {name}")


async def observe(
    journal: Journal,
    world: World,
    what: str,
    look: Observation,
    cause: int | None = None,
    unless: Interrupt[Observed] | None = None,
) -> Observed:
    seen = await journal.perform(
        (Observed,), lambda: world.observe(journal.actor, what, look), unless
    )
    # The name is today's, so a replay that looks at something else parts from the record here.
    seen = seen.model_copy(update={"what": what})
    await journal.record(seen if cause is None else (seen, cause))
    return seen
