"""Chooses the machine for each effect, and decides what becomes of one whose machine is lost.

A tool that needs the user's own keys, servers or judges runs on the driver, in a *local copy*
that follows the bee's checkpoints. The files that it saves for the bee go along with the next call.
"""

import os
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

import anyio

from agents.workspace.errors import WorkspaceError
from agents.workspace.git.transfer import files_that_gained
from agents.workspace.git.trees import OUTPUT_FOLDER
from agents.workspace.source import refs_of
from agents.workspace.workspace import Workspace
from agents.workspace.workspaces import Workspaces
from hive.runtime.effects import CollectPatch, Effect, Result, Start, UseTool, failed
from hive.runtime.machines.experiments import Experiments
from hive.runtime.machines.messages import Begin, OutputFile, Perform
from hive.runtime.machines.pool import MAX_LOSSES, Pool
from hive.runtime.machines.remote import LostError, RemoteMachine
from hive.runtime.machines.wire import KEY_VARIABLE, MIN_KEY_LENGTH
from store.events.machine import MachineChosen
from store.projections.session import Session

UNKNOWN = (
    "Outcome unknown: the machine that was running this was lost, and hive has not run it again. "
    "Your work goes on elsewhere, with the dependencies and your files as they were before this "
    "call, but without the ignored files that you made. Its effects outside may have happened."
)


