"""The options of the commands that choose models, judges and limits."""

from typing import Any

import click

from hive.cli.command import Action, verbose_option
from hive.sessions.user_events import FrameOptions

_COUNT = click.IntRange(min=1)
judge_option = click.option(
    "--judge", metavar="JUDGES", help="Use these judges, cheapest first (local,jev), or none."
)

temporal_option = click.option(
    "--temporal", metavar="HOST:PORT", help="Use the pool of machines at this Temporal server."
)

_SETTINGS = [
    click.option("--model", metavar="PROVIDER:NAME", help="Use this model for all three tiers."),
    click.option(
        "--agent",
        metavar="NAME[,NAME...]",
        help="Use these outside agents as the bees, in turn: claude, codex, opencode or another.",
    ),
    judge_option,
    click.option("--permissions", metavar="ask|auto|full", help="Choose what needs your approval."),
    click.option("--test-command", metavar="COMMAND", help="Run the tests with this command."),
    click.option("--max-turns", type=_COUNT, metavar="N", help="Limit the whole session's turns."),
    click.option("--max-tokens", type=_COUNT, metavar="N", help="Limit input and output tokens."),
    click.option(
        "--max-cost",
        type=float,
        metavar="DOLLARS",
        help="Limit the cost. The model's price must be known.",
    ),
    click.option("--max-time", metavar="SPAN", help="Limit the time, as in 90s, 10m or 2h."),
    click.option(
        "--constraint",
        "constraints",
        multiple=True,
        metavar="TEXT",
        help="Add a rule that every bee must follow. This can be repeated.",
    ),
    temporal_option,
    click.option("--until", metavar="CONDITION", help="Keep working until this holds (goal mode)."),
    verbose_option,
]


def settings_options(action: Action) -> Action:
    """Add the options that `run`, `chat`, `resume` and `fork` share."""
    for option in reversed(_SETTINGS):
        action = option(action)
    return action


def given_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags that the user set, so that the others do not override settings."""
    return {key: value for key, value in flags.items() if value is not None}


def pop_frame_options(flags: dict[str, Any]) -> FrameOptions:
    """Remove `--constraint` and `--until` from `flags`, which then holds only settings."""
    return FrameOptions(flags.pop("constraints"), flags.pop("until"))
