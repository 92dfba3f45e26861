"""The `command` decorator, which gives a command the global options, `--json` and Ctrl-C."""

import os
import signal
import warnings
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar

import anyio
import click

from agents.workspace.git.checkout import Checkout
from hive.cli.exit_codes import INTERRUPTED
from hive.cli.terminal import print_json
from hive.sessions.project import Project, repository_at
from store.errors import unwrap_exception_group

T = TypeVar("T")

Action = Callable[..., Awaitable[int | None]]

JsonKeys = type | str | None
"""What a command prints with `--json`: a TypedDict, or keys such as `{ok, rows: [{id, note?}]}`.

`?` marks a key that may be absent. None is for output that the command's help describes.
"""

json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Also show verdicts, deliveries and corrections."
)
session_argument = click.argument("session", required=False)
session_option = click.option(
    "--session", metavar="SESSION", help="Use this session, named by its id or a unique prefix."
)


@dataclass
class Invocation:
    """The global options of one run of the `hive` command."""

    folder: Path
    store: Path | None
    json: bool
    debug: bool
    verbose: bool

    @classmethod
    def of(cls, context: click.Context) -> "Invocation":
        options = context.find_root().params
        json, verbose = _is_given(context, "as_json"), _is_given(context, "verbose")
        return cls(options["folder"], options["store"], json, options["debug"], verbose)

    def project(self) -> Project:
        return Project.find(self.folder, self.store)

    def checkout(self) -> Checkout | None:
        """Return the repository, if any, for a command that also works outside one."""
        return repository_at(self.folder)

    def print(self, result: T, print_text: Callable[[T], None]) -> None:
        """Print a command's result as JSON if that was asked for, and else with `print_text`."""
        if self.json:
            print_json(result)
        else:
            print_text(result)


def _is_given(context: click.Context | None, flag: str) -> bool:
    """Return whether a flag was given to the command or to any group above it."""
    return context is not None and (context.params.get(flag) or _is_given(context.parent, flag))


class JsonCommand(click.Command):
    """A command that declares its JSON output, for docs/commands.md."""

    json_keys: Mapping[str, JsonKeys]
    """The output under each flag that changes it. The usual output is under the empty string."""


def command(
    name: str | None = None,
    *,
    json_keys: JsonKeys | Mapping[str, JsonKeys],
    read_only: bool = False,
    cancellable: bool = False,
) -> Callable[[Action], JsonCommand]:
    """Make a Click command from a coroutine that takes an `Invocation` and may return an exit code.

    The docstring is the command's help, and its first paragraph must be one short sentence.

    A `read_only` command does not set up logging, so that it starts faster. A signal cancels a
    `cancellable` command, which can then clean up. Any other exits at once, as its writes are
    atomic.
    """

    def decorate(action: Action) -> JsonCommand:
        @click.command(name or action.__name__, cls=JsonCommand)
        @json_option
        @click.pass_context
        @wraps(action)
        def run(
            context: click.Context, /, as_json: bool, verbose: bool = False, **options: Any
        ) -> int:
            invocation = Invocation.of(context)
            if not read_only:
                _set_up_logging(debug=invocation.debug)
            job = partial(action, invocation, **options)
            return anyio.run(_cancel_on_signal if cancellable else _exit_on_interrupt, job)

        run.json_keys = json_keys if isinstance(json_keys, Mapping) else {"": json_keys}
        return run

    return decorate


def _set_up_logging(*, debug: bool) -> None:
    from hive.config.logging import set_verbosity  # structlog is too slow for read-only commands.

    set_verbosity(debug=debug)
    # Libraries' warnings are meant for hive's developers, and would garble the live view.
    warnings.simplefilter("default" if debug else "ignore")


async def _exit_on_interrupt(action: Action) -> int:
    # The event loop would delay a Ctrl-C until a blocking read or a long computation has ended.
    previous = signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    try:
        return await action() or 0
    except BrokenPipeError:
        # The reader, such as `head`, has closed the pipe because it needs no more.
        os._exit(0)
    finally:
        signal.signal(signal.SIGINT, previous)


async def _cancel_on_signal(action: Action) -> int:
    """Turn a signal into a cancellation, which lets a run record its end and clean up."""

    async def watch_signals() -> None:
        async for _ in signals:
            tasks.cancel_scope.cancel()

    code = INTERRUPTED
    # Under nohup SIGHUP is ignored, and must stay ignored.
    hang_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    with (
        unwrap_exception_group(),
        anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hang_up) as signals,
    ):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch_signals)
            code = await action() or 0
            tasks.cancel_scope.cancel()
    return code
