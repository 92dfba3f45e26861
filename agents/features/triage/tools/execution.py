"""Runs a test command once, and stops it if it hangs."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import anyio

from agents.features.triage.tools.exchange import MOST_BYTES, Exchange, exchange
from agents.workspace.workspace import Workspace

SILENCE = 5
"""With no test known to be running, as in a build, silence may last this many times as long."""


@dataclass(frozen=True)
class Limits:
    timeout: float
    patience: float
    """The seconds for which one test may run."""


@dataclass(frozen=True)
class Execution:
    output: str
    exit_code: int | None
    """None if the command was stopped."""
    seconds: float


async def execute(
    workspace: Workspace,
    command: str,
    limits: Limits,
    is_in_a_test: Callable[[str], bool],
) -> Execution:
    # Through files, since a selection can outgrow a command line and all the output is needed.
    text = f"{workspace.translate(command)}\n".encode()
    with exchange(workspace, "command", text) as script, exchange(workspace, "output") as output:
        line = f". {script.word} >{output.word} 2>&1"
        exit_code, start = None, time.monotonic()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_stop_when_stuck, output, limits, is_in_a_test, tasks.cancel_scope)
            exit_code = (await workspace.run(line, limits.timeout)).exit_code
            tasks.cancel_scope.cancel()
        return Execution(output.text(), exit_code, round(time.monotonic() - start, 2))


async def _stop_when_stuck(
    output: Exchange, limits: Limits, is_in_a_test: Callable[[str], bool], run: anyio.CancelScope
) -> None:
    size, since, allowed = 0, time.monotonic(), limits.patience
    while size < MOST_BYTES:
        await anyio.sleep(0.25)
        if size != (size := output.size()):
            since, allowed = time.monotonic(), limits.patience
        elif time.monotonic() - since > allowed:
            if allowed > limits.patience or is_in_a_test(output.text()):
                break
            allowed *= SILENCE
    run.cancel()
