"""The judges' ledger: recorded verdicts, and what the user has said that they should have been."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pydantic import JsonValue

from hive.results import Json
from judges.case_files import Case
from judges.points import POINTS, Relate, RelateState
from store.events import (
    USER,
    FindingProposed,
    FindingRestored,
    FindingRetracted,
    VerdictLabelled,
    VerdictRecorded,
)
from store.journal import Journal
from store.live import open_scribe
from store.log import Log
from store.masking import Masker, secrets_in
from store.projections.session import Session
from store.summaries import save_summary


@dataclass
class Entry:
    session: str
    seq: int
    verdict: VerdictRecorded
    label: JsonValue = None

    @property
    def case(self) -> Case:
        state = POINTS[self.verdict.point]().state.model_validate(self.verdict.state)
        return Case(self.verdict.point, state, self.label, task=self.session)

    def as_json(self) -> Json:
        place = {"session": self.session, "seq": self.seq}
        return place | self.verdict.model_dump(mode="json") | {"label": self.label}


async def entries(log: Log, sessions: Iterable[str], point: str | None = None) -> list[Entry]:
    found: dict[tuple[str, int], Entry] = {}
    for session in sessions:
        async for event in log.events(session, types=[VerdictRecorded.type, VerdictLabelled.type]):
            match event.data:
                case VerdictRecorded() if point in (None, event.data.point):
                    found[session, event.seq] = Entry(session, event.seq, event.data)
                case VerdictLabelled(verdict=seq, label=label) if (session, seq) in found:
                    found[session, seq].label = label
    return list(found.values())


async def record_label(log: Log, session: Session, seq: int, label: JsonValue) -> None:
    async with open_scribe(log, session) as scribe:
        await Journal(scribe, USER).record((VerdictLabelled(verdict=seq, label=label), seq))
    await save_summary(log, session)


async def labelled_cases(log: Log) -> list[Case]:
    """Return every label in the store. One that was given outright comes after one implied."""
    sessions = await log.lengths()
    implied = [case for session in sessions for case in await _restorations(log, session)]
    given = [entry.case for entry in await entries(log, sessions) if entry.label is not None]
    # A fork repeats its parent's labels.
    latest = {(case.point, str(case.state.shown())): case for case in (*implied, *given)}
    return list(latest.values())


def masked(cases: Iterable[Case]) -> list[Case]:
    """Mask cases from a file, as a session's own states are."""
    masker = Masker(secrets=secrets_in(os.environ))
    states = ((case, masker.mask_json(case.state.model_dump(mode="json"))) for case in cases)
    return [replace(case, state=case.state.model_validate(state)) for case, state in states]


async def _restorations(log: Log, session: str) -> list[Case]:
    """To restore a superseded finding is to say that the later one leaves it standing."""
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
            case FindingRestored() if later := successors.get(data.finding):
                state = RelateState(later=texts[later], earlier=texts[data.finding])
                cases.append(Case(Relate.name, state, "unrelated", task=session))
    return cases
