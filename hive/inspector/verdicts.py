"""The judges view: pages of the ledger, and one verdict with the form for labelling it."""

from collections import Counter
from typing import Literal

from hive.commands.verdicts import LedgerEntry, record_label
from hive.inspector.session_view import SessionView
from hive.inspector.timeline import PAGE_SIZE
from hive.sessions.results import Json
from judges.core.questions import Questions
from judges.evaluation.asking import label_of
from judges.points import POINTS
from store.errors import InputError

Only = Literal["all", "shadow", "differs", "unsure", "labelled"]


async def ledger(view: SessionView, point: str = "", only: Only = "all", number: int = 0) -> Json:
    """Return page `number` of the verdicts that match the filters, and a count for each filter."""
    entries = (await view.cache.ledger(view.session)).entries.values()
    seen = [each for each in entries if each.seq <= view.end]
    of_point = [each for each in seen if point in ("", each.verdict.point)]
    kinds = {
        "all": of_point,
        "shadow": [each for each in of_point if each.verdict.mode == "shadow"],
        "differs": [each for each in of_point if each.would_decide != each.verdict.decision],
        "unsure": [
            each for each in of_point if each.verdict.probabilities and not each.verdict.sure
        ],
        "labelled": [each for each in of_point if each.label is not None],
    }
    return {
        "points": Counter(each.verdict.point for each in seen),
        "counts": {name: len(some) for name, some in kinds.items()},
        "verdicts": [
            _row(each) for each in kinds[only][number * PAGE_SIZE : (number + 1) * PAGE_SIZE]
        ],
    }


def _row(entry: LedgerEntry) -> Json:
    row = entry.as_json() | {"would_decide": entry.would_decide}
    del row["state"]
    return row


async def verdict(view: SessionView, seq: int) -> Json:
    """Return a verdict with its questions, and the options that its label chose."""
    entry = await _entry(view, seq)
    questions = _questions(entry)
    is_labelled = bool(questions) and entry.label is not None
    return _row(entry) | {
        "questions": {
            name: {"instructions": question.instructions, "options": dict(question.options)}
            for name, question in questions.items()
        },
        "chosen": entry.case.expected if is_labelled else {},
    }


async def label(view: SessionView, seq: int, chosen: dict[str, str]) -> Json:
    """Record a label, given as the chosen option for each of the verdict's questions."""
    entry = await _entry(view, seq)
    if not (questions := _questions(entry)):
        raise InputError(f"Verdict {seq} cannot be labelled: its decision point has changed.")
    for name, question in questions.items():
        if chosen.get(name) not in question.options:
            raise InputError(f"Answer {name} with one of {', '.join(question.options)}.")
    given = label_of(POINTS[entry.verdict.point](), entry.case.state, chosen)
    async with view.cache.caching_log() as log:
        await record_label(log, await log.load(view.session), seq, given)
    return {"label": given}


async def _entry(view: SessionView, seq: int) -> LedgerEntry:
    if entry := (await view.cache.ledger(view.session)).entries.get(seq):
        return entry
    raise InputError(f"Event {seq} is not a verdict. `hive judge ledger` lists them.")


def _questions(entry: LedgerEntry) -> Questions:
    return entry.point.questions(entry.case.state) if entry.point else {}
