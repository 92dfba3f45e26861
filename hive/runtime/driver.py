"""Runs one epoch of a session against real services, and cleans up however it ends."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import anyio

from agents.core.resources import ResourcePool, Resources, open_pool
from agents.core.tool import ToolContext
from agents.llm.meter import cut_calls
from agents.registry import PROBES, STORAGES, TOOLS, on_findings_changed
from agents.sandbox import detection
from agents.sandbox.sandbox import Sandbox
from agents.workspace.git.checkout import Checkout
from agents.workspace.source import secrets_in_dotenv_files
from agents.workspace.workspaces import Workspaces
from hive.config.discovery.inventory import Discovered, discover
from hive.config.paths import data_folder
from hive.config.settings import Settings
from hive.runtime.live_world import LiveWorld
from hive.runtime.observer import RunObserver
from hive.runtime.services import Services, open_services, withhold_keys
from hive.sessions import finding_copies
from hive.sessions.stale_quotes import rechecks
from hive.sessions.user_events import record_user_events
from hive.swarm.actors import run_actors
from store.errors import unwrap_exception_group
from store.events.bee import BeeFinished
from store.events.event import QUEEN, USER, Event, Payload
from store.events.playbook import Playbook
from store.events.session import EpochConfig, SessionFinished
from store.journal.journal import Journal
from store.journal.live import open_backend
from store.log.log import Log
from store.log.summaries import save_summary
from store.masking import Masker
from store.projections.finding import Finding
from store.projections.session import Session

if TYPE_CHECKING:
    from hive.runtime.machines.dispatch import Dispatcher
    from hive.runtime.machines.pool import Pool
    from hive.runtime.outside_agents import OutsideAgents

RECHECK_SECONDS = 2


@dataclass(frozen=True)
class Driver:
    """Everything that a live epoch needs. `open_driver` builds one."""

    log: Log
    checkout: Checkout
    services: Services
    workspaces: Workspaces
    masker: Masker
    observer: RunObserver
    sandbox: Sandbox | None
    discovered: Discovered
    resources: Resources
    environ: Mapping[str, str]
    machines: "Pool | None"

    def epoch_config(self, playbook: Playbook) -> EpochConfig:
        """Return the configuration to record for an epoch, including what this machine offers."""
        environment = {
            "sandbox": self.sandbox.name if self.sandbox else None,
            "checkout": str(self.checkout.root),
            "network": self.services.settings.workspace.network,
            "attended": self.observer.is_interactive,
            "diagnosed": self.services.settings.diagnostics.endings(self.environ),
        }
        return self.services.epoch_config(playbook).model_copy(update=environment)

    async def drive(self, session: Session, opening: Sequence[Payload]) -> None:
        """Record the events that open the epoch, then run the actors until the queen is done."""
        self.observer.masker = self.masker
        self.observer.begin(session)
        if self.sandbox is None and self.services.settings.permissions != "full":
            self.observer.warn(
                f"No sandbox: {detection.unavailable_reason()} "
                "Only hive's rules and your approvals limit what commands can do."
            )
        try:
            await self._run(session, opening)
            await self._record_stop(session)
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True):
                await self._record_stop(session)
            raise
        finally:
            if self.machines:
                await self.machines.close()
            await self.workspaces.close(_interrupted_actors(session))
        await on_findings_changed(self.log, session)
        await save_summary(self.log, session)
        if session.board.with_retraction():
            await finding_copies.update_copies(self.log, session)

    async def _run(self, session: Session, opening: Sequence[Payload]) -> None:
        async with (
            open_pool() as pool,
            open_backend(self.log, session, partial(self._committed, pool)) as backend,
        ):
            world = self._world(session, pool)
            user = Journal(backend, USER)
            if opening:
                await Journal(backend, self.observer.actor).record(*opening)
            self.workspaces.shared.start_folder = session.started.folder
            self._connect_access(session)
            if changes := await finding_copies.pending_changes(self.log, session.board):
                await user.record(*changes)
            await self._recheck(user)
            with unwrap_exception_group():
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._probe_git)
                    tasks.start_soon(self._keep_rechecking, user)
                    tasks.start_soon(self.workspaces.keep_copying)
                    tasks.start_soon(self.observer.attend, user.branch("answers"))
                    if self.machines:
                        tasks.start_soon(self.machines.keep_recording, user.branch("machines"))
                    await run_actors(backend, world, TOOLS, PROBES)
                    tasks.cancel_scope.cancel()

    def _connect_access(self, session: Session) -> None:
        """Let the workspaces follow the session's terms and approvals."""
        access = self.workspaces.shared.access
        access.approved = session.approvals.granted
        access.warn = lambda message: self.observer.warn(self.masker.mask(message))
        # A test command opens the sandbox to the paths in it, so it must be the user's own.
        is_a_clients = session.client and "test_command" in session.epoch.settings
        if session.started.root == str(self.checkout.root) and not is_a_clients:
            access.test_command = session.terms.test_command
        access.is_full = session.terms.permissions == "full"

    async def _probe_git(self) -> None:
        """Warn if git cannot read the user's repository in the sandbox."""
        await self.services.models.wait_while_loading()
        probe = self.workspaces.shared.confinement.git_problem
        if self.sandbox and (problem := await anyio.to_thread.run_sync(probe, self.sandbox)):
            self.observer.warn(self.masker.mask(f"git fails in the sandbox: {problem}"))

    def _committed(self, pool: ResourcePool, event: Event) -> None:
        """Handle a committed event: close a finished bee's resources, and tell the observer."""
        if isinstance(event.data, BeeFinished):
            pool.close_those_of(event.actor)
        self.observer.event(event)

    def _world(self, session: Session, pool: ResourcePool) -> LiveWorld:
        tool_context = partial(
            ToolContext,
            scratch=lambda: self.workspaces.scratch(*session.started.commits),
            pool=pool,
            resources=self.resources,
            masker=self.masker,
            environ=self.environ,
        )

        def agents() -> "OutsideAgents":
            # Imported only now, as the libraries for ACP and MCP take two seconds to load.
            from hive.runtime.outside_agents import OutsideAgents

            return OutsideAgents(session, self.log, self.services.settings, self.masker, pool)

        return LiveWorld(
            session,
            self.services,
            self.workspaces,
            self.masker,
            self.observer,
            tool_context,
            agents,
            self._dispatcher(session),
        )

    def _dispatcher(self, session: Session) -> "Dispatcher | None":
        if not self.machines:
            return None
        from hive.runtime.machines.dispatch import Dispatcher

        return Dispatcher(self.machines, session, self.workspaces, self.observer.warn)

    async def _keep_rechecking(self, user: Journal) -> None:
        """Call `_recheck` periodically, and pass retractions on to other sessions' copies."""
        last_invalid: list[Finding] = []
        while True:
            await anyio.sleep(RECHECK_SECONDS)
            invalid = user.session.board.with_retraction()
            await self._recheck(user)
            if invalid != last_invalid:
                # Do this now and not only at the end, because the session may run for long.
                await finding_copies.update_copies(self.log, user.session)
                last_invalid = invalid

    async def _recheck(self, user: Journal) -> None:
        """Record outside changes: to the features' stores, and to code that findings quote.

        The user may keep editing the checkout while the bees work on copies of it.
        """
        for storage in STORAGES:
            await storage.poll(user, self.resources)
        if findings := user.session.board.shown():
            started = user.session.started
            if changes := await anyio.to_thread.run_sync(
                rechecks, findings, started, self.checkout
            ):
                await user.record(*changes)

    async def _record_stop(self, session: Session) -> None:
        """Charge the calls that were still under way, and say so if the session is unfinished."""
        ending: list[Payload] = [*cut_calls(session.budget, self.services.used_by_call())]
        if session.seq and not session.finish:
            ending.append(SessionFinished(status="interrupted"))
        if ending:
            await record_user_events(self.log, session, lambda _: ending, self.observer.event)


