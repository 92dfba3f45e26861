"""Looks at the world outside a tool call, and records what was seen."""

from agents.reach import Look
from agents.world import World
from store.events.bee import Observed
from store.journal import Interrupt, Journal


async def observe(
    journal: Journal,
    world: World,
    what: str,
    look: Look,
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
