"""The `judge` commands that show and label recorded verdicts: ledger and label."""

import json
import sys
from collections.abc import Mapping, Sequence

import click
from pydantic import JsonValue

from hive.cli.command import Invocation, command, session_argument
from hive.cli.judge.points import checked_point
from hive.cli.terminal import print_err, print_out, print_table
from hive.commands.verdicts import LedgerEntry, entries, record_label
from hive.sessions.results import Json
from hive.text.events import verdict_summary
from hive.text.format import counted, indented, one_line
from judges.evaluation.asking import Judged, label_of, unsure_first
from judges.panel import Verdict
from judges.points import POINTS
from store.log.log import Log
from store.projections.session import Session

_OPTION_NAMES = {"true": "yes", "false": "no"}

_point_option = click.option(
    "--point", metavar="POINT", help="Take only this decision point's verdicts."
)
_all_option = click.option(
    "--all", "everywhere", is_flag=True, help="Take the verdicts of every session in the store."
)


@command(json_keys="{verdicts}")
@session_argument
@_point_option
@_all_option
async def ledger(
    invocation: Invocation, session: str | None, point: str | None, everywhere: bool
) -> None:
    """Print the recorded verdicts.

    In the JSON, each is the data of its verdict.recorded event, with `session`, `seq` and `label`.
    """
    async with invocation.project().open() as log:
        sessions = await log.lengths() if everywhere else [await log.resolve(session)]
        found = [
            each.as_json() for each in await entries(log, sessions, point and checked_point(point))
        ]
    invocation.print({"verdicts": found}, lambda _: _print_ledger(found))


def _print_ledger(verdicts: list[Json]) -> None:
    rows: list[list[object]] = [["EVENT", "POINT", "SUBJECT", "MS", "VERDICT"]]
    for each in verdicts:
        notes = [verdict_summary(each), each["error"] and one_line(each["error"])]
        if each["label"] is not None:
            notes.append(f"labelled {each['label']}")
        place, verdict = f"{each['session']}:{each['seq']}", "; ".join(filter(None, notes))
        rows.append([place, each["point"], each["subject"], f"{each['ms']:.0f}", verdict])
    print_table(rows if verdicts else [["No verdict has been recorded."]])


@command(json_keys="{labelled}")
@session_argument
@_point_option
@_all_option
async def label(
    invocation: Invocation, session: str | None, point: str | None, everywhere: bool
) -> None:
    """Ask you for the right answer to each verdict.

    Verdicts that have a label are skipped, and the least certain come first.
    """
    async with invocation.project().open() as log:
        sessions = await log.lengths() if everywhere else [await log.resolve(session)]
        count = await _label_entries(
            log, await entries(log, sessions, point and checked_point(point))
        )
    done = f"Recorded {counted(count, 'label')}. `hive judge train` learns from all of yours."
    invocation.print({"labelled": count}, lambda _: print_out(done))


async def _label_entries(log: Log, entries: Sequence[LedgerEntry]) -> int:
    """Ask the user to label each distinct case that has no label, and return how many were given.

    Each label is committed at once, so quitting loses none.
    """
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
        print_err(
            f"\n{number} of {len(waiting)}: {entry.verdict.point}, {entry.session}:{entry.seq}"
        )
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


def _judged(entry: LedgerEntry) -> Judged:
    verdict = Verdict(entry.verdict.judge, entry.verdict.probabilities)
    return Judged(POINTS[entry.verdict.point](), entry.case, verdict)


def _ask(judged: Judged) -> dict[str, str] | None:
    """Show a case, and return the user's answer to each question, or None if it is skipped."""
    for field, value in judged.case.state.shown().items():
        for name, text in _texts(field, value):
            print_err(f"  {name}:\n{indented(str(text))}")
    chosen = {}
    for name, question in judged.point.questions(judged.case.state).items():
        print_err(question.instructions)
        if chances := (judged.verdict.answers or {}).get(name):
            said = ", ".join(
                f"{_OPTION_NAMES.get(each, each)} {p:.2f}" for each, p in chances.items()
            )
            print_err(f"{judged.verdict.judge} said: {said}")
        options = {_OPTION_NAMES.get(each, each): each for each in question.options}
        if not (option := _choose(options)):
            return None
        chosen[name] = option
    return chosen


def _texts(field: str, value: JsonValue) -> list[tuple[str, JsonValue]]:
    """Return the texts in one field of a state, under the names that the questions use."""
    if isinstance(value, dict):
        return [(f"{field}.{name}", text) for name, text in value.items()]
    return [(field, text) for text in (value if isinstance(value, list) else [value]) if text]


def _choose(options: Mapping[str, str]) -> str | None:
    """Ask for an option, or a unique prefix of one. Enter skips, and `q` raises EOFError."""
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
