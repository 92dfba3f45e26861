"""What all commands share: the global options, `--json`, and running until Ctrl-C."""

import os
import signal
import warnings
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hive.cli.terminal import say_json

if TYPE_CHECKING:
    from agents.workspace.git.checkout import Checkout
    from hive.sessions.project import Project

T = TypeVar("T")

FAILED, BAD_INPUT, STOPPED, INTERRUPTED = 1, 2, 3, 130


@dataclass
class Invocation:
    folder: Path
    store: Path | None
    json: bool
    debug: bool

    def project(self) -> "Project":
        from hive.sessions.project import Project

        return Project.find(self.folder, self.store)

    def checkout(self) -> "Checkout | None":
        """The repository whose settings count, for a command that also works outside one."""
        from hive.sessions.project import repository_at

        return repository_at(self.folder)

    def print(self, result: T, for_people: Callable[[T], None]) -> None:
        if self.json:
            say_json(result)
        else:
            for_people(result)


Action = Callable[..., Awaitable[int | None]]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
session_argument = click.argument("session", required=False)
session_option = click.option("--session", metavar="SESSION", help="An id or a unique prefix.")


def command(
    name: str | None = None, *, only_reads: bool = False, drives: bool = False
) -> Callable[[Action], click.Command]:
    """Make a command of a coroutine that takes the `Invocation`, and may return an exit code.

    One that only reads the log needs no structlog, and starts sooner without it. One that
    drives a session winds it down on a signal; any other just ends, as its writes are atomic.
    """

    def decorate(action: Action) -> click.Command:
        @click.command(name or action.__name__)
        @json_option
        @click.pass_obj
        @wraps(action)
        def run(invocation: Invocation, /, as_json: bool, **options: Any) -> int:
            import anyio

            if not only_reads:
                from hive.config.logging import set_verbosity

                set_verbosity(debug=invocation.debug)
                # A library's warnings are for hive's developers, and would tear the live view.
                warnings.simplefilter("default" if invocation.debug else "ignore")
            invocation.json |= as_json
            job = partial(action, invocation, **options)
            return anyio.run(_until_signalled if drives else _plainly, job)

        return run

    return decorate


async def _plainly(action: Action) -> int:
    # The event loop would put off a Ctrl-C until a blocking read or a long computation is over.
    previous = signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    try:
        return await action() or 0
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wanted.
        os._exit(0)
    finally:
        signal.signal(signal.SIGINT, previous)


async def _until_signalled(action: Action) -> int:
    """Turn a signal into a cancellation, which lets a run record its end and clean up."""
    import anyio

    from store.errors import unwrap_exception_group

    async def cancel_on_signal() -> None:
        async for _ in signals:
            tasks.cancel_scope.cancel()

    code = INTERRUPTED
    # Under nohup a hang-up is ignored, and must stay so.
    hang_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    with (
        unwrap_exception_group(),
        anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hang_up) as signals,
    ):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(cancel_on_signal)
            code = await action() or 0
            tasks.cancel_scope.cancel()
    return code
