"""Keeps a machine connected to Temporal and listed there, until it leaves."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

import anyio
from temporalio import activity
from temporalio.client import ActivityFailureError, Client
from temporalio.common import ActivityIDConflictPolicy, RetryPolicy
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from hive.runtime.machines import wire
from hive.runtime.machines.guest import Machine
from hive.runtime.machines.server import HEARTBEAT_SECONDS, Server, keep_beating
from hive.runtime.machines.wire import Seal
from store.errors import HiveError, unwrap_exception_group

PRESENCE_SECONDS = 20
"""How long a dead machine is still listed."""
MAX_CALLS = 2000
LEAVE_SECONDS = 3


async def serve(machine: Machine, seal: Seal, address: str, say: Callable[[str], None]) -> None:
    """Work for any run that has the key, until this is cancelled."""
    logging.getLogger("temporalio").setLevel(logging.CRITICAL)
    queue = f"hive-{machine.name}-{wire.new_id()}"
    client = await wire.connect(address, machine.environ, queue)
    for left in machine.folder.glob("*/"):
        await machine.remove(left.name)
    await _check_server(client, address)
    leaving = anyio.Event()

    async def work() -> None:
        # Shielded, so that on leaving the machine can still tell its drivers, and clean up.
        with anyio.CancelScope(shield=True):
            async with anyio.create_task_group() as runs:
                worker = _worker(client, queue, server := Server(machine, seal, runs, say))
                polling = asyncio.create_task(worker.run())
                stop = asyncio.create_task(leaving.wait())
                await asyncio.wait([polling, stop], return_when=asyncio.FIRST_COMPLETED)
                with anyio.move_on_after(LEAVE_SECONDS):
                    await server.leave()
                await asyncio.wait([asyncio.create_task(worker.shutdown())], timeout=LEAVE_SECONDS)
        if polling.done() and (error := polling.exception()):
            cause = wire.cause_of(error.__cause__ or error)
            raise HiveError(f"Temporal at {address} does not let this machine work: {cause}")

    with unwrap_exception_group():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(work)
            tasks.start_soon(_stay_listed, client, queue, say)
            try:
                await _until_listed(client, queue)
                say(f"{machine.name} has joined at {address}. Ctrl-C leaves.")
                await anyio.sleep_forever()
            finally:
                leaving.set()


async def _check_server(client: Client, address: str) -> None:
    """Raise `HiveError` for a wrong namespace or API key, or a server that is too old."""
    try:
        await wire.machines_at(client, wire.CONNECT_SECONDS)
    except RPCError as error:
        raise HiveError(
            f"Temporal at {address} refuses: {wire.cause_of(error).rstrip('.')}. Check its "
            "settings, and that it is 1.31 or later, with standalone activities."
        ) from None


@activity.defn(name=wire.PRESENCE)
async def _be_present() -> None:
    await keep_beating(PRESENCE_SECONDS / 4)


async def _stay_listed(client: Client, queue: str, say: Callable[[str], None]) -> None:
    """Keep the machine's presence running. It times out while the machine is cut off."""
    has_told = False
    while True:
        try:
            handle = await client.start_activity(
                _be_present,
                id=queue,
                task_queue=queue,
                id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                schedule_to_start_timeout=timedelta(seconds=PRESENCE_SECONDS),
                heartbeat_timeout=timedelta(seconds=PRESENCE_SECONDS),
                start_to_close_timeout=timedelta(days=30),
                retry_policy=RetryPolicy(maximum_attempts=1),
            )
            has_told = False
            await handle.result()
        except ActivityFailureError:
            pass
        except RPCError as error:
            # After a restart, Temporal may have forgotten the activity.
            if not has_told and error.status != RPCStatusCode.NOT_FOUND:
                has_told = True
                say(f"Temporal cannot be reached, and is tried again: {wire.cause_of(error)}")
            await anyio.sleep(1)


async def _until_listed(client: Client, queue: str) -> None:
    while True:
        with suppress(RPCError):
            if queue in await wire.machines_at(client, wire.CONNECT_SECONDS):
                return
        await anyio.sleep(0.2)


def _worker(client: Client, queue: str, server: Server) -> Worker:
    return Worker(
        client,
        task_queue=queue,
        activities=[server.take, _be_present],
        max_concurrent_activities=MAX_CALLS,
        max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT_SECONDS),
        graceful_shutdown_timeout=timedelta(seconds=1),
    )
