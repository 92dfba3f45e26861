"""The `judge` commands that put cases to a judge: ask and eval."""

import sys
from collections.abc import Mapping
from pathlib import Path

import click

from hive.cli.command import Invocation, command
from hive.cli.exit_codes import FAILED
from hive.cli.options import judge_option
from hive.cli.terminal import print_err, print_json, print_out, print_table
from hive.commands.verdicts import labelled_cases, masked_cases
from hive.runtime.services import open_panel
from hive.text.format import counted, dollars
from judges.cases.corpus import held_out_by_source
from judges.cases.files import Case, parse_cases, read_cases
from judges.evaluation.asking import ask_cases
from judges.evaluation.plot import reliability_svg
from judges.evaluation.scores import Evaluation, evaluate
from store.errors import InputError

_SOURCES = {
    "recorded": "RECORDED CASES, from real runs and commits in repositories kept out of training",
    "written": "\nWRITTEN CASES, for the points with no recorded ones. Such cases flatter a judge",
}


FILE_OR_STDIN = click.Path(path_type=Path, allow_dash=True)


@command(json_keys="{point, answer, sure, judge, ms}")
@click.argument("file", type=FILE_OR_STDIN)
@judge_option
async def ask(invocation: Invocation, file: Path, judge: str | None) -> None:
    """Answer each case in a file, one JSON line each.

    FILE has one {"point", "state"} object per line. If it is -, standard input is read.
    """
    cases = await load_cases(invocation, file, labelled=False)
    async with open_panel(invocation.checkout(), judge, print_err) as panel:
        judged = await ask_cases(panel, cases)
    for each in judged:
        print_json(each.summary())
    errors = dict.fromkeys(each.verdict.error for each in judged if each.verdict.error)
    for error in list(errors)[:3]:
        print_err(f"hive: {error}")


async def load_cases(invocation: Invocation, file: Path | None, *, labelled: bool) -> list[Case]:
    """Read cases from a file, with secrets masked, or else take the store's labelled verdicts."""
    if file is None:
        async with invocation.project().open() as log:
            if not (cases := await labelled_cases(log)):
                raise InputError("There are no labels yet. Give a FILE, or run `hive judge label`.")
            return cases
    if str(file) == "-":
        return masked_cases(parse_cases(sys.stdin.buffer, "standard input", labelled=labelled))
    return masked_cases(read_cases(invocation.folder / file, labelled=labelled))


@command(
    "eval",
    json_keys="{cases, tasks, points, mean_accuracy, sure_accuracy, median_ms, cost, score, "
    "errors, recorded?, written?}",
)
@click.argument("file", type=FILE_OR_STDIN, required=False)
@judge_option
@click.option(
    "--built-in",
    is_flag=True,
    help="Use hive's own held-out cases, and score the recorded and the written ones separately.",
)
@click.option(
    "--plot",
    type=FILE_OR_STDIN,
    metavar="SVG",
    help="Write the reliability plot to this .svg file.",
)
async def eval_(
    invocation: Invocation, file: Path | None, judge: str | None, built_in: bool, plot: Path | None
) -> int:
    """Score a judge on labelled cases.

    The cases are those in FILE, or else your labels: those from `hive judge label`, and one for
    each superseded finding that you restored, which counts as unrelated to its successor.
    """
    if built_in and file:
        raise InputError("Give FILE or --built-in, not both.")
    if plot and plot.suffix.lower() != ".svg":
        raise InputError(f"The plot is an SVG file. Name it {plot.stem}.svg.")
    parts = (
        held_out_by_source()
        if built_in
        else {"": await load_cases(invocation, file, labelled=True)}
    )
    async with open_panel(invocation.checkout(), judge, print_err) as panel:
        judged = {source: await ask_cases(panel, part) for source, part in parts.items()}
    evaluation = evaluate([each for part in judged.values() for each in part])
    result = evaluation.model_dump(mode="json")
    if built_in:
        scored = {source: evaluate(part) for source, part in judged.items()}
        result |= {source: each.model_dump(mode="json") for source, each in scored.items()}
        invocation.print(result, lambda _: _print_by_source(scored))
    else:
        invocation.print(result, lambda _: _print_evaluation(evaluation))
    if plot:
        (invocation.folder / plot).write_text(reliability_svg(evaluation), encoding="utf-8")
    return (
        FAILED if evaluation.errors and not any(each.answered for each in evaluation.points) else 0
    )


def _print_by_source(evaluations: Mapping[str, Evaluation]) -> None:
    for source, evaluation in evaluations.items():
        print_out(f"{_SOURCES[source]}.\n")
        _print_evaluation(evaluation)


def _print_evaluation(evaluation: Evaluation) -> None:
    questions = [(point, each) for point in evaluation.points for each in point.questions]
    rows: list[list[object]] = [
        ["POINT", "QUESTION", "ACCURACY", "AUC", "CAL. ERROR", "SURE", "RIGHT WHEN SURE"]
    ]
    for point, each in questions:
        figures = (
            each.accuracy,
            each.auc,
            each.calibration_error,
            each.sure_share,
            each.sure_accuracy,
        )
        rows.append([point.point, each.question, *map(format_figure, figures)])
    print_table(rows)
    print_out()
    rows = [["POINT", "CASES", "ANSWERED", "SCORE", "MEDIAN MS", "COST"]]
    for point in evaluation.points:
        totals = (
            format_figure(point.score, 0),
            format_figure(point.median_ms, 1),
            dollars(point.cost),
        )
        rows.append([point.point, point.cases, point.answered, *totals])
    print_table(rows)
    for found in (point.screening for point in evaluation.points if point.screening):
        print_out(
            f"\nConflicts found: {format_figure(found.found)} of {found.conflicts}. False alarms: "
            f"{format_figure(found.false_alarms, 3)} of {counted(found.others, 'other pair')}."
        )
    print_out("\nAt each threshold, the share that is answered / how often that is right:")
    rows = [["", *(format_figure(step.threshold) for step in questions[0][1].sweep)]]
    for _, each in questions:
        steps = (
            f"{format_figure(step.share)}/{format_figure(step.accuracy)}" for step in each.sweep
        )
        rows.append([each.question, *steps])
    print_table(rows)
    print_out(
        f"\n{counted(evaluation.cases, 'case')} in {counted(evaluation.tasks, 'task')}. "
        f"Mean accuracy {evaluation.mean_accuracy:.2f}; right when sure "
        f"{format_figure(evaluation.sure_accuracy)}; score {format_figure(evaluation.score, 0)}, "
        "where 0 is no better than no judge. The ranges are 95% intervals over tasks."
    )
    for error in evaluation.errors:
        print_out(f"No answer: {error}")


def format_figure(value: object, decimals: int = 2) -> str:
    return "-" if value is None else format(value, f".{decimals}f")
