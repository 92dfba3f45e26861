"""Finds the machines that have joined, and follows them as they come and go."""

import math
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from itertools import count

import anyio
from anyio.abc import TaskGroup
from temporalio.service import RPCError

from agents.workspace.git.archive import Archive
from agents.workspace.git.checkout import Checkout
from agents.workspace.git.client import Git
from agents.workspace.git.transfer import ancestors
from hive.runtime.machines import wire
from hive.runtime.machines.messages import Close, Hello, Welcome
from hive.runtime.machines.remote import SILENT, Channel, LostError, RemoteMachine, Temporal
from store.errors import HiveError, InputError, unwrap_exception_group
from store.events.event import Payload
from store.events.machine import MachineJoined, MachineLeft
from store.events.session import SessionFinished
from store.journal.journal import Journal

MAX_LOSSES = 3
"""An effect that has been on this many machines when they were lost may be what kills them."""
LOOK_SECONDS = 1
GATHER_SECONDS = 2
"""How long a run waits for the other machines after the first. One may have just died."""


class Directory:
    """Lists the machines at a Temporal server, and greets them."""

    def __init__(self, address: str, temporal: Temporal, hello: Hello) -> None:
        self.address = address
        self.temporal = temporal
        self._hello = hello

    @classmethod
    async def open(
        cls, address: str, checkout: Checkout, environ: Mapping[str, str], patience: float
    ) -> "Directory":
        seal = wire.Seal(environ)
        temporal = Temporal(await wire.connect(address, environ, "hive"), seal, patience)
        history = await ancestors(Git.as_user(checkout.root, environ), ["HEAD"])
        hello = Hello(
            commits=(*history[:20], *history[::50], *history[-1:]),
            is_shallow=(checkout.common_dir / "shallow").exists(),
            patience=patience,
        )
        return cls(address, temporal, hello)

    async def queues(self) -> dict[str, str]:
        try:
            return await wire.machines_at(self.temporal.client, self.temporal.patience)
        except RPCError as error:
            problem = wire.cause_of(error).rstrip(".")
            raise HiveError(f"Temporal at {self.address} cannot be reached: {problem}.") from None

    async def greet(self, queue: str) -> tuple[Channel, Welcome]:
        """Start a run on a machine, or raise `LostError`."""
        channel = Channel(self.temporal, queue)
        with anyio.move_on_after(1.5 * self.temporal.patience):
            if welcome := (await channel.ask(self._hello)).welcome:
                return channel, welcome
        raise LostError(SILENT, has_started=False)

    async def survey(self) -> list[tuple[str, Welcome | LostError]]:
        """Return each machine's welcome, or why there is none."""
        found: list[tuple[str, Welcome | LostError]] = []

        async def visit(queue: str, name: str) -> None:
            try:
                channel, welcome = await self.greet(queue)
            except LostError as loss:
                found.append((name, loss))
                return
            found.append((name, welcome))
            with suppress(LostError):
                await channel.ask(Close())

        queues = await self.queues()
        async with anyio.create_task_group() as tasks:
            for queue, name in queues.items():
                tasks.start_soon(visit, queue, name)
        return sorted(found, key=lambda each: each[0])


