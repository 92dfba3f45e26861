"""The commands about decision points and their judges."""

import inspect
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hive.cli.command import FAILED, Invocation, command, session_argument
from hive.cli.options import judge_option
from hive.cli.terminal import say, say_json, say_table, tell
from hive.text.format import counted, one_line
from store.errors import InputError

if TYPE_CHECKING:
    from hive.sessions.results import Json
    from judges.cases.files import Case

_FILE = click.Path(path_type=Path, allow_dash=True)
_point_option = click.option("--point", metavar="POINT", help="Only this decision point.")
_all_option = click.option("--all", "everywhere", is_flag=True, help="Every session in the store.")


@click.group()
def judge() -> None:
    """List, set, question, score and teach the judges."""


@command("list")
@judge_option
async def list_(invocation: Invocation, judge: str | None) -> None:
    """List the decision points, with each one's mode and judge."""
    points = await _points(invocation, judge)
    rows = [[each["name"], each["mode"], each["judge"], each["question"]] for each in points]
    invocation.print(
        {"points": points}, lambda _: say_table([["POINT", "MODE", "JUDGE", ""], *rows])
    )


async def _points(invocation: Invocation, judge: str | None) -> list["Json"]:
    from hive.runtime.services import open_panel
    from judges.points import POINTS

    async with open_panel(invocation.checkout(), judge, tell) as panel:
        return [
            {
                "name": name,
                "mode": panel.mode_for(name),
                "judge": panel.judge_for(name),
                "question": inspect.cleandoc(point.__doc__ or "").partition("\n")[0],
            }
            for name, point in POINTS.items()
        ]


@command()
@click.argument("point")
@click.argument("mode", type=click.Choice(["active", "shadow", "off"], case_sensitive=False))
async def mode(invocation: Invocation, point: str, mode: str) -> None:
    """Set a point's mode in your own settings. In shadow, a judge is asked but changes nothing."""
    from hive.config.settings import set_mode, user_file

    set_mode(name := _known(point), mode)
    [now] = [each for each in await _points(invocation, None) if each["name"] == name]
    invocation.print(now, lambda _: say(f"{name} is {mode} in {user_file()}."))
    if now["mode"] != mode:
        tell(f"hive: here it stays {now['mode']}, which this repository's hive.toml sets.")


def _known(point: str) -> str:
    from agents.support.config_files import suggestion
    from judges.points import POINTS

    if point.lower() not in POINTS:
        raise InputError(f"There is no decision point {point!r}. {suggestion(point, POINTS)}")
    return point.lower()


@command()
@session_argument
@_point_option
@_all_option
async def ledger(
    invocation: Invocation, session: str | None, point: str | None, everywhere: bool
) -> None:
    """Print the recorded verdicts."""
    from hive.commands.verdicts import entries

    async with invocation.project().open() as log:
        sessions = await log.lengths() if everywhere else [await log.resolve(session)]
        found = [each.as_json() for each in await entries(log, sessions, point and _known(point))]
    invocation.print({"verdicts": found}, lambda _: _say_ledger(found))


def _say_ledger(verdicts: list["Json"]) -> None:
    from hive.text.events import verdict_summary

    rows: list[list[object]] = [["EVENT", "POINT", "SUBJECT", "MS", "VERDICT"]]
    for each in verdicts:
        notes = [verdict_summary(each), each["error"] and one_line(each["error"])]
        if each["label"] is not None:
            notes.append(f"labelled {each['label']}")
        place, verdict = f"{each['session']}:{each['seq']}", "; ".join(filter(None, notes))
        rows.append([place, each["point"], each["subject"], f"{each['ms']:.0f}", verdict])
    say_table(rows if verdicts else [["No verdict has been recorded."]])


@command()
@click.argument("file", type=_FILE)
@judge_option
async def ask(invocation: Invocation, file: Path, judge: str | None) -> None:
    """Put the cases in FILE, one {"point", "state"} a line, and print one answer a line."""
    from hive.runtime.services import open_panel
    from judges.evaluation.asking import ask_cases

    cases = await _cases(invocation, file, labelled=False)
    async with open_panel(invocation.checkout(), judge, tell) as panel:
        judged = await ask_cases(panel, cases)
    for each in judged:
        say_json(each.summary())
    errors = dict.fromkeys(each.verdict.error for each in judged if each.verdict.error)
    for error in list(errors)[:3]:
        tell(f"hive: {error}")


