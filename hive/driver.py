"""Drives a session for one epoch, in the real world, and cleans up however it ends."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

import anyio

from agents import sandbox
from agents.capabilities.installed import Installed
from agents.catalogue import TOOLS
from agents.lessons.grounds import follow_findings
from agents.lessons.library import Library, open_library
from agents.probes import PROBES
from agents.reach import Reach
from agents.residents import Residents, open_residents
from agents.sandbox import Sandbox
from agents.workspace import Checkout, Workspaces
from agents.workspace.source import secrets_in_root
from hive import copies
from hive.amending import amend
from hive.folders import data_folder
from hive.inventory import take_inventory
from hive.rechecks import rechecks
from hive.services import Services, open_services
from hive.settings import Settings
from hive.swarm.actors import run_actors
from hive.watcher import Watcher
from hive.world import RealWorld
from store.errors import sole_error
from store.events.bee import BeeFinished
from store.events.event import USER, Event, Payload
from store.events.playbook import Playbook
from store.events.session import SessionFinished, Terms
from store.journal import Journal
from store.live import open_scribe
from store.log import Log
from store.masking import Masker
from store.projections.finding import Finding
from store.projections.session import Session
from store.summaries import save_summary

RECHECK_SECONDS = 2


@dataclass(frozen=True)
class Driver:
    log: Log
    checkout: Checkout
    services: Services
    workspaces: Workspaces
    masker: Masker
    watcher: Watcher
    sandbox: Sandbox | None
    library: Library
    installed: Installed
    environ: Mapping[str, str]

    def terms(self, playbook: Playbook) -> Terms:
        surroundings = {
            "sandbox": self.sandbox.name if self.sandbox else None,
            "network": self.services.settings.workspace.network,
            "attended": self.watcher.is_a_person,
            "diagnosed": self.services.settings.diagnostics.endings(self.environ),
        }
        return self.services.terms(playbook).model_copy(update=surroundings)

    async def drive(self, session: Session, opening: Sequence[Payload]) -> None:
        """Record the events that open the epoch, then run the actors until the queen is done."""
        self.watcher.masker = self.masker
        self.watcher.begin(session)
        if self.sandbox is None and self.services.settings.permissions != "full":
            self.watcher.warn(
                f"No sandbox: {sandbox.why_not()} Rules and approvals stand in for it."
            )
        try:
            await self._run(session, opening)
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True):
                await self._record_interruption(session)
            raise
        finally:
            await self.workspaces.close()
        await follow_findings(self.log, session)
        await save_summary(self.log, session)
        if session.board.fallen():
            await copies.pass_on(self.log, session)

    async def _run(self, session: Session, opening: Sequence[Payload]) -> None:
        async with (
            open_residents() as residents,
            open_scribe(self.log, session, partial(self._committed, residents)) as scribe,
        ):
            world = self._world(session, residents)
            user = Journal(scribe, USER)
            if opening:
                await user.record(*opening)
            if changes := await copies.overdue(self.log, session.board):
                await user.record(*changes)
            await self._recheck(user)
            with sole_error():
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._keep_rechecking, user)
                    tasks.start_soon(self.watcher.attend, user.branch("answers"))
                    await run_actors(scribe, world, TOOLS, PROBES)
                    tasks.cancel_scope.cancel()

    def _committed(self, residents: Residents, event: Event) -> None:
        if isinstance(event.data, BeeFinished):
            residents.dismiss_those_of(event.actor)
        self.watcher.event(event)

    def _world(self, session: Session, residents: Residents) -> RealWorld:
        reach = partial(
            Reach,
            residents=residents,
            library=self.library,
            installed=self.installed,
            web=self.services.settings.web,
            diagnostics=self.services.settings.diagnostics,
            masker=self.masker,
            environ=self.environ,
        )
        return RealWorld(session, self.services, self.workspaces, self.masker, self.watcher, reach)

    async def _keep_rechecking(self, user: Journal) -> None:
        passed_on: list[Finding] = []
        while True:
            await anyio.sleep(RECHECK_SECONDS)
            fallen = user.session.board.fallen()
            await self._recheck(user)
            if fallen != passed_on:
                # What a bee retracts reaches other sessions now, however long this one runs.
                await copies.pass_on(self.log, user.session)
                passed_on = fallen

    async def _recheck(self, user: Journal) -> None:
        """The user may go on editing while the swarm works on its copies."""
        await self.library.attend(user)
        if findings := user.session.board.shown():
            started = user.session.started
            if news := await anyio.to_thread.run_sync(rechecks, findings, started, self.checkout):
                await user.record(*news)

    async def _record_interruption(self, session: Session) -> None:
        if session.seq and not session.finish:
            ending = [SessionFinished(status="interrupted")]
            await amend(self.log, session, lambda _: ending, self.watcher.event)


@asynccontextmanager
async def open_driver(
    log: Log, checkout: Checkout, session: str, settings: Settings, watcher: Watcher
) -> AsyncIterator[Driver]:
    """The caller holds the session's claim."""
    masker = await log.masker()
    keys = {provider.api_key_env for provider in settings.providers.values()}
    masker.learn(value for name, value in os.environ.items() if name in keys)
    masker.learn(secrets_in_root(checkout.root))
    environ = {name: value for name, value in os.environ.items() if name not in keys}
    walls = None if settings.permissions == "full" else await anyio.to_thread.run_sync(sandbox.find)
    workspaces = Workspaces(
        checkout,
        log.folder,
        session,
        settings.workspace,
        masker,
        environ,
        sandbox=walls,
        protected=log.files,
    )
    installed = take_inventory(checkout, settings, os.environ, masker, watcher.warn)
    async with (
        open_services(settings, os.environ, masker, watcher.warn) as services,
        open_library(log, data_folder(), watcher.warn) as library,
    ):
        yield Driver(
            log, checkout, services, workspaces, masker, watcher, walls, library, installed, environ
        )
