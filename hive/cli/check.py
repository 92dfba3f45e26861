"""The `check` command."""

import click

from hive.cli.command import Invocation, command, session_argument
from hive.cli.exit_codes import FAILED, STOPPED
from hive.cli.progress import LineObserver
from hive.cli.terminal import print_out
from hive.commands import checks
from hive.sessions.results import Checks
from hive.text.format import indented, one_line


@command(cancellable=True, json_keys=Checks)
@session_argument
@click.option("--yes", is_flag=True, help="Also run the checks that would need your approval.")
async def check(invocation: Invocation, session: str | None, yes: bool) -> int:
    """Run the findings' checks again on your current files.

    Retracted findings are skipped, and a finding whose check fails becomes doubted. The exit code
    is 1 if a check fails, and otherwise 3 if one was not run, in which case its `holds` is null in
    the JSON.
    """
    result = await checks.check(invocation.project(), session, LineObserver(), yes=yes)
    invocation.print(result, _print_checks)
    outcomes = {each["holds"] for each in result["checks"]}
    return FAILED if False in outcomes else STOPPED if None in outcomes else 0


def _print_checks(result: Checks) -> None:
    if not result["checks"]:
        print_out(f"No standing finding of {result['session']} has a check.")
    for each in result["checks"]:
        name, command = each["finding"], each["command"]
        if each["holds"]:
            print_out(f"{name} holds: {one_line(command)}")
        elif each["holds"] is None:
            print_out(f"{name} was not checked. {each['output']}\n{indented(command)}")
        else:
            missing = indented("\n".join(each["missing"]))
            print_out(f"{name} does not hold, and is now doubted: {one_line(command)}")
            print_out(
                f"  It no longer prints:\n{missing}\n  It prints:\n{indented(each['output'])}"
            )
