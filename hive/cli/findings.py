"""The commands about findings: board, why, check, retract and restore."""

from typing import TYPE_CHECKING

import click

from hive.cli.command import FAILED, STOPPED, Invocation, command, session_argument, session_option
from hive.cli.terminal import say
from hive.text.format import indented, one_line

if TYPE_CHECKING:
    from hive.sessions.results import Amendment, Checks, Findings, Why
    from store.projections.finding import FindingJson


@command(only_reads=True)
@session_argument
@click.option("--all", "retracted", is_flag=True, help="Include the retracted findings.")
@click.option("--at", metavar="SEQ", help="The board as it was after this event.")
async def board(
    invocation: Invocation, session: str | None, retracted: bool, at: str | None
) -> None:
    """Print the findings."""
    from hive.commands import queries

    project = invocation.project()
    async with project.open() as log:
        result = await queries.board(log, session, project.repository, retracted=retracted, at=at)
    invocation.print(result, _say_board)


def _say_board(result: "Findings") -> None:
    say("\n\n".join(map(_in_full, result["findings"])) or "The board is empty.")


def _in_full(finding: "FindingJson") -> str:
    marks = [finding["status"], *["a guess"] * finding["guess"], finding["grade"], finding["bee"]]
    if finding["priority"]:
        marks.insert(0, finding["priority"])
    if finding["builds_on"]:
        marks.append(f"builds on {', '.join(finding['builds_on'])}")
    reason = f" ({one_line(finding['reason'], 400)})" if finding["reason"] else ""
    return f"{finding['id']}  {', '.join(marks)}{reason}\n{indented(finding['text'])}"


def _in_brief(finding: "FindingJson") -> str:
    return f"{finding['id']} ({finding['status']}) {one_line(finding['text'])}"


@command(only_reads=True)
@click.argument("finding")
@session_option
async def why(invocation: Invocation, finding: str, session: str | None) -> None:
    """Show a finding's evidence and verdicts, what it rests on, and whom it reached."""
    from hive.commands import queries

    project = invocation.project()
    async with project.open() as log:
        result = await queries.why(log, finding, session, project.repository)
    invocation.print(result, _say_why)


def _say_why(result: "Why") -> None:
    from hive.text.events import verdict_summary

    finding = result["finding"]
    say(_in_full(finding) + ("" if result["published"] else "\nIt is not on the board."))
    home = "".join(f"{each.partition(':')[0]}:" for each in finding["origins"][-1:])
    sections = {
        "Copied from": finding["origins"],
        "Check": [finding["check"]] if finding["check"] else [],
        "Evidence": [
            (
                f"found in event {home}{quote['source']}"
                if quote["source"]
                else "NOT FOUND in any result"
            )
            + (f", from {quote['path']}" if quote["path"] else "")
            + (f", by {one_line(quote['search'])}" if quote["search"] else "")
            + f":\n{indented(quote['text'])}"
            for quote in finding["evidence"]
        ],
        "Rests on": list(map(_in_brief, result["rests_on"])),
        "Rested on by": list(map(_in_brief, result["dependents"])),
        "Relations": [
            "{finding} {relation} {other}".format(**each) for each in result["relations"]
        ],
        "Holders": [f"{bee}, who last heard: {heard}" for bee, heard in result["holders"].items()],
        "Verdicts": [
            f"{each['seq']:>5}  {each['point']} {each['subject']}: {verdict_summary(each)}"
            for each in result["verdicts"]
        ],
        "History": [
            f"{each['seq']:>5}  {each['type']} by {each['actor']}" for each in result["history"]
        ],
    }
    for title, items in sections.items():
        if items:
            say(f"\n{title}\n" + indented("\n".join(items), "  "))


@command(drives=True)
@session_argument
@click.option("--yes", is_flag=True, help="Also run the checks that would need your approval.")
async def check(invocation: Invocation, session: str | None, yes: bool) -> int:
    """Run the findings' checks again on today's files, and doubt those that fail."""
    from hive.cli.progress import LineObserver
    from hive.commands import checks

    result = await checks.check(invocation.project(), session, LineObserver(), yes=yes)
    invocation.print(result, _say_checks)
    outcomes = {each["holds"] for each in result["checks"]}
    return FAILED if False in outcomes else STOPPED if None in outcomes else 0


def _say_checks(result: "Checks") -> None:
    if not result["checks"]:
        say(f"No standing finding of {result['session']} has a check.")
    for each in result["checks"]:
        name, command = each["finding"], each["command"]
        if each["holds"]:
            say(f"{name} holds: {one_line(command)}")
        elif each["holds"] is None:
            say(f"{name} was not checked. {each['output']}\n{indented(command)}")
        else:
            missing = indented("\n".join(each["missing"]))
            say(f"{name} does not hold, and is now doubted: {one_line(command)}")
            say(f"  It no longer prints:\n{missing}\n  It prints:\n{indented(each['output'])}")


@command()
@click.argument("finding")
@session_option
@click.option("--reason", required=True, metavar="TEXT", help="What every holder is told.")
async def retract(invocation: Invocation, finding: str, session: str | None, reason: str) -> None:
    """Withdraw a finding, in a live or a finished session."""
    from hive.commands import findings

    async with invocation.project().open() as log:
        result = await findings.retract(log, finding, session, reason)
    invocation.print(result, _say_amendment)


@command()
@click.argument("finding")
@session_option
async def restore(invocation: Invocation, finding: str, session: str | None) -> None:
    """Undo a finding's retraction, whoever made it."""
    from hive.commands import findings

    async with invocation.project().open() as log:
        result = await findings.restore(log, finding, session)
    invocation.print(result, _say_amendment)


def _say_amendment(result: "Amendment") -> None:
    say(f"{result['session']}:{result['finding']} is {result['status']}.")
    for finding in result["affected"]:
        say(f"{finding['id']} is now {finding['status']}.")
    for patch in result["patches"]:
        say(f"Patch {patch} is flagged.")
    if result["copies"]:
        say(f"Its copies follow: {', '.join(result['copies'])}.")
    if result["lessons"]:
        say(f"The lessons drawn from it follow: {', '.join(result['lessons'])}.")
    holders = ", ".join(result["holders"])
    if holders and result["live"]:
        say(f"Corrected before their next turn: {holders}.")
    elif holders:
        say(f"Held by {holders}. The report shows what is affected; `hive resume` rewrites it.")


COMMANDS = [board, why, check, retract, restore]
