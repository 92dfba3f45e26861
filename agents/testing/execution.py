"""Runs a test command once, and stops it if it hangs."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import anyio

from agents.testing.shared_files import MAX_BYTES, SharedFile, shared_file
from agents.workspace.workspace import Workspace

SILENCE_FACTOR = 3
"""When no test is known to be running, as in a build, silence may last this many times longer."""


@dataclass(frozen=True)
class TimeLimits:
    timeout: float
    """The seconds for which the whole command may run."""
    patience: float
    """The seconds for which one test may run without any output."""


@dataclass(frozen=True)
class Execution:
    output: str
    exit_code: int | None
    """None if the command was stopped."""
    seconds: float


async def execute(
    workspace: Workspace,
    command: str,
    limits: TimeLimits,
    report: SharedFile,
    is_in_a_test: Callable[[str], bool],
    *,
    network: bool,
) -> Execution:
    """Run a command until it exits, times out, stays silent too long, or prints too much.

    Writing to `report` counts as a sign of life. `is_in_a_test` tells from the output so far
    whether a test is running. The output is not masked.
    """
    # Use files, since a selection of tests can exceed the limit on a command's length, and
    # `Workspace.run` would cut a long output.
    text = f"{command}\n".encode(errors="surrogateescape")
    with (
        shared_file(workspace, "command", text) as script,
        shared_file(workspace, "output") as output,
    ):
        line = f". {script.word} >{output.word} 2>&1"
        exit_code, start = None, time.monotonic()
        async with anyio.create_task_group() as tasks:
            scope = tasks.cancel_scope
            tasks.start_soon(_stop_when_stuck, output, report, limits, is_in_a_test, scope)
            exit_code = (await workspace.run(line, limits.timeout, network=network)).exit_code
            tasks.cancel_scope.cancel()
        return Execution(output.text(), exit_code, round(time.monotonic() - start, 2))


async def _stop_when_stuck(
    output: SharedFile,
    report: SharedFile,
    limits: TimeLimits,
    is_in_a_test: Callable[[str], bool],
    run: anyio.CancelScope,
) -> None:
    size, since, allowed = 0, time.monotonic(), limits.patience
    while size < MAX_BYTES:
        await anyio.sleep(0.25)
        if size != (size := output.size() + report.size()):
            since, allowed = time.monotonic(), limits.patience
        elif time.monotonic() - since > allowed:
            if allowed > limits.patience or is_in_a_test(output.text()):
                break
            allowed *= SILENCE_FACTOR
    run.cancel()
