"""Answers the sealed pieces that reach a machine, and keeps each run while its driver lives."""

import asyncio
from collections.abc import Awaitable, Callable

import anyio
import structlog
from anyio.abc import TaskGroup, TaskStatus
from cryptography.exceptions import InvalidTag
from temporalio import activity
from temporalio.exceptions import ApplicationError

from agents.core.resources import open_pool
from hive.runtime.machines import wire
from hive.runtime.machines.guest import Guest, Machine
from hive.runtime.machines.messages import (
    REQUEST,
    Answer,
    Close,
    Hello,
    Ping,
    Renew,
    Request,
    Welcome,
)
from hive.runtime.machines.wire import PIECE_BYTES, Header, Message, Seal
from store.errors import HiveError

HEARTBEAT_SECONDS = 1
"""Temporal tells a machine of a cancellation in its reply to a heartbeat."""

_LEFT = "It has left."
_EXPIRED = "It did not hear from the run in time."


class _EndedError(Exception):
    def __init__(self, reason: str, *, has_started: bool) -> None:
        super().__init__(reason)
        self.has_started = has_started


class _Run:
    """A guest, with its calls and the messages that are on their way."""

    def __init__(self, guest: Guest, tasks: TaskGroup, patience: float) -> None:
        self.guest = guest
        self.tasks = tasks
        self.patience = patience
        self.ended = _EXPIRED
        self.seen: set[str] = set()
        self.requests: dict[str, Message] = {}
        self.answers: dict[str, tuple[Message, set[int]]] = {}
        """Each long answer, with the offsets that have not been fetched."""
        self.last_answer: Message | None = None
        """The answer to `Close`. The run ends once it has been fetched."""

    def renew(self) -> None:
        self.tasks.cancel_scope.deadline = anyio.current_time() + 2 * self.patience

    def end(self, reason: str) -> None:
        self.ended = reason
        self.tasks.cancel_scope.cancel()

    async def call(self, job: Callable[[], Awaitable[Message]]) -> Message:
        """Run a job as one of the run's tasks, so that it ends with either the call or the run."""
        outcome: list[Message | Exception] = []
        scope, done = anyio.CancelScope(), anyio.Event()

        async def work() -> None:
            try:
                with scope:
                    outcome.append(await job())
            except Exception as error:
                outcome.append(error)
            finally:
                done.set()

        self.tasks.start_soon(work)
        try:
            await done.wait()
        except asyncio.CancelledError:
            scope.cancel()
            await done.wait()
            raise
        if not outcome:
            raise _EndedError(self.ended, has_started=True)
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return outcome[0]


