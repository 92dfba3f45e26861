"""Runs the actors of one epoch. A live run, a resume, a fork and a replay all come through here."""

from collections.abc import Mapping
from typing import Any

import anyio

from agents import bee
from agents.core.actor_context import ActorContext
from agents.core.brains.probe import Probe
from agents.core.judging import JudgeClient
from agents.core.tool import Tool
from agents.core.world import World
from agents.registry import BACKGROUND, PROVIDERS
from hive.swarm.board_manager import BoardManager
from hive.swarm.chat_queen import ChatQueen
from hive.swarm.conflicts import ConflictChecker
from hive.swarm.message_classifier import MessageClassifier
from hive.swarm.queen import Queen
from hive.swarm.spawner import Spawner
from store.errors import unwrap_exception_group
from store.events.event import BOARD, QUEEN
from store.journal.journal import Journal, JournalBackend


async def run_actors(
    backend: JournalBackend,
    world: World,
    tools: Mapping[str, Tool[Any]],
    probes: Mapping[str, Probe],
) -> None:
    """Start every actor from the session's current state, and return once it is finished."""
    with unwrap_exception_group():
        async with anyio.create_task_group() as tasks:
            judges = JudgeClient(backend.session.terms, world, tasks, is_live=backend.is_live)
            context = ActorContext(world, judges, tools, probes, PROVIDERS)

            def start_bee(name: str) -> None:
                tasks.start_soon(bee.run_bee, Journal(backend, name), context)

            tasks.start_soon(BoardManager(Journal(backend, BOARD), context).run)
            tasks.start_soon(ConflictChecker(Journal(backend, BOARD, "confirm"), context).run)
            tasks.start_soon(MessageClassifier(Journal(backend, QUEEN, "listen"), context).run)
            for branch, task in BACKGROUND.items():
                tasks.start_soon(task, Journal(backend, QUEEN, branch), context)
            for name in backend.session.swarm.bees:
                start_bee(name)
            tasks.start_soon(Spawner(Journal(backend, QUEEN, "spawn"), context, start_bee).run)
            queen = ChatQueen if backend.session.started.playbook.converses else Queen
            tasks.start_soon(queen(Journal(backend, QUEEN), context).run)
            await backend.until(lambda: backend.session.finish is not None)
            tasks.cancel_scope.cancel()
