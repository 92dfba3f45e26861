"""The `judge` commands for the local judge: train and setup."""

from collections.abc import Sequence
from pathlib import Path

import click

from hive.cli.command import Invocation, command
from hive.cli.judge.scoring import FILE_OR_STDIN, format_figure, load_cases
from hive.cli.terminal import print_out, print_table
from hive.runtime.services import adapted_judge_path
from judges.local.adaptation import Adaptation, adapt
from judges.local.checkup import check_local


@command(json_keys="{kept, questions, file}")
@click.argument("file", type=FILE_OR_STDIN, required=False)
async def train(invocation: Invocation, file: Path | None) -> None:
    """Adapt the local judge to labelled cases.

    The cases are those in FILE, or else your labels. The result is kept only if it is clearly
    better.
    """
    results = adapt(await load_cases(invocation, file, labelled=True), adapted_judge_path())
    summary = {
        "kept": any(each.kept for each in results),
        "questions": [each.model_dump() for each in results],
        "file": str(adapted_judge_path()),
    }
    invocation.print(summary, lambda _: _print_adaptations(results, adapted_judge_path()))


def _print_adaptations(results: Sequence[Adaptation], file: Path) -> None:
    rows: list[list[object]] = [["POINT", "QUESTION", "LABELS", "BEFORE", "AFTER", ""]]
    for each in results:
        outcome = (
            "kept" if each.kept else "too few labels" if each.after is None else "no clear gain"
        )
        figures = format_figure(each.before), format_figure(each.after)
        rows.append([each.point, each.question, each.labels, *figures, outcome])
    print_table(rows)
    if any(each.kept for each in results):
        print_out(f"\nThe local judge now uses {file}. Delete that file to undo it.")
    else:
        print_out("\nThe local judge is unchanged.")


@command(json_keys="{ready, detail}")
async def setup(invocation: Invocation) -> None:
    """Check that the local judge runs."""
    invocation.print(
        {"ready": True, "detail": check_local()}, lambda result: print_out(str(result["detail"]))
    )
