"""The `hive judge` group of commands."""

import click

from hive.cli.group import LazyGroup

COMMANDS = {
    "Configure": {
        "list": "hive.cli.judge.points:list_",
        "mode": "hive.cli.judge.points:mode",
        "setup": "hive.cli.judge.training:setup",
    },
    "Review verdicts": {
        "ledger": "hive.cli.judge.ledger:ledger",
        "label": "hive.cli.judge.ledger:label",
    },
    "Test and train": {
        "ask": "hive.cli.judge.scoring:ask",
        "eval": "hive.cli.judge.scoring:eval_",
        "train": "hive.cli.judge.training:train",
    },
}


@click.group(cls=LazyGroup, sections=COMMANDS)
def judge() -> None:
    """Configure, review, score and train the judges."""
