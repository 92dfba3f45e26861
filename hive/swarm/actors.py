"""Runs the actors of one epoch. A live run, a resume, a fork and a replay all come through here."""

from collections.abc import Mapping
from typing import Any

import anyio

from agents import bee, progress
from agents.brains.probe import Probe
from agents.judging import Judging
from agents.kit import Kit
from agents.tools.tool import Tool
from agents.world import World
from hive.swarm.conflicts import Confirmer
from hive.swarm.conversation import Conversation
from hive.swarm.keeper import Keeper
from hive.swarm.listener import Listener
from hive.swarm.queen import Queen
from hive.swarm.spawner import Spawner
from store.errors import sole_error
from store.events.event import KEEPER, QUEEN
from store.journal import Journal, Scribe


async def run_actors(
    scribe: Scribe, world: World, tools: Mapping[str, Tool[Any]], probes: Mapping[str, Probe]
) -> None:
    """Go on from wherever the session stands, until the queen or the user finishes it."""
    with sole_error():
        async with anyio.create_task_group() as tasks:
            judging = Judging(scribe.session.terms, world, tasks, is_live=scribe.is_live)
            kit = Kit(world, judging, tools, probes)

            def start_bee(name: str) -> None:
                tasks.start_soon(bee.live, Journal(scribe, name), kit)

            tasks.start_soon(Keeper(Journal(scribe, KEEPER), kit).run)
            tasks.start_soon(Confirmer(Journal(scribe, KEEPER, "confirm"), kit).run)
            tasks.start_soon(Listener(Journal(scribe, QUEEN, "listen"), kit).run)
            tasks.start_soon(progress.narrate, Journal(scribe, QUEEN, "status"), kit)
            tasks.start_soon(progress.keep_warm, Journal(scribe, QUEEN, "cache"), kit)
            for name in scribe.session.swarm.bees:
                start_bee(name)
            tasks.start_soon(Spawner(Journal(scribe, QUEEN, "spawn"), kit, start_bee).run)
            queen = Conversation if scribe.session.started.playbook.converses else Queen
            tasks.start_soon(queen(Journal(scribe, QUEEN), kit).run)
            await scribe.until(lambda: scribe.session.finish is not None)
            tasks.cancel_scope.cancel()
