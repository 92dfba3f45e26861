"""Prints how well a judge did."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hive.cli.terminal import say, say_table
from hive.text.format import counted, dollars

if TYPE_CHECKING:
    from judges.evaluation.scores import Evaluation
    from judges.local.adaptation import Adaptation


_SOURCES = {
    "recorded": "RECORDED CASES, from real runs and commits in repositories kept out of training",
    "written": "\nWRITTEN CASES, for the points with no recorded ones. Such cases flatter a judge",
}


def say_by_source(evaluations: Mapping[str, "Evaluation"]) -> None:
    for source, evaluation in evaluations.items():
        say(f"{_SOURCES[source]}.\n")
        say_evaluation(evaluation)


def say_evaluation(evaluation: "Evaluation") -> None:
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
        rows.append([point.point, each.question, *map(_figure, figures)])
    say_table(rows)
    say()
    rows = [["POINT", "CASES", "ANSWERED", "SCORE", "MEDIAN MS", "COST"]]
    for point in evaluation.points:
        totals = (_figure(point.score, 0), _figure(point.median_ms, 1), dollars(point.cost))
        rows.append([point.point, point.cases, point.answered, *totals])
    say_table(rows)
    for found in (point.screening for point in evaluation.points if point.screening):
        say(
            f"\nConflicts found: {_figure(found.found)} of {found.conflicts}. False alarms: "
            f"{_figure(found.false_alarms, 3)} of {counted(found.others, 'other pair')}."
        )
    say("\nAt each threshold, the share that is answered / how often that is right:")
    rows = [["", *(_figure(step.threshold) for step in questions[0][1].sweep)]]
    for _, each in questions:
        steps = (f"{_figure(step.share)}/{_figure(step.accuracy)}" for step in each.sweep)
        rows.append([each.question, *steps])
    say_table(rows)
    say(
        f"\n{counted(evaluation.cases, 'case')} in {counted(evaluation.tasks, 'task')}. "
        f"Mean accuracy {evaluation.mean_accuracy:.2f}; right when sure "
        f"{_figure(evaluation.sure_accuracy)}; score {_figure(evaluation.score, 0)}, where 0 is no "
        "better than no judge. The ranges are 95% intervals over tasks."
    )
    for error in evaluation.errors:
        say(f"No answer: {error}")


def say_adaptations(results: Sequence["Adaptation"], file: Path) -> None:
    rows: list[list[object]] = [["POINT", "QUESTION", "LABELS", "BEFORE", "AFTER", ""]]
    for each in results:
        outcome = (
            "kept" if each.kept else "too few labels" if each.after is None else "no clear gain"
        )
        figures = _figure(each.before), _figure(each.after)
        rows.append([each.point, each.question, each.labels, *figures, outcome])
    say_table(rows)
    if any(each.kept for each in results):
        say(f"\nThe local judge now uses {file}. Delete that file to undo it.")
    else:
        say("\nThe local judge is unchanged.")


def _figure(value: object, decimals: int = 2) -> str:
    return "-" if value is None else format(value, f".{decimals}f")
