"""`World`: the interface to everything outside the log, such as models, tools and judges.

Call its methods only inside `Journal.perform`, so that a replay can return the recorded outcome
instead. `hive/runtime/live_world.py` has the real implementation.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Protocol

from agents.core.tool import Ahead, Arguments, Observation, WorldTool
from agents.llm.meter import Meter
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
from store.journal.journal import Interrupt, Journal
from store.projections.request import Request


class World(Protocol):
    """The effects that an actor can have."""

    async def complete(self, request: Request, meter: Meter) -> TurnCompleted | TurnFailed:
        """Make one model call. `meter` says what it has used, even if it is cancelled."""

    async def follow_agent(self, actor: str) -> AgentStarted | TurnCompleted | TurnFailed:
        """Tell an actor's outside agent what is new in its transcript, and return its next step."""

    async def stop_agent(self, actor: str) -> AgentStopped:
        """Cancel what an actor's outside agent is doing."""

    async def pause(self, seconds: float) -> None: ...

    async def wait_for_streamed_text(self, actor: str, at_least: int) -> str:
        """Wait until an actor's model call has streamed that many characters, and return them."""

    async def use(
        self, bee: str, tool: WorldTool[Any], arguments: Arguments, ahead: Ahead = tuple
    ) -> ToolReturned:
        """Run a tool for an actor. Idle machines may start on the calls that are `ahead`."""

    async def observe(self, actor: str, what: str, observation: Observation) -> WorldObserved:
        """Run an observation for an actor. `what` names it in the log."""

    async def check(self, actor: str, check: FindingCheck) -> CheckRan:
        """Run a finding's check in a clean workspace."""

    async def collect(self, bee: str, layer: PatchLayer, commands: Sequence[str]) -> PatchCollected:
        """Collect a worker's changes as a patch. `commands` are those that will test it."""

    async def run_trial(self, started: TrialStarted) -> TrialRan:
        """Apply patches to a clean workspace, and run the gate's commands there."""

    async def judge(self, point: AnyPoint, state: State, call: int | None) -> Verdict:
        """Ask a decision point's judges. `call` is the `seq` of its reservation, if it has one."""

    async def nearest(self, text: str, candidates: Mapping[str, str], count: int) -> list[str]:
        """Return the keys of the `count` candidates that are most similar to `text`."""


class ReplayWorld:
    """The world of a replay. No effect may run there, so using any method is a bug."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AssertionError(f"A replay must run no effect, but called World.{name}")


async def observe(
    journal: Journal,
    world: World,
    what: str,
    observation: Observation,
    cause: int | None = None,
    interrupt: Interrupt[WorldObserved] | None = None,
) -> WorldObserved:
    """Run an observation through the journal, record its result, and return it."""
    observed = await journal.perform(
        (WorldObserved,), lambda: world.observe(journal.actor, what, observation), interrupt
    )
    # Use the current name, so that a replay diverges here if it now observes something else.
    observed = observed.model_copy(update={"what": what})
    await journal.record(observed if cause is None else (observed, cause))
    return observed