def _interrupted_actors(session: Session) -> list[str]:
    """Return the actors that were at work when a signal or an error ended the epoch."""
    if not session.seq or (session.finish and session.finish.status != "interrupted"):
        return []
    return [bee.name for bee in session.swarm.working] + [QUEEN] * session.steering.is_engaged


async def _learn_dotenv_secrets(masker: Masker, checkout: Checkout) -> None:
    masker.learn(await anyio.to_thread.run_sync(secrets_in_dotenv_files, checkout.root))


@asynccontextmanager
async def open_driver(
    log: Log, checkout: Checkout, session: str, settings: Settings, observer: RunObserver
) -> AsyncIterator[Driver]:
    """Set up masking, the sandbox, workspaces, models, judges and the features' stores.

    The caller must hold the session's claim, so that no other process runs it.
    """
    masker = await log.masker()
    environ = withhold_keys(settings, masker)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_learn_dotenv_secrets, masker, checkout)
        is_full = settings.permissions == "full"
        sandbox = None if is_full else await anyio.to_thread.run_sync(detection.find)
    workspaces = Workspaces(
        checkout,
        log.folder,
        session,
        settings.workspace,
        masker,
        environ,
        sandbox=sandbox,
        protected=log.files,
    )
    discovered = discover(checkout, settings, os.environ, masker, observer.warn)
    workspaces.shared.bans = discovered.inventory.bans
    async with AsyncExitStack() as stack:
        services = await stack.enter_async_context(
            open_services(settings, os.environ, masker, observer.warn)
        )
        await services.ask_for_windows()
        opened = [
            await stack.enter_async_context(storage.open(log, data_folder(), observer.warn))
            for storage in STORAGES
        ]
        machines = None
        if settings.temporal:
            from hive.runtime.machines.pool import Directory, open_machines

            patience, archive = settings.max_silence, workspaces.shared.archive
            directory = await Directory.open(settings.temporal, checkout, os.environ, patience)
            machines = await stack.enter_async_context(
                open_machines(directory, archive, observer.warn)
            )
        resources = Resources([*settings.tables, discovered.installed, *opened])
        yield Driver(
            log,
            checkout,
            services,
            workspaces,
            masker,
            observer,
            sandbox,
            discovered,
            resources,
            environ,
            machines,
        )