class Dispatcher:
    def __init__(
        self, pool: Pool, session: Session, workspaces: Workspaces, warn: Callable[[str], None]
    ) -> None:
        self.experiments = Experiments(pool, self._run_on, warn)
        self._pool = pool
        self._session = session
        self._workspaces = workspaces
        self._warn = warn
        self._homes: dict[str, RemoteMachine] = {}
        self._jobs: Counter[RemoteMachine] = Counter()
        """The checks and trials that each machine is running."""
        self._copies: dict[str, Workspace] = {}
        self._sent: dict[tuple[RemoteMachine, Path], int] = {}
        self._description: Begin | None = None
        self._lock = anyio.Lock()

    async def local_copy(self, actor: str, start: Start, tree: str | None) -> Workspace:
        """Return a workspace here with an actor's files. It is built only if something uses it."""
        async with self._lock:
            if actor not in self._copies:
                await self._forget_earlier_files(actor)
                self._copies[actor] = await self._workspaces.unowned(*start.commits, tree)
        self._copies[actor].follow(tree)
        return self._copies[actor]

    async def perform(self, effect: Effect, *, may_repeat: bool) -> Result:
        """Run an effect. After a loss it runs elsewhere, if it had not begun or `may_repeat`."""
        stays, losses = isinstance(effect, UseTool | CollectPatch), 0
        while True:
            home = self._homes.get(effect.actor) if stays else None
            machine = await (self._home_of(effect.actor) if stays else self._least_busy())
            if effect.kind == "check" or effect.kind == "trial":
                self._pool.note(
                    MachineChosen(machine=machine.name, bee=effect.actor, work=effect.kind)
                )
            self._jobs[machine] += not stays
            try:
                # It may have gone unnoticed, and would then cost a call that can be made only once.
                if may_repeat or machine is home or await machine.answers():
                    return await self._run_on(machine, effect)
                self._pool.report_loss(machine)
            except LostError as loss:
                losses += loss.has_started
                if loss.has_started and (not may_repeat or losses == MAX_LOSSES):
                    return failed(effect, UNKNOWN, "unknown")
            finally:
                self._jobs[machine] -= not stays

    async def _run_on(self, machine: RemoteMachine, effect: Effect) -> Result:
        """Run an effect on one machine, or raise `LostError`."""
        masker = self._workspaces.shared.masker
        try:
            await machine.begin(await self._describe(effect.start))
            stamps = self._unsent_outputs(machine, effect)
            files = {self._output_name(effect, path): _output_file(path) for path in stamps}
            result, warnings = await machine.perform(Perform(effect=effect, files=files), masker)
        except LostError:
            self._pool.report_loss(machine)
            raise
        except (WorkspaceError, OSError) as error:
            return failed(effect, masker.mask(f"Files could not be sent or received: {error}"))
        self._sent |= {(machine, path): stamp for path, stamp in stamps.items()}
        for warning in warnings:
            self._warn(masker.mask(f"On {machine.name}: {warning}"))
        return result

    def _load_of(self, machine: RemoteMachine) -> float:
        """Return a machine's jobs and bees at work, with one more, for each of its slots."""
        bees = self._session.swarm.bees
        residents = [actor for actor, home in self._homes.items() if home is machine]
        working = sum(actor in bees and bees[actor].finish is None for actor in residents)
        return (working + self._jobs[machine] + 1) / machine.slots

    async def _least_busy(self) -> RemoteMachine:
        return min(await self._pool.machines(), key=lambda each: (self._load_of(each), each.name))

    async def _home_of(self, actor: str) -> RemoteMachine:
        if (home := self._homes.get(actor)) and not home.channel.loss:
            return home
        async with self._lock:
            if not (home := self._homes.get(actor)):
                await self._forget_earlier_files(actor)
            elif home.channel.loss:
                self._pool.report_loss(home)
            else:
                return home
            home = self._homes[actor] = await self._least_busy()
        self._pool.note(MachineChosen(machine=home.name, bee=actor))
        return home

    async def _forget_earlier_files(self, actor: str) -> None:
        """Keep a later local epoch from taking up the files that an earlier one left here."""
        if actor not in self._homes and actor not in self._copies:
            await self._workspaces.forget(actor)

    async def _describe(self, start: Start) -> Begin:
        if not self._description:
            shared = self._workspaces.shared
            keys = _model_keys(shared.environ)
            if files := await files_that_gained(shared.archive.git, keys, start.head, start.base):
                await self._pool.stop_session(
                    f"{files[0]} holds one of your API keys, so nothing was sent to a machine. "
                    "Remove the key or have git ignore the file, and start a new session."
                )
            refs, branch = await refs_of(shared.user)
            self._description = self._description or Begin(
                session=self._session.id,
                start=start,
                root=str(shared.checkout.root),
                folder=shared.start_folder,
                refs={name: each for name, each in refs.items() if name.isprintable()},
                branch=branch if branch.isprintable() else "",
                bans=tuple(ban for ban in shared.bans if ban.kind in ("read", "edit")),
            )
        return self._description

    def _unsent_outputs(self, machine: RemoteMachine, effect: Effect) -> dict[Path, int]:
        """Return the files that tools here have saved for an actor, each with its time."""
        copy = self._copies.get(effect.actor)
        if not (copy and isinstance(effect, UseTool) and machine is self._homes.get(effect.actor)):
            return {}
        # A skill's command may have left a link, which must not be followed out of the sandbox.
        found = (copy.root / OUTPUT_FOLDER).rglob("*")
        stamps = {f: f.stat().st_mtime_ns for f in found if f.is_file() and f.resolve() == f}
        return {f: stamp for f, stamp in stamps.items() if self._sent.get((machine, f)) != stamp}

    def _output_name(self, effect: Effect, file: Path) -> str:
        return str(file.relative_to(self._copies[effect.actor].root / OUTPUT_FOLDER))


def _model_keys(without_them: Mapping[str, str]) -> list[str]:
    """Return the values of the variables that hive keeps to itself, except paths and stand-ins."""
    names = os.environ.keys() - without_them.keys() - {KEY_VARIABLE}
    values = (os.environ[name].strip() for name in names)
    return [v for v in values if len(v) >= MIN_KEY_LENGTH and v.isprintable() and v[0] != "/"]


def _output_file(file: Path) -> OutputFile:
    return OutputFile(content=b64encode(file.read_bytes()), is_executable=os.access(file, os.X_OK))