async def _cases(invocation: Invocation, file: Path | None, *, labelled: bool) -> list["Case"]:
    """Read cases from a file, or else take the labels in the store. A judge sees no secret."""
    from hive.commands.verdicts import labelled_cases, masked
    from judges.cases.files import parse_cases, read_cases

    if file is None:
        async with invocation.project().open() as log:
            if not (cases := await labelled_cases(log)):
                raise InputError("There are no labels yet. Give a FILE, or run `hive judge label`.")
            return cases
    if str(file) == "-":
        return masked(parse_cases(sys.stdin.buffer, "standard input", labelled=labelled))
    return masked(read_cases(invocation.folder / file, labelled=labelled))


@command("eval")
@click.argument("file", type=_FILE, required=False)
@judge_option
@click.option("--built-in", is_flag=True, help="Score on the held-out cases that come with hive.")
@click.option("--plot", type=_FILE, metavar="SVG", help="Write the reliability plot to this file.")
async def eval_(
    invocation: Invocation, file: Path | None, judge: str | None, built_in: bool, plot: Path | None
) -> int:
    """Score a judge on the labelled cases in FILE, or else on your own labels."""
    from hive.cli.scores import say_by_source, say_evaluation
    from hive.runtime.services import open_panel
    from judges.cases.corpus import held_out_by_source
    from judges.evaluation.asking import ask_cases
    from judges.evaluation.plot import reliability_svg
    from judges.evaluation.scores import evaluate

    if built_in and file:
        raise InputError("Give FILE or --built-in, not both.")
    if plot and plot.suffix.lower() != ".svg":
        raise InputError(f"The plot is an SVG file. Name it {plot.stem}.svg.")
    parts = (
        held_out_by_source() if built_in else {"": await _cases(invocation, file, labelled=True)}
    )
    async with open_panel(invocation.checkout(), judge, tell) as panel:
        judged = {source: await ask_cases(panel, part) for source, part in parts.items()}
    evaluation = evaluate([each for part in judged.values() for each in part])
    result = evaluation.model_dump(mode="json")
    if built_in:
        scored = {source: evaluate(part) for source, part in judged.items()}
        result |= {source: each.model_dump(mode="json") for source, each in scored.items()}
        invocation.print(result, lambda _: say_by_source(scored))
    else:
        invocation.print(result, lambda _: say_evaluation(evaluation))
    if plot:
        (invocation.folder / plot).write_text(reliability_svg(evaluation), encoding="utf-8")
    return (
        FAILED if evaluation.errors and not any(each.answered for each in evaluation.points) else 0
    )


@command()
@session_argument
@_point_option
@_all_option
async def label(
    invocation: Invocation, session: str | None, point: str | None, everywhere: bool
) -> None:
    """Step through the verdicts that have no label, the unsure ones first, and give the answer."""
    from hive.cli.labelling import label_entries
    from hive.commands.verdicts import entries

    async with invocation.project().open() as log:
        sessions = await log.lengths() if everywhere else [await log.resolve(session)]
        count = await label_entries(log, await entries(log, sessions, point and _known(point)))
    done = f"Recorded {counted(count, 'label')}. `hive judge train` learns from all of yours."
    invocation.print({"labelled": count}, lambda _: say(done))


@command()
@click.argument("file", type=_FILE, required=False)
async def train(invocation: Invocation, file: Path | None) -> None:
    """Adapt the local judge to the cases in FILE, or else to your labels, if that helps."""
    from hive.cli.scores import say_adaptations
    from hive.runtime.services import adapted_judge
    from judges.local.adaptation import adapt

    results = adapt(await _cases(invocation, file, labelled=True), adapted_judge())
    summary = {
        "kept": any(each.kept for each in results),
        "questions": [each.model_dump() for each in results],
        "file": str(adapted_judge()),
    }
    invocation.print(summary, lambda _: say_adaptations(results, adapted_judge()))


@command()
async def setup(invocation: Invocation) -> None:
    """Check that the local judge is ready."""
    from judges.local.checkup import check_local

    invocation.print(
        {"ready": True, "detail": check_local()}, lambda result: say(str(result["detail"]))
    )


for each in (list_, mode, ledger, ask, eval_, label, train, setup):
    judge.add_command(each)

COMMANDS = [judge]
