"""Runs one whole swarm under a seed's schedule and faults, and checks what it leaves.

python -m tests.simulation.swarm FIRST_SEED COUNT
"""

import os
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from random import Random
from unittest import mock

import anyio

from agents.registry import PROBES, TOOLS
from hive.commands.approvals import waiting
from hive.commands.messages import event_for, fork_instruction
from hive.commands.replay import replay
from hive.config.playbooks.loader import load_playbook
from hive.swarm import endings
from hive.swarm.actors import run_actors
from judges.points import POINTS
from store.errors import InputError, unwrap_exception_group
from store.events.approval import ApprovalAnswered
from store.events.event import QUEEN, USER
from store.events.finding import FindingChecked, FindingRestored, FindingRetracted
from store.events.patch import PatchAnswered
from store.events.session import (
    EpochConfig,
    InstructionGiven,
    Limits,
    SessionForked,
    SessionResumed,
    SessionStarted,
)
from store.journal.journal import Journal
from store.journal.live import open_backend, write_fork
from store.log.log import Log
from store.projections.session import Session
from store.sqlite.database import side_folder
from tests.simulation import checks
from tests.simulation.machine import Crash, Disk, VirtualDatetime, VirtualTimeLoop
from tests.simulation.provider import PRICE
from tests.simulation.world import SimulatedWorld

AMPLE_TURNS = 500
STEERING = ("message", "message", "message", "report", "stop", "constraint", "until")
PLAYBOOKS = (
    "investigate",
    "investigate",
    "investigate",
    "fix",
    "race",
    "review",
    "diamond.toml",
    "chat",
    "chat",
)


@cache
def _playbook(name):
    return load_playbook(name, Path(__file__).parent, Path(os.devnull))


def _said(session, to, kind, now):
    with suppress(InputError):
        if not session.finish:
            yield event_for(session, "Never edit bee-1/. Hurry.", to, kind)


