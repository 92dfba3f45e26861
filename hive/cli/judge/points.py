"""The `judge` commands that show and set decision points: list and mode."""

import inspect

import click

from agents.support.config_files import suggestion
from hive.cli.command import Invocation, command
from hive.cli.options import judge_option
from hive.cli.terminal import print_err, print_out, print_table
from hive.config.settings import set_mode, user_file
from hive.runtime.services import open_panel
from hive.sessions.results import Json
from judges.points import POINTS
from store.errors import InputError


@command("list", json_keys="{points: [{name, mode, judge, question}]}")
@judge_option
async def list_(invocation: Invocation, judge: str | None) -> None:
    """List the decision points, with their modes and judges."""
    points = await _points(invocation, judge)
    rows = [[each["name"], each["mode"], each["judge"], each["question"]] for each in points]
    invocation.print(
        {"points": points}, lambda _: print_table([["POINT", "MODE", "JUDGE", ""], *rows])
    )


async def _points(invocation: Invocation, judge: str | None) -> list[Json]:
    async with open_panel(invocation.checkout(), judge, print_err) as panel:
        return [
            {
                "name": name,
                "mode": panel.mode_for(name),
                "judge": panel.judge_for(name),
                "question": inspect.cleandoc(point.__doc__ or "").partition("\n")[0],
            }
            for name, point in POINTS.items()
        ]


@command(json_keys="{name, mode, judge, question}")
@click.argument("point")
@click.argument("mode", type=click.Choice(["active", "shadow", "off"], case_sensitive=False))
async def mode(invocation: Invocation, point: str, mode: str) -> None:
    """Set a point's mode in your own settings.

    In shadow mode the judge is asked, but its verdicts change nothing.
    """
    set_mode(name := checked_point(point), mode)
    [now] = [each for each in await _points(invocation, None) if each["name"] == name]
    invocation.print(now, lambda _: print_out(f"{name} is {mode} in {user_file()}."))
    if now["mode"] != mode:
        print_err(f"hive: here it stays {now['mode']}, which this repository's hive.toml sets.")


def checked_point(point: str) -> str:
    """Return a decision point's id in lower case, or raise InputError if it is unknown."""
    if point.lower() not in POINTS:
        raise InputError(f"There is no decision point {point!r}. {suggestion(point, POINTS)}")
    return point.lower()
