"""The commands that change a finding's status: retract and restore."""

import click

from hive.cli.command import Invocation, command, session_option
from hive.cli.hints import program
from hive.cli.terminal import print_out
from hive.commands import findings
from hive.sessions.results import Amendment


@command(json_keys=Amendment)
@click.argument("finding")
@session_option
@click.option(
    "--reason",
    required=True,
    metavar="TEXT",
    help="Say why. Every bee that has seen the finding is told.",
)
async def retract(invocation: Invocation, finding: str, session: str | None, reason: str) -> None:
    """Withdraw a finding, in a running or finished session."""
    async with invocation.project().open() as log:
        result = await findings.retract(log, finding, session, reason)
    invocation.print(result, _print_amendment)


@command(json_keys=Amendment)
@click.argument("finding")
@session_option
async def restore(invocation: Invocation, finding: str, session: str | None) -> None:
    """Undo a finding's retraction, whoever made it."""
    async with invocation.project().open() as log:
        result = await findings.restore(log, finding, session)
    invocation.print(result, _print_amendment)


def _print_amendment(result: Amendment) -> None:
    print_out(f"{result['session']}:{result['finding']} is {result['status']}.")
    for finding in result["affected"]:
        print_out(f"{finding['id']} is now {finding['status']}.")
    for patch in result["patches"]:
        print_out(f"Patch {patch} is flagged.")
    if result["copies"]:
        print_out(f"Its copies in later sessions changed too: {', '.join(result['copies'])}.")
    if result["lessons"]:
        print_out(f"The lessons drawn from it changed too: {', '.join(result['lessons'])}.")
    holders = ", ".join(result["holders"])
    if holders and result["live"]:
        print_out(f"Corrected before their next turn: {holders}.")
    elif not result["live"]:
        session = result["session"]
        rewrite = f", and `{program()} resume {session}` rewrites it" * result["resumable"]
        print_out(f"`{program()} report {session}` shows what is affected{rewrite}.")
