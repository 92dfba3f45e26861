"""The commands that show and steer a session's task: frame and say."""

from typing import Any

import click

from hive.cli.command import Invocation, command, session_argument, session_option
from hive.cli.terminal import print_out
from hive.commands import messages
from hive.commands.messages import Kind
from hive.text.format import indented

_HEADINGS = {
    "constraints": "Constraints",
    "corrections": "Corrections",
    "subgoals": "Subgoals",
    "criteria": "Acceptance criteria",
}


@command(
    read_only=True,
    json_keys="{session, goal, source, constraints: [{text, source}], corrections, subgoals, "
    "criteria, until}",
)
@session_argument
async def frame(invocation: Invocation, session: str | None) -> None:
    """Show the goal, constraints, subgoals and criteria.

    Each comes with the event that it is from. In the JSON that is `source`, and the items of all
    four lists have the same keys.
    """
    async with invocation.project().open() as log:
        invocation.print(await messages.frame(log, session), lambda it: print_out(frame_text(it)))


def frame_text(shown: dict[str, Any]) -> str:
    """Format a frame, given as JSON, for the terminal."""
    if not shown["goal"]:
        lines = ["There is no goal yet."]
    else:
        lines = [f"Goal (event {shown['source']})", indented(shown["goal"], "  ")]
    for part, title in _HEADINGS.items():
        lines += ["", title] * bool(shown[part])
        for number, each in enumerate(shown[part], 1):
            text = indented(each["text"], "     ").lstrip()
            lines.append(f"  {number}. {text} (event {each['source']})")
    return "\n".join(lines)


@command(json_keys="{session, seq, kind, to, text?}")
@click.argument("text", default="")
@click.option(
    "--to",
    metavar="ACTOR",
    help="Send it to the queen or one bee. The default is everyone working, or a chat's queen.",
)
@click.option("--report", is_flag=True, help="Tell that bee to give its result now.")
@click.option("--stop", is_flag=True, help="Stop that bee, and keep its findings.")
@click.option("--constraint", is_flag=True, help="Add TEXT to the frame as a constraint.")
@click.option(
    "--lift", is_flag=True, help="Lift the constraint whose number in `hive frame` is TEXT."
)
@click.option(
    "--until", is_flag=True, help="Keep working until TEXT holds. With no TEXT, end goal mode."
)
@session_option
async def say(
    invocation: Invocation, text: str, to: str | None, session: str | None, **chosen: bool
) -> None:
    """Send a message or an order to a running session.

    Give at most one of --report, --stop, --constraint, --lift and --until.
    """
    known: list[Kind] = ["report", "stop", "constraint", "lift", "until"]
    kinds = [kind for kind in known if chosen[kind]]
    if len(kinds) > 1:
        raise click.UsageError(f"--{kinds[0]} and --{kinds[1]} do not go together.")
    async with invocation.project().open() as log:
        said = await messages.say(log, text, session, to, kinds[0] if kinds else "message")
    whom = said["to"] or "every bee at work and the queen"
    invocation.print(
        said, lambda _: print_out(f"Told {whom}, as event {said['session']}:{said['seq']}.")
    )
