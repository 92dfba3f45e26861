"""Runs triage's experiments on the machines that can be trusted with them, several at once.

A machine is trusted once the tool's control, such as the failing test on today's files, has ended
there as it does here. Idle machines start on the calls that may come next. A probe still makes the
same calls in the same order as in a local run, and only the results that it asks for are recorded.
"""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import anyio

from agents.core.tool import Arguments, Control, ToolUse
from agents.support.concurrency import gather
from hive.runtime.effects import Effect, Result, UseTool, plain
from hive.runtime.machines.pool import MAX_LOSSES, Pool
from hive.runtime.machines.remote import LostError, RemoteMachine
from store.events.bee import ToolReturned
from store.events.machine import MachineChosen, MachineDiffered

MAX_MACHINES = 15
"""With this many, a bisection takes four steps at once. Each further step would double them."""


@dataclass
class _Job:
    machine: RemoteMachine
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    done: anyio.Event = field(default_factory=anyio.Event)
    result: ToolReturned | None = None

    @property
    def is_running(self) -> bool:
        return not (self.done.is_set() or self.scope.cancel_called)


@dataclass
class _Comparison:
    """How a control has ended here, and whether it did the same on each machine."""

    lock: anyio.Lock = field(default_factory=anyio.Lock)
    here: object = None
    is_alike: dict[RemoteMachine, bool] = field(default_factory=dict)


class Experiments:
    def __init__(
        self,
        pool: Pool,
        run_on: Callable[[RemoteMachine, Effect], Awaitable[Result]],
        warn: Callable[[str], None],
    ) -> None:
        self._pool = pool
        self._run_on = run_on
        self._warn = warn
        self._comparisons: defaultdict[str, _Comparison] = defaultdict(_Comparison)
        self._jobs: defaultdict[str, dict[str, _Job]] = defaultdict(dict)
        """For each actor, the calls that have been started, by their JSON."""
        self._told: set[RemoteMachine] = set()

    async def run(
        self, effect: UseTool, use: ToolUse, here: Callable[[ToolUse], Awaitable[ToolReturned]]
    ) -> ToolReturned | None:
        """Return the result from a machine, or None if the experiment must be made `here`."""
        if not (control := use.tool.control_for(use.arguments)):
            return None
        calls = [use.arguments, *map(use.tool.arguments.model_validate, use.ahead())]
        effects = [_with(effect, each, control) for each in calls]
        wanted = {each.model_dump_json(): each for each in effects}
        jobs, key = self._jobs[effect.actor], next(iter(wanted))
        for unwanted in jobs.keys() - wanted.keys():
            jobs.pop(unwanted).scope.cancel()
        control_here = partial(here, ToolUse(use.tool, control.arguments))
        for _ in range(MAX_LOSSES):
            if not (machines := await self._trusted(effect, control, control_here)):
                break
            self._start(wanted, key, machines)
            where = jobs[key].machine.name
            self._pool.note(MachineChosen(machine=where, bee=effect.actor, work="experiment"))
            try:
                await jobs[key].done.wait()
            finally:
                (job := jobs.pop(key)).scope.cancel()
            if job.result:
                # An error may be the machine's own, such as a commit that it cannot fetch.
                return job.result if job.result.outcome == "ok" else None
        return None

    def _start(self, wanted: dict[str, UseTool], key: str, machines: list[RemoteMachine]) -> None:
        """Start the call under `key`, and as many of the others as there are idle machines."""
        every = (job for each in self._jobs.values() for job in each.values())
        busy = Counter(job.machine for job in every if job.is_running)
        for each, effect in wanted.items():
            if each not in (jobs := self._jobs[effect.actor]):
                machine = min(machines, key=busy.__getitem__)
                if busy[machine] and each != key:
                    return
                busy[machine] += 1
                jobs[each] = _Job(machine)
                self._pool.tasks.start_soon(self._work, jobs[each], effect)

    async def _work(self, job: _Job, effect: UseTool) -> None:
        with job.scope:
            job.result = await self._on(job.machine, effect)
        job.done.set()

    async def _on(self, machine: RemoteMachine, effect: UseTool) -> ToolReturned | None:
        with suppress(LostError):
            result = await self._run_on(machine, effect)
            assert isinstance(result, ToolReturned)
            return result
        return None

    async def _trusted(
        self, effect: UseTool, control: Control, run_here: Callable[[], Awaitable[ToolReturned]]
    ) -> list[RemoteMachine]:
        """Return the machines on which the control ends as it does here. Try it on new ones."""
        effect = _with(effect, control.arguments, control)
        known = self._comparisons[control.subject]
        async with known.lock:
            machines = (await self._pool.machines())[:MAX_MACHINES]
            new = [each for each in machines if each not in known.is_alike]
            runs = {each.name: partial(self._on, each, effect) for each in new}
            results = await gather(runs if known.is_alike else {"": run_here, **runs})
            if here := results.get(""):
                known.here = control.gist(here.data)
            for machine in new:
                there = results[machine.name]
                is_alike = bool(known.here and there and control.gist(there.data) == known.here)
                known.is_alike[machine] = is_alike
                if known.here and there and not is_alike:
                    self._report(machine, there)
        trusted = [each for each in machines if known.is_alike[each]]
        if present := [each for each in trusted if not each.channel.loss]:
            return present
        await self._pool.machines()  # This stops the session if all have gone meanwhile.
        return []

    def _report(self, machine: RemoteMachine, there: ToolReturned) -> None:
        reason = " ".join(there.text.splitlines()[1:3] or [there.text])[:300]
        self._pool.note(MachineDiffered(machine=machine.name, reason=reason))
        if machine not in self._told:
            self._told.add(machine)
            self._warn(
                f"A test does not fail on {machine.name} as it does here, so triage tries it "
                f"elsewhere. There: {reason}"
            )


def _with(effect: UseTool, arguments: Arguments, control: Control) -> UseTool:
    return effect.model_copy(update={"arguments": plain(arguments), "commits": control.commits})
