"""The judges' ledger: lists recorded verdicts, labels them, and asks another judge about them.

A label is the user's statement of what the right answer was.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import anyio
from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from hive.runtime.services import open_panel
from hive.sessions.project import Project
from hive.sessions.results import Json
from hive.sessions.user_events import record_user_events
from judges.cases.files import Case
from judges.core.point import AnyPoint
from judges.core.settings import PointSettings
from judges.panel import Panel
from judges.points import POINTS
from judges.points.hive_relate import Relate, RelateState
from store.events import types_of
from store.events.event import Event
from store.events.finding import FindingProposed, FindingRestored, FindingRetracted
from store.events.session import EpochOpened
from store.events.verdict import VerdictLabelled, VerdictRecorded
from store.log.log import Log
from store.masking import Masker, secrets_in
from store.projections.session import Session


@dataclass
class LedgerEntry:
    """A recorded verdict, with the user's label if it has one."""

    session: str
    seq: int
    verdict: VerdictRecorded
    settings: dict[str, JsonValue]
    """The point's thresholds when it was asked."""
    label: JsonValue = None

    @property
    def point(self) -> AnyPoint | None:
        """The decision point with those thresholds. None if it was removed or has a new version."""
        kind = POINTS.get(self.verdict.point)
        if kind is None or kind.version != self.verdict.point_version:
            return None
        return kind(PointSettings.model_validate(self.settings))

    @cached_property
    def would_decide(self) -> JsonValue:
        """The decision that the answer leads to. For a shadow verdict, it was not acted on."""
        if self.verdict.mode == "active" or not (point := self.point):
            return self.verdict.decision
        decision = point.decide(self.case.state, self.verdict.probabilities)
        return cast(JsonValue, to_jsonable_python(decision))

    @property
    def case(self) -> Case:
        """The verdict's state and label, as a case for scoring or training a judge."""
        state = POINTS[self.verdict.point]().state.model_validate(self.verdict.state)
        return Case(self.verdict.point, state, self.label, task=self.session)

    def as_json(self) -> Json:
        place = {"session": self.session, "seq": self.seq}
        return place | self.verdict.model_dump(mode="json") | {"label": self.label}


class Ledger:
    """One session's verdicts by `seq`, with the latest label of each."""

    def __init__(self, session: str) -> None:
        self.session = session
        self.entries: dict[int, LedgerEntry] = {}
        self._seq = 0
        self._points: dict[str, dict[str, JsonValue]] = {}

    async def catch_up(self, log: Log) -> None:
        """Read the events that were added since the last call."""
        types = types_of(VerdictRecorded, VerdictLabelled, EpochOpened)
        async for event in log.events(self.session, after=self._seq, types=types):
            self._apply(event)

    def _apply(self, event: Event) -> None:
        self._seq = event.seq
        match data := event.data:
            case EpochOpened():
                self._points = data.terms.points
            case VerdictRecorded():
                settings = self._points.get(data.point, {})
                self.entries[event.seq] = LedgerEntry(self.session, event.seq, data, settings)
            case VerdictLabelled() if data.verdict in self.entries:
                self.entries[data.verdict].label = data.label


async def entries(log: Log, sessions: Iterable[str], point: str | None = None) -> list[LedgerEntry]:
    """Return the verdicts of some sessions, optionally for one decision point only."""
    found: list[LedgerEntry] = []
    for ledger in map(Ledger, sessions):
        await ledger.catch_up(log)
        found += (each for each in ledger.entries.values() if point in (None, each.verdict.point))
    return found


async def record_label(log: Log, session: Session, seq: int, label: JsonValue) -> None:
    """Record the user's label for the verdict at `seq`."""
    await record_user_events(
        log, session, lambda _: [(VerdictLabelled(verdict=seq, label=label), seq)]
    )


async def labelled_cases(log: Log) -> list[Case]:
    """Return a case for every label in the store. An explicit label overrides an implied one."""
    sessions = await log.lengths()
    implied = [case for session in sessions for case in await _restorations(log, session)]
    given = [entry.case for entry in await entries(log, sessions) if entry.label is not None]
    # A fork repeats its parent's labels.
    latest = {(case.point, str(case.state.shown())): case for case in (*implied, *given)}
    return list(latest.values())


def masked_cases(cases: Iterable[Case]) -> list[Case]:
    """Mask secrets in cases from a file, as they are in the states that a session records."""
    masker = Masker(secrets=secrets_in(os.environ))
    states = ((case, masker.mask_json(case.state.model_dump(mode="json"))) for case in cases)
    return [replace(case, state=case.state.model_validate(state)) for case, state in states]


async def _restorations(log: Log, session: str) -> list[Case]:
    """Return the labels that the user implied by restoring superseded findings.

    Such a restoration says that the later finding does not overturn the earlier.
    """
    texts: dict[str, str] = {}
    successors: dict[str, str | None] = {}
    cases = []
    types = [FindingProposed.type, FindingRetracted.type, FindingRestored.type]
    async for event in log.events(session, types=types):
        match data := event.data:
            case FindingProposed():
                texts[data.finding] = data.text
            case FindingRetracted():
                successors[data.finding] = data.superseded_by
            case FindingRestored(by="") if later := successors.get(data.finding):
                state = RelateState(later=texts[later], earlier=texts[data.finding])
                cases.append(Case(Relate.name, state, "unrelated", task=session))
    return cases


MAX_CONCURRENT_QUESTIONS = 8


async def second_opinion(
    project: Project, log: Log, session: str, judge: str, warn: Callable[[str], None]
) -> Json:
    """Put a session's questions to another judge. List the answers or decisions that change."""
    async with open_panel(project.repository, judge, warn) as panel:
        return await _ask_again(log, session, panel)


async def _ask_again(log: Log, session: str, panel: Panel) -> Json:
    recorded = {
        event.seq: event.data
        async for event in log.events(session, types=[VerdictRecorded.type])
        if isinstance(event.data, VerdictRecorded) and event.data.point in POINTS
    }
    pending = iter(recorded.items())
    compared: list[Json] = []

    async def ask() -> None:
        for seq, verdict in pending:
            compared.append({"seq": seq, **await _compare(verdict, panel)})

    async with anyio.create_task_group() as tasks:
        for _ in range(MAX_CONCURRENT_QUESTIONS):
            tasks.start_soon(ask)
    compared.sort(key=lambda each: each["seq"])
    return {
        "asked": len(compared),
        "unanswered": sum(each["now"]["answer"] is None for each in compared),
        "changed": [each for each in compared if _differs(each["was"], each["now"])],
    }


async def _compare(recorded: VerdictRecorded, panel: Panel) -> Json:
    point = panel.point(recorded.point)
    state = point.state.model_validate(recorded.state)
    verdict = await panel.ask(point, state)
    sides = {
        "was": (recorded.judge, recorded.probabilities),
        "now": (verdict.judge, verdict.answers),
    }
    # Both decisions are those of an active point, so a shadow verdict is compared fairly.
    return {"point": recorded.point, "subject": recorded.subject, "mode": recorded.mode} | {
        side: {
            "judge": judge,
            "answer": point.answer(answers) if answers else None,
            "decision": to_jsonable_python(point.decide(state, answers)),
        }
        for side, (judge, answers) in sides.items()
    }


def _differs(was: Json, now: Json) -> bool:
    both_answered = was["answer"] is not None and now["answer"] is not None
    return was["decision"] != now["decision"] or (both_answered and was["answer"] != now["answer"])
