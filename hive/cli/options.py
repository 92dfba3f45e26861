"""The options of the commands that choose models, judges and limits."""

from typing import TYPE_CHECKING, Any

import click

from hive.cli.command import Action

if TYPE_CHECKING:
    from hive.sessions.user_events import FrameOptions

_COUNT = click.IntRange(min=1)
judge_option = click.option("--judge", metavar="JUDGES", help="A cascade, cheapest first, or none.")

_SETTINGS = [
    click.option("--model", metavar="PROVIDER:NAME", help="The model for all three tiers."),
    judge_option,
    click.option("--permissions", metavar="ask|auto|full", help="What runs without asking you."),
    click.option("--test-command", metavar="COMMAND", help="The command that runs the tests."),
    click.option("--max-turns", type=_COUNT, metavar="N", help="Turns for the whole session."),
    click.option("--max-tokens", type=_COUNT, metavar="N", help="Tokens, read and written."),
    click.option("--max-cost", type=float, metavar="DOLLARS", help="Money. Needs a known price."),
    click.option("--max-time", metavar="SPAN", help="Time, such as 90s, 10m or 2h."),
    click.option(
        "--constraint",
        "constraints",
        multiple=True,
        metavar="TEXT",
        help="A rule that every bee keeps.",
    ),
    click.option("--until", metavar="CONDITION", help="Goal mode: work on until this holds."),
]


def settings_options(action: Action) -> Action:
    for option in reversed(_SETTINGS):
        action = option(action)
    return action


def given(flags: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value is not None}


def frame_options_of(flags: dict[str, Any]) -> "FrameOptions":
    """Take out of the options those that go to the frame, which leaves the settings."""
    from hive.sessions.user_events import FrameOptions

    return FrameOptions(flags.pop("constraints"), flags.pop("until"))