class Pool:
    """The machines of one epoch. `open_machines` makes one."""

    def __init__(
        self, directory: Directory, archive: Archive, tasks: TaskGroup, warn: Callable[[str], None]
    ) -> None:
        self.tasks = tasks
        self._directory = directory
        self._patience = directory.temporal.patience
        self._archive = archive
        self._warn = warn
        self._machines: dict[str, RemoteMachine] = {}
        self._attended: set[str] = set()
        self._unanswered: set[str] = set()
        self._refusals: dict[str, str] = {}
        self._outage = ""
        self._is_closed = False
        self._changed = anyio.Event()
        self._events, self._unrecorded = anyio.create_memory_object_stream[Payload](math.inf)

    def note(self, event: Payload) -> None:
        self._events.send_nowait(event)

    async def keep_recording(self, user: Journal) -> None:
        """Record what has been noted, for as long as the session runs."""

        async def record(event: Payload) -> None:
            await user.decide(lambda _: [] if user.session.finish else [event])

        async for event in self._unrecorded:
            await record(event)

    async def machines(self) -> list[RemoteMachine]:
        """Return the machines at hand. If none comes in time, stop the session and never return."""
        with anyio.move_on_after(self._patience):
            await self._until(lambda: bool(self._present))
        if not self._present:
            await self.stop_session(self._outage or "No machine is left.")
        return self._present

    async def stop_session(self, cause: str) -> None:
        """End the epoch so that it can be resumed. This never returns."""
        reason = f"{cause} Without --temporal, the work goes on here."
        self.note(SessionFinished(status="stopped", reason=reason))
        await anyio.sleep_forever()

    async def gather(self) -> None:
        """Wait for the machines that are there at the start. Raise if none of them is of use."""
        await self._look()
        self.tasks.start_soon(self._keep_looking)
        with anyio.move_on_after(self._patience + 1):
            await self._until(lambda: bool(self._present or self._has_only_refusals))
        with anyio.move_on_after(GATHER_SECONDS):
            await self._until(lambda: not self._unanswered)
        if not self._present:
            address = self._directory.address
            none = f"No machine has joined. Run `hive join --temporal {address}` in a clone."
            raise InputError(" ".join(self._refusals.values()) or self._outage or none)
        for refusal in self._refusals.values():
            self._warn(refusal)
        self._refusals.clear()

    async def close(self) -> None:
        """Have each machine end the run's commands. One that is not told does so a little later."""
        machines, self._machines, self._is_closed = self._present, {}, True
        with anyio.move_on_after(self._patience, shield=True):
            async with anyio.create_task_group() as tasks:
                for machine in machines:
                    tasks.start_soon(machine.close)

    @property
    def _present(self) -> list[RemoteMachine]:
        return [each for each in self._machines.values() if not each.channel.loss]

    @property
    def _has_only_refusals(self) -> bool:
        return bool(self._refusals) and not self._unanswered

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            await self._changed.wait()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()

    async def _keep_looking(self) -> None:
        while not self._is_closed:
            await anyio.sleep(LOOK_SECONDS)
            try:
                await self._look()
                self._outage = ""
            except HiveError as error:
                self._outage = str(error)

    async def _look(self) -> None:
        for queue, name in (await self._directory.queues()).items():
            if queue not in self._attended and not self._is_closed:
                self._attended.add(queue)
                self._unanswered.add(queue)
                self.tasks.start_soon(self._attend, queue, name)

    async def _attend(self, queue: str, name: str) -> None:
        """Use a machine until it is lost. It is greeted again while Temporal lists it."""
        was_running = bool(self._machines)
        try:
            channel, welcome = await self._directory.greet(queue)
        except LostError as error:
            loss = error
            if loss.is_final:
                self._refusals[queue] = refusal = f"The machine {name} is refused. {loss}"
                if was_running:
                    self._warn(refusal)
            self._unanswered.discard(queue)
            self._announce()
        else:
            self._unanswered.discard(queue)
            loss = await self._use(name, channel, welcome)
        if not loss.is_final:
            await anyio.sleep(LOOK_SECONDS)
            self._attended.discard(queue)

    async def _use(self, name: str, channel: Channel, welcome: Welcome) -> LostError:
        names = (name if number == 1 else f"{name}-{number}" for number in count(1))
        name = next(each for each in names if each not in self._machines)
        machine = self._machines[name] = RemoteMachine(name, welcome.slots, channel, self._archive)
        self.note(MachineJoined(machine=name, slots=welcome.slots, sandbox=welcome.sandbox))
        self._announce()
        loss = await machine.keep_renewing(self._patience)
        self.report_loss(machine)
        return loss

    def report_loss(self, machine: RemoteMachine) -> None:
        """Note once that a machine has gone, before its bees are placed elsewhere."""
        if self._machines.get(machine.name) is machine:
            del self._machines[machine.name]
            self.note(MachineLeft(machine=machine.name, reason=str(machine.channel.loss)))
            self._warn(f"The machine {machine.name} is gone. {machine.channel.loss}")


@asynccontextmanager
async def open_machines(
    directory: Directory, archive: Archive, warn: Callable[[str], None]
) -> AsyncIterator[Pool]:
    """Provide a pool that has at least one machine, or raise `HiveError` with the reason."""
    with unwrap_exception_group():
        async with anyio.create_task_group() as tasks:
            pool = Pool(directory, archive, tasks, warn)
            try:
                await pool.gather()
                yield pool
            finally:
                await pool.close()
                tasks.cancel_scope.cancel()