class Server:
    """Answers the pieces that reach one machine."""

    def __init__(
        self, machine: Machine, seal: Seal, tasks: TaskGroup, say: Callable[[str], None]
    ) -> None:
        self._machine = machine
        self._seal = seal
        self._tasks = tasks
        self._say = say
        self._runs: dict[str, _Run] = {}
        self._known: set[str] = set()
        """All runs so far, so that the pieces of one cannot be played again after its end."""
        self._is_leaving = False
        self._told: dict[str, anyio.Event] = {}

    async def leave(self) -> None:
        """End all runs, and wait until each driver has been told. One may be between two calls."""
        self._is_leaving = True
        self._told = {id: anyio.Event() for id in self._runs}
        for run in self._runs.values():
            run.end(_LEFT)
        for told in self._told.values():
            await told.wait()

    @activity.defn(name=wire.ACTIVITY)
    async def take(self, sealed: bytes) -> bytes:
        info = activity.info()
        context = f"{info.task_queue} {info.activity_id}"
        try:
            fields, data = self._seal.open(sealed, context)
        except InvalidTag:
            self._say(f"Refused a run that has another {wire.KEY_VARIABLE}.")
            raise ApplicationError("", type=wire.WRONG_KEY, non_retryable=True) from None
        heartbeats = asyncio.create_task(keep_beating(HEARTBEAT_SECONDS))
        try:
            if fields.get("hive") != wire.RELEASE:
                raise HiveError(f"It has hive {wire.RELEASE}, and the run {fields.get('hive')}.")
            header, data = await self._piece(Header.model_validate(fields), data)
        except _EndedError as end:
            header, data = Header(ended=str(end), has_started=end.has_started), b""
            if told := self._told.get(fields["run"]):
                told.set()
        except Exception as error:
            # Temporal must not see an error's text either.
            structlog.get_logger().debug("request failed", exc_info=True)
            cause = str(error) if isinstance(error, HiveError) else f"It failed: {error!r}"
            refusal = self._machine.masker.mask(cause[:1000])
            self._say(f"Refused a run. {refusal}")
            header, data = Header(refusal=refusal, has_started=True), b""
        finally:
            heartbeats.cancel()
        return self._seal.close(header, data, f"{context} answer")

    async def _piece(self, header: Header, data: bytes) -> tuple[Header, bytes]:
        if header.run not in self._known and not self._is_leaving:
            self._known.add(header.run)
            hello = Hello.model_validate_json(data)
            await self._tasks.start(self._keep, header.run, hello.patience)
        run = self._runs.get(header.run)
        if not run or run.tasks.cancel_scope.cancel_called:
            raise _EndedError(_LEFT if self._is_leaving else _EXPIRED, has_started=False)
        if (piece := f"{header.message} {header.action} {header.offset}") in run.seen:
            raise _EndedError("It was sent the same call twice.", has_started=True)
        run.seen.add(piece)
        if header.action != "get":
            if header.message not in run.requests:
                run.requests[header.message] = Message()
            run.requests[header.message].put(header.offset, data)
        if header.action == "put":
            return Header(), b""
        if header.action == "call":
            with run.requests.pop(header.message) as request:
                answer = await run.call(lambda: self._answer(run, request))
            run.answers[header.message] = answer, set(range(0, answer.size, PIECE_BYTES))
        return self._piece_of_answer(run, header)

    def _piece_of_answer(self, run: _Run, asked: Header) -> tuple[Header, bytes]:
        answer, unfetched = run.answers[asked.message]
        piece = Header(size=answer.size), answer.piece(asked.offset)
        unfetched.discard(asked.offset)
        if not unfetched:
            run.answers.pop(asked.message)[0].file.close()
            if answer is run.last_answer:
                run.end("The run is over.")
        return piece

    async def _answer(self, run: _Run, message: Message) -> Message:
        line, has_pack = message.read()
        request: Request = REQUEST.validate_json(line)
        if isinstance(request, Hello):
            return Message(Answer(welcome=await self._welcome(run, request)))
        if isinstance(request, Renew | Ping):
            run.renew()
            await anyio.sleep(run.patience / 3 if isinstance(request, Renew) else 0)
            return Message(Answer())
        answer = await run.guest.answer(request, message if has_pack else None)
        if isinstance(request, Close):
            run.last_answer = answer
        return answer

    async def _welcome(self, run: _Run, hello: Hello) -> Welcome:
        machine = self._machine
        if (machine.checkout.common_dir / "shallow").exists() and not hello.is_shallow:
            raise HiveError("Its clone is shallow. Run `git fetch --unshallow` there.")
        if not await run.guest.commits_among(hello.commits):
            raise HiveError(
                "Its clone is of another repository, or too old: it has none of the run's commits."
            )
        guests = (each.guest for each in self._runs.values())
        return Welcome(
            slots=machine.settings.workspace.test_runs,
            sandbox=machine.sandbox.name if machine.sandbox else None,
            bees=tuple(f"{actor} of {each.session}" for each in guests for actor in each.actors),
        )

    async def _keep(self, id: str, patience: float, *, task_status: TaskStatus[None]) -> None:
        """Hold a run until it is closed or its driver falls silent, and then remove all of it."""
        async with open_pool() as resources, anyio.create_task_group() as tasks:
            guest = Guest(self._machine, id, resources, self._say)
            run = self._runs[id] = _Run(guest, tasks, patience)
            run.renew()
            task_status.started()
            await anyio.sleep_forever()
        del self._runs[id]
        for message in (*run.requests.values(), *(each for each, _ in run.answers.values())):
            message.file.close()
        try:
            await guest.workspaces.stop(guest.actors)
            await self._machine.remove(id)
        except (HiveError, OSError) as error:
            self._say(f"A run's files could not be removed: {error}")
        if guest.session:
            cause = " Its driver fell silent." * (run.ended == _EXPIRED)
            self._say(f"Ended the work for session {guest.session}.{cause}")


async def keep_beating(seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        activity.heartbeat()