class Trial:
    def __init__(self, seed, folder):
        self.random = Random(seed)
        side_folder(folder / "log").mkdir(exist_ok=True)
        self.disk = Disk(folder / "log", Random(f"{seed}/disk"))
        self.log = Log(self.disk)
        self.world = SimulatedWorld(seed, self.disk, self.random.choice([0, 0.1, 0.3]))
        self.shown = []
        self.allowance = self.random.choice([None, None, 0.3, 1.0])
        """The dollars by which each epoch raises the cap."""

    async def run(self):
        foci = tuple(f"focus {n}" for n in range(self.random.choice([0, 2, 3])))
        turns = self.random.choice([AMPLE_TURNS, AMPLE_TURNS, self.random.randint(1, 12)])
        playbook = _playbook(self.random.choice(PLAYBOOKS))
        goal = "" if playbook.converses else "Find out. Be brief."
        started = SessionStarted(
            goal=goal, foci=foci, playbook=playbook, base="base", **self._epoch(turns)
        )
        first = [InstructionGiven(text="Find out.", to=QUEEN)] * playbook.converses
        events = await self._see_through(Session("parent"), [started, *first])
        if self.random.random() < 0.2:
            await self._fork(self.random.randint(1, len(events)))
            assert [each async for each in self.log.events("parent")] == events
        return events

    async def _fork(self, at):
        session = await Session.fold("fork", self.log.verified("parent", until=at))
        self.world.provider.billed, self.world.provider.cap = 0.0, None
        epoch = self._epoch(AMPLE_TURNS)
        forked = SessionForked(parent="parent", at=at, mid_turn=session.mid_turn, **epoch)
        self.world.asked_anew = {name for name, x in session.transcripts.items() if x.attempt}
        told = fork_instruction(session, "Look again.", forked.terms)
        await write_fork(self.log, session, [forked, *told])
        # The parent's commands after the fork are the fork's to run anew, and no others are.
        shared = [each.data async for each in self.log.events("fork", types=["tool.called"])]
        self.world.commands = Counter(
            each.arguments["command"] for each in shared if each.tool == "shell"
        )
        await self._see_through(session, [])

    async def _see_through(self, session, opening):
        """Drive a session through its crashes until it is done, then check it."""
        self.world.session, self.shown = session.id, []
        crashes = self.random.choice([0, 1, 1, 2, 4])
        for epoch in range(crashes + 2):
            self.disk.crash_after = (
                session.seq + self.random.randint(2, 70) if epoch < crashes else None
            )
            with suppress(Crash):
                await self._drive(session, opening)
                if session.finish.status == "done":
                    break
            live, session = session, await self.log.load(session.id)
            await self._answer_all(session)
            opening = [SessionResumed(**self._epoch(AMPLE_TURNS))]
        else:
            session = live
        return await self._check(session)

    async def _drive(self, session, opening):
        async with open_backend(self.log, session, self.shown.append) as backend:
            if opening:
                await Journal(backend, USER).record(*opening)
            await backend.flush()
            with unwrap_exception_group(), anyio.fail_after(600):
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._meddle, session.id)
                    tasks.start_soon(self._steer, Journal(backend, USER))
                    tasks.start_soon(self._attend, Journal(backend, USER))
                    await run_actors(backend, self.world, TOOLS, PROBES)
                    tasks.cancel_scope.cancel()

    async def _answer_all(self, session):
        if answers := [self._answer(session, name) for name in waiting(session)]:
            async with open_backend(self.log, session) as backend:
                await Journal(backend, USER).record(*answers)

    def _answer(self, session, name):
        yes = self.random.random() < 0.7
        if patch := session.patches.by_id.get(name):
            return PatchAnswered(patch=name, approved=yes, evidence=patch.judged.evidence)
        return ApprovalAnswered(approval=name, granted=yes)

    async def _attend(self, user):
        """Answer bees' questions in place, slowly."""
        while user.session.terms.attended:
            await user.until(lambda: bool(user.session.approvals.waiting))
            await anyio.sleep(self.random.random() * 0.2)
            for approval in list(user.session.approvals.waiting.values()):
                await user.record(self._answer(user.session, approval.id))

    async def _steer(self, user):
        """Say things at any moment, and leave a chat once it has gone quiet."""
        session = user.session
        for _ in range(self.random.choice([0, 0, 1, 4])):
            await anyio.sleep(self.random.random() * 0.5)
            kind = self.random.choice(STEERING)
            to = self.random.choice([None, None, "queen", "bee-1", "bee-2"])
            with anyio.move_on_after(1):
                await user.decide(partial(_said, session, to, kind))
        if session.started.playbook.converses and session.terms.attended:
            seen = 0
            while seen != session.seq:
                seen = session.seq
                await anyio.sleep(3)
            await user.record(endings.chat_ending(session))

    async def _meddle(self, id):
        """Retract, restore and check at any moment, as from a second terminal."""
        session = Session(id)

        def flip(_):
            if findings := list(session.board.findings.values()):
                finding = findings[pick % len(findings)]
                if finding.status == "retracted":
                    yield FindingRestored(finding=finding.id)
                elif finding.note.check:
                    yield FindingChecked(finding=finding.id, holds=finding.is_stale)
                else:
                    yield FindingRetracted(finding=finding.id, reason="I know better.")

        for _ in range(self.random.choice([0, 1, 3])):
            await anyio.sleep(self.random.random() * 0.6)
            pick = self.random.randrange(1000)
            async with open_backend(self.log, session) as backend:
                await Journal(backend, USER).decide(flip)

    async def _check(self, live):
        events = [each async for each in self.log.verified(live.id)]
        assert all(events[each.seq - 1] == each for each in self.shown), "an event was lost"
        assert max(self.world.commands.values(), default=1) == 1, "a command ran twice"
        checks.assert_each_call_has_one_result(events)
        checks.assert_nothing_is_judged_twice(events)
        checks.assert_every_holder_is_corrected_once(events)
        checks.assert_nothing_falls_or_rises_without_evidence(events)
        checks.assert_budget_held(events)
        # A call that the end of the session cancelled is the driver's to charge.
        booked = live.budget.spend.known_cost + sum(x.cost for x in live.budget.open_calls.values())
        assert booked >= self.world.provider.billed - 1e-9, "a call was not charged"
        checks.assert_nothing_passes_or_runs_unchecked(events)
        checks.assert_no_patch_passes_without_proof(events)
        rebuilt = await self.log.load(live.id, until=live.seq)
        assert checks.projections(rebuilt) == checks.projections(live)
        replayed = await replay(self.log, live.id)
        assert replayed["identical"], replayed["divergence"]
        assert not replayed["reworded"]
        assert replayed["events"] == len(events)
        return events

    def _epoch(self, turns):
        judge = self.random.choice(["none", "simulated", "simulated"])
        provider = self.world.provider
        provider.cap = self.allowance and (provider.cap or 0) + self.allowance
        self.world.is_judge_paid = bool(provider.cap) and self.random.random() < 0.5
        tokens = self.random.choice([10**9, 10**9 if provider.cap else 60_000])
        confirm = self.random.random() < 0.8
        modes = ["active"] * 4 + ["shadow", "off"]
        terms = EpochConfig(
            limits=Limits(turns=turns, tokens=tokens, seconds=1e6, cost=provider.cap),
            prices={"simulated": PRICE},
            judge_prices={"simulated": PRICE} if self.world.is_judge_paid else {},
            models=dict.fromkeys(["small", "medium", "large"], "simulated"),
            max_attempts=2,
            max_bees=6,
            test_command="test",
            attended=self.random.random() < 0.7,
            max_deliveries=self.random.choice([1, 20]),
            judges=dict.fromkeys(POINTS, judge),
            points={
                each: {"mode": self.random.choice(modes), "confirm": confirm} for each in POINTS
            },
        )
        return {"hive": "simulated", "terms": terms}


def simulate(seed):
    """Return the events of the seed's session, or raise with the seed."""

    async def run(folder):
        trial = Trial(seed, Path(folder))
        with closing(trial.disk), mock.patch("store.journal.live.datetime", VirtualDatetime):
            return await trial.run()

    with tempfile.TemporaryDirectory() as folder:
        try:
            return anyio.run(run, folder, backend_options={"loop_factory": VirtualTimeLoop})
        except Exception as error:
            error.add_note(f"Again: python -m tests.simulation.swarm {seed} 1")
            raise


def census(seed):
    return Counter(event.data.type for event in simulate(seed))


def census_or_failure(seed):
    try:
        return census(seed)
    except Exception:
        traceback.print_exc()
        return Counter(failures=1)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    with ProcessPoolExecutor() as pool:
        total = sum(
            pool.map(census_or_failure, range(first, first + count), chunksize=25), Counter()
        )
    failures = total.pop("failures", 0)
    print(f"{count - failures} seeds passed and {failures} failed.")
    print(f"{total.total()} events:", dict(total.most_common()))
    sys.exit(bool(failures))
