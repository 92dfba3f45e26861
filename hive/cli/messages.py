"""The commands that show and steer a session's task: frame and say."""

from typing import TYPE_CHECKING, Any

import click

from hive.cli.command import Invocation, command, session_argument, session_option
from hive.cli.terminal import say
from hive.text.format import indented

if TYPE_CHECKING:
    from hive.commands.messages import Kind

_PARTS = {
    "constraints": "Constraints",
    "corrections": "Corrections",
    "subgoals": "Subgoals",
    "criteria": "Acceptance criteria",
}


@command(only_reads=True)
@session_argument
async def frame(invocation: Invocation, session: str | None) -> None:
    """Show the goal, constraints, subgoals and criteria, each with the event that it came from."""
    from hive.commands import messages

    async with invocation.project().open() as log:
        invocation.print(await messages.frame(log, session), lambda it: say(frame_text(it)))


def frame_text(shown: dict[str, Any]) -> str:
    if not shown["goal"]:
        lines = ["There is no goal yet."]
    else:
        lines = [f"Goal (event {shown['source']})", indented(shown["goal"], "  ")]
    for part, title in _PARTS.items():
        lines += ["", title] * bool(shown[part])
        for number, each in enumerate(shown[part], 1):
            text = indented(each["text"], "     ").lstrip()
            lines.append(f"  {number}. {text} (event {each['source']})")
    return "\n".join(lines)


@command("say")
@click.argument("text", default="")
@click.option("--to", metavar="ACTOR", help="queen or one bee. Without it, all that are at work.")
@click.option("--report", is_flag=True, help="Tell that bee to give its result now.")
@click.option("--stop", is_flag=True, help="Stop that bee, and keep its findings.")
@click.option("--constraint", is_flag=True, help="Add TEXT to the frame as a constraint.")
@click.option("--lift", is_flag=True, help="Lift the constraint that has TEXT as its number.")
@click.option("--until", is_flag=True, help="Work on until TEXT holds. With none, end goal mode.")
@session_option
async def say_to(
    invocation: Invocation, text: str, to: str | None, session: str | None, **chosen: bool
) -> None:
    """Message the queen or the bees of a running session."""
    from hive.commands import messages

    known: list[Kind] = ["report", "stop", "constraint", "lift", "until"]
    kinds = [kind for kind in known if chosen[kind]]
    if len(kinds) > 1:
        raise click.UsageError(f"--{kinds[0]} and --{kinds[1]} do not go together.")
    async with invocation.project().open() as log:
        said = await messages.say(log, text, session, to, kinds[0] if kinds else "message")
    whom = said["to"] or "every bee at work and the queen"
    invocation.print(said, lambda _: say(f"Told {whom}, as event {said['session']}:{said['seq']}."))


COMMANDS = [say_to, frame]
