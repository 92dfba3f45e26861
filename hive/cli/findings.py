"""The commands that show findings: board and why."""

from functools import partial
from itertools import groupby

import click

from hive.cli.command import Invocation, command, session_argument, session_option, verbose_option
from hive.cli.terminal import paragraph, print_out
from hive.commands import queries
from hive.sessions.results import Findings, Json, Why
from hive.text.events import verdict_summary
from hive.text.format import indented, one_line
from store.projections.finding import FindingJson


@command(read_only=True, json_keys=Findings)
@session_argument
@click.option("--all", "retracted", is_flag=True, help="Include the retracted findings.")
@click.option("--at", metavar="SEQ", help="Show the board as it was after this event.")
async def board(
    invocation: Invocation, session: str | None, retracted: bool, at: str | None
) -> None:
    """Print a session's findings."""
    project = invocation.project()
    async with project.open() as log:
        result = await queries.board(log, session, project.repository, retracted=retracted, at=at)
    invocation.print(result, _print_board)


def _print_board(result: Findings) -> None:
    print_out("\n\n".join(map(_finding_text, result["findings"])) or "The board is empty.")


def _finding_text(finding: FindingJson) -> str:
    marks = [finding["status"], *["a guess"] * finding["guess"], finding["grade"], finding["bee"]]
    if finding["priority"]:
        marks.insert(0, finding["priority"])
    if finding["builds_on"]:
        marks.append(f"builds on {', '.join(finding['builds_on'])}")
    reason = f" ({one_line(finding['reason'], 400)})" if finding["reason"] else ""
    return f"{finding['id']}  {', '.join(marks)}{reason}\n{paragraph(finding['text'])}"


def _finding_line(finding: FindingJson) -> str:
    return f"{finding['id']} ({finding['status']}) {one_line(finding['text'])}"


@command(read_only=True, json_keys=Why)
@click.argument("finding")
@session_option
@verbose_option
async def why(invocation: Invocation, finding: str, session: str | None) -> None:
    """Show a finding's evidence and check.

    The findings that it builds on or that build on it follow, and the bees that have seen it.
    FINDING is an id such as F2.
    """
    project = invocation.project()
    async with project.open() as log:
        result = await queries.why(log, finding, session, project.repository)
    invocation.print(result, partial(_print_why, verbose=invocation.verbose))


def _print_why(result: Why, *, verbose: bool) -> None:
    finding = result["finding"]
    # Triage's text ends with the check, which has a section of its own here.
    text = finding["text"].removesuffix(f" Reproduce: `{finding['check']}`")
    absent = "" if result["published"] else "\nIt is not on the board."
    print_out(_finding_text({**finding, "text": text}) + absent)
    session = (finding["origins"] or [result["session"]])[-1].partition(":")[0]
    evidence = [
        f"{source}:\n" + indented("\n".join(quote["text"] for quote in quotes))
        for source, quotes in groupby(finding["evidence"], partial(_source, session))
    ]
    sections = {
        "Evidence": evidence or ["None was given."],
        "Check": [finding["check"]] if finding["check"] else [],
        "Copied from": finding["origins"],
        "Rests on": list(map(_finding_line, result["rests_on"])),
        "Rested on by": list(map(_finding_line, result["dependents"])),
        "Relations": [
            "{finding} {relation} {other}".format(**each) for each in result["relations"]
        ],
        "Seen by": [", ".join(result["holders"])] if result["holders"] else [],
    }
    for title, items in (sections | (_machinery(result) if verbose else {})).items():
        if items:
            print_out(f"\n{title}\n" + indented("\n".join(items), "  "))


def _source(session: str, quote: Json) -> str:
    source = quote["source"]
    return (
        (f"found in event {session}:{source}" if source else "NOT FOUND in any result")
        + (f", from {quote['path']}" if quote["path"] else "")
        + (f", by {one_line(quote['search'])}" if quote["search"] else "")
    )


def _machinery(result: Why) -> dict[str, list[str]]:
    """Return the sections that only `--verbose` shows."""
    return {
        "Seen by": [
            f"{bee}, who was last told: {status}" for bee, status in result["holders"].items()
        ],
        "Verdicts": [
            f"{each['seq']:>5}  {each['point']} {each['subject']}: {verdict_summary(each)}"
            for each in result["verdicts"]
        ],
        "History": [
            f"{each['seq']:>5}  {each['type']} by {each['actor']}" for each in result["history"]
        ],
    }
