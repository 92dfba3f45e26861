"""One machine, as its driver sees it: sends it requests with the git objects that they need."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import anyio
from cryptography.exceptions import InvalidTag
from temporalio.client import ActivityFailureError, ActivityHandle, Client
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError, TimeoutType
from temporalio.exceptions import TimeoutError as ActivityTimeoutError
from temporalio.service import RPCError, RPCStatusCode

from agents.workspace.git.archive import Archive
from agents.workspace.git.transfer import Peer, ancestors, unpack
from hive.runtime.effects import Result, result_from, tree_of
from hive.runtime.machines import wire
from hive.runtime.machines.messages import (
    Answer,
    Begin,
    Close,
    Offer,
    Perform,
    Ping,
    Renew,
    Request,
)
from hive.runtime.machines.wire import PIECE_BYTES, Header, Message, Seal
from store.errors import unwrap_exception_group
from store.masking import Masker

PARALLEL_PIECES = 4
CANCEL_SECONDS = 5
SILENT = "It stopped answering."

_ONCE = RetryPolicy(maximum_attempts=1)
_LONGEST_CALL = timedelta(days=7)


class LostError(Exception):
    """The machine gave no answer. With `is_final`, it is of no use to try it again."""

    def __init__(self, reason: str, *, has_started: bool, is_final: bool = False) -> None:
        super().__init__(reason)
        self.has_started = has_started
        self.is_final = is_final


@dataclass(frozen=True)
class Temporal:
    client: Client
    seal: Seal
    patience: float
    """The seconds of silence after which a machine counts as lost."""


class Channel:
    """Exchanges messages with one machine, for one run. After a loss it takes no answer."""

    def __init__(self, temporal: Temporal, queue: str) -> None:
        self._temporal = temporal
        self._queue = queue
        self._run = wire.new_id()
        self._waiting: set[anyio.CancelScope] = set()
        self.loss: LostError | None = None

    def lose(self, loss: LostError) -> None:
        if not self.loss:
            self.loss = loss
            # Temporal's own timeouts come sooner, and tell whether the machine had taken a call.
            for scope in self._waiting:
                scope.deadline = anyio.current_time() + self._temporal.patience + 1

    async def ask(self, request: Request) -> Answer:
        """Send a request that has no pack, and return the answer without its own."""
        with Message(request) as message:
            async with self.exchange(message) as answer:
                return Answer.model_validate_json(answer.read()[0])

    @asynccontextmanager
    async def exchange(self, request: Message, *, is_last: bool = False) -> AsyncIterator[Message]:
        """Send a message and provide the answer, or raise `LostError`.

        The last one ends the run, and its answer counts even if word of the end overtakes it.
        """
        id, send = wire.new_id(), partial(self._send, is_last=is_last)

        async def put(offset: int) -> None:
            await send(Header(message=id, action="put", offset=offset), request.piece(offset))

        async def get(offset: int) -> None:
            _, data = await send(Header(message=id, action="get", offset=offset), b"")
            answer.put(offset, data)

        with Message() as answer:
            await _for_later_pieces(request.size, put, has_started=False)
            header, first = await send(Header(message=id), request.piece(0))
            answer.put(0, first)
            await _for_later_pieces(header.size, get, has_started=True)
            yield answer

    async def _send(self, header: Header, data: bytes, *, is_last: bool) -> tuple[Header, bytes]:
        if self.loss:
            raise LostError(str(self.loss), has_started=False)
        scope = anyio.CancelScope()
        self._waiting.add(scope)
        try:
            with scope:
                header = header.model_copy(update={"hive": wire.RELEASE, "run": self._run})
                answer = await self._piece(header, data)
                if is_last or not self.loss:
                    return answer
            raise LostError(str(self.loss), has_started=True)
        except LostError as loss:
            self.lose(loss)
            raise
        finally:
            self._waiting.remove(scope)

    async def _piece(self, header: Header, data: bytes) -> tuple[Header, bytes]:
        seal, id = self._temporal.seal, wire.new_id()
        try:
            sealed = await self._activity(id, seal.close(header, data, f"{self._queue} {id}"))
            fields, data = seal.open(sealed, f"{self._queue} {id} answer")
        except ActivityFailureError as failure:
            raise _loss_from(failure.cause) from None
        except RPCError as error:
            reason = f"Temporal cannot be reached: {wire.cause_of(error)}"
            if error.status == RPCStatusCode.NOT_FOUND:
                reason = "Temporal has forgotten its calls, as after a restart."
            raise LostError(reason, has_started=True) from None
        except InvalidTag:
            reason = f"Its answer was not sealed with this {wire.KEY_VARIABLE}."
            raise LostError(reason, has_started=True, is_final=True) from None
        if reason := str(fields.get("refusal") or fields.get("ended") or ""):
            has_started, is_final = bool(fields.get("has_started")), bool(fields.get("refusal"))
            raise LostError(reason, has_started=has_started, is_final=is_final)
        return Header.model_validate(fields), data

    async def _activity(self, id: str, sealed: bytes) -> bytes:
        client, patience = self._temporal.client, timedelta(seconds=self._temporal.patience)
        try:
            handle: ActivityHandle[bytes] = await client.start_activity(
                wire.ACTIVITY,
                sealed,
                id=id,
                task_queue=self._queue,
                result_type=bytes,
                schedule_to_start_timeout=patience,
                heartbeat_timeout=patience,
                start_to_close_timeout=_LONGEST_CALL,
                retry_policy=_ONCE,
            )
            return await handle.result()
        except anyio.get_cancelled_exc_class():
            # Wait until the command has ended, so that the bee's next one does not overlap it.
            seconds = 1 if self.loss else CANCEL_SECONDS
            with (
                anyio.move_on_after(seconds, shield=True),
                suppress(ActivityFailureError, RPCError),
            ):
                handle = client.get_activity_handle(id)
                await handle.cancel()
                await handle.result()
            raise


def _loss_from(cause: BaseException | None) -> LostError:
    if isinstance(cause, ApplicationError) and cause.type == wire.WRONG_KEY:
        return LostError(f"It has another {wire.KEY_VARIABLE}.", has_started=False, is_final=True)
    is_waiting = (
        isinstance(cause, ActivityTimeoutError) and cause.type == TimeoutType.SCHEDULE_TO_START
    )
    return LostError(SILENT, has_started=not is_waiting)


async def _for_later_pieces(
    size: int, move: Callable[[int], Awaitable[None]], *, has_started: bool
) -> None:
    offsets = iter(range(PIECE_BYTES, size, PIECE_BYTES))

    async def keep_moving() -> None:
        for offset in offsets:
            await move(offset)

    try:
        with unwrap_exception_group():
            async with anyio.create_task_group() as tasks:
                for _ in range(min(PARALLEL_PIECES, math.ceil(size / PIECE_BYTES) - 1)):
                    tasks.start_soon(keep_moving)
    except LostError as loss:
        loss.has_started = has_started
        raise


class RemoteMachine:
    """A machine that has welcomed the run."""

    def __init__(self, name: str, slots: int, channel: Channel, archive: Archive) -> None:
        self.name = name
        self.slots = slots
        self.channel = channel
        self._archive = archive
        self._peer = Peer(archive.git)
        self._begin_lock = anyio.Lock()
        self._has_begun = False

    async def keep_renewing(self, patience: float) -> LostError:
        """Tell the machine that the driver is there, until it is lost. Return how it was."""
        with suppress(LostError):
            while True:
                with anyio.move_on_after(1.5 * patience) as limit:
                    await self.channel.ask(Renew())
                if limit.cancelled_caught:
                    self.channel.lose(LostError(SILENT, has_started=True))
        assert self.channel.loss
        return self.channel.loss

    async def answers(self) -> bool:
        with suppress(LostError):
            await self.channel.ask(Ping())
        return not self.channel.loss

    async def begin(self, session: Begin) -> None:
        """Send the commits that the machine lacks, unless that has been done."""
        async with self._begin_lock:
            if self._has_begun:
                return
            start = session.start
            commits = start.objects
            tips = commits | set(session.refs.values())
            offered = {*tips, *await ancestors(self._archive.git, commits)}
            try:
                held = (await self.channel.ask(Offer(commits=tuple(offered)))).objects
                self._peer.has_history(held)
                with Message(session) as message:
                    if lacking := tips.difference(held):
                        await self._peer.pack(lacking, message.file, whole=True)
                    async with self.channel.exchange(message):
                        self._peer.has_start(commits)
            except LostError as loss:
                raise LostError(str(loss), has_started=False) from None
            self._has_begun = True

    async def perform(self, request: Perform, masker: Masker) -> tuple[Result, Iterable[str]]:
        """Return an effect's result and warnings, once its tree is safe in the archive."""
        effect = request.effect
        with Message(request) as message:
            if lacking := self._peer.lacks(effect.objects):
                await self._peer.pack(lacking, message.file)
            answer = await self._exchange(message, effect.actor or "combined")
        # The machine knows only its own secrets.
        fields = masker.mask_json(answer.result)
        assert isinstance(fields, Mapping) and isinstance(answer.result, Mapping)  # noqa: PT018
        asked = {name: answer.result[name] for name in ("trial", "check") if name in fields}
        result = result_from(effect, {**fields, **asked})
        self._peer.has([*effect.objects, *filter(None, [tree_of(result)])])
        return result, answer.warnings

    async def close(self) -> None:
        with suppress(LostError), Message(Close()) as message:
            await self._exchange(message, "machines", is_last=True)

    async def _exchange(self, request: Message, owner: str, *, is_last: bool = False) -> Answer:
        async with self.channel.exchange(request, is_last=is_last) as message:
            line, has_pack = message.read()
            answer = Answer.model_validate_json(line)
            if answer.objects:
                async with self._archive.writing():
                    if has_pack:
                        await unpack(self._archive.git, message.file)
                    await self._archive.keep(owner, answer.objects)
        return answer
