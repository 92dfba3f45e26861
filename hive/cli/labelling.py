"""Asks the user what recorded verdicts should have been."""

import json
import sys
from collections.abc import Mapping, Sequence

import click
from pydantic import JsonValue

from hive.cli.terminal import tell
from hive.commands.verdicts import Entry, record_label
from hive.text.format import indented
from judges.evaluation.asking import Judged, label_of, unsure_first
from judges.panel import Verdict
from judges.points import POINTS
from store.log.log import Log
from store.projections.session import Session

_WORDS = {"true": "yes", "false": "no"}


async def label_entries(log: Log, entries: Sequence[Entry]) -> int:
    """Return how many labels were given. Each is committed at once, so quitting loses none."""
    by_case = {(each.verdict.point, json.dumps(each.verdict.state)): each for each in entries}
    for each in entries:
        if each.label is not None:
            by_case.pop((each.verdict.point, json.dumps(each.verdict.state)), None)
    waiting = [(_judged(entry), entry) for entry in by_case.values()]
    entry_of = {id(judged): entry for judged, entry in waiting}
    sessions: dict[str, Session] = {}
    count = 0
    for number, judged in enumerate(unsure_first(judged for judged, _ in waiting), 1):
        entry = entry_of[id(judged)]
        tell(f"\n{number} of {len(waiting)}: {entry.verdict.point}, {entry.session}:{entry.seq}")
        try:
            chosen = _ask(judged)
        except EOFError:
            break
        if chosen:
            sessions[entry.session] = sessions.get(entry.session) or await log.load(entry.session)
            label = label_of(judged.point, judged.case.state, chosen)
            await record_label(log, sessions[entry.session], entry.seq, label)
            count += 1
    return count


def _judged(entry: Entry) -> Judged:
    verdict = Verdict(entry.verdict.judge, entry.verdict.probabilities)
    return Judged(POINTS[entry.verdict.point](), entry.case, verdict)


def _ask(judged: Judged) -> dict[str, str] | None:
    for field, value in judged.case.state.shown().items():
        for name, text in _texts(field, value):
            tell(f"  {name}:\n{indented(str(text))}")
    chosen = {}
    for name, question in judged.point.questions(judged.case.state).items():
        tell(question.instructions)
        if chances := (judged.verdict.answers or {}).get(name):
            said = ", ".join(f"{_WORDS.get(each, each)} {p:.2f}" for each, p in chances.items())
            tell(f"{judged.verdict.judge} said: {said}")
        if not (option := _choose({_WORDS.get(each, each): each for each in question.options})):
            return None
        chosen[name] = option
    return chosen


def _texts(field: str, value: JsonValue) -> list[tuple[str, JsonValue]]:
    """Name the items of a batch as its questions do."""
    if isinstance(value, dict):
        return [(f"{field}.{name}", text) for name, text in value.items()]
    return [(field, text) for text in (value if isinstance(value, list) else [value]) if text]


def _choose(options: Mapping[str, str]) -> str | None:
    """Take any unambiguous start of an option. An empty line skips, and `q` ends the labelling."""
    while True:
        click.echo(f"{' / '.join(options)} (Enter skips, q quits): ", nl=False, err=True)
        line = sys.stdin.readline()
        typed = line.strip().lower()
        if not line or typed in ("q", "quit"):
            raise EOFError
        if not typed:
            return None
        matches = [
            option for word, option in options.items() if word.startswith(typed) or option == typed
        ]
        if len(matches) == 1:
            return matches[0]
