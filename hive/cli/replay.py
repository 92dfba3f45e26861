"""The `replay` command."""

from importlib.metadata import version

import click

from hive.cli.command import Invocation, command, session_argument
from hive.cli.exit_codes import FAILED
from hive.cli.terminal import print_err, print_out
from hive.commands.replay import replay
from hive.commands.verdicts import second_opinion
from hive.sessions.results import Replay
from hive.text.divergence import glossary
from hive.text.events import verdict_outcome
from hive.text.format import counted, one_line


@command(
    "replay",
    json_keys="{session, intact, damage: {seq, problem}, recorded_by, same_rules, checked, "
    "requests, identical, events, reworded, divergence: {seq, expected, got, reason}, "
    "verdicts?: {asked, unanswered, changed}}",
)
@session_argument
@click.option(
    "--judge", metavar="JUDGES", help="Also list the verdicts that these judges would change."
)
async def replay_session(invocation: Invocation, session: str | None, judge: str | None) -> int:
    """Check a record, and whether today's code decides the same.

    No bee's model or tool is called. The exit code is 1 unless the replay is identical. In the
    JSON, `damage` is null if the record is intact, and `divergence` if the replay is identical.
    """
    project = invocation.project()
    async with project.open() as log:
        result = await replay(log, await log.resolve(session))
        if judge is not None:
            result["verdicts"] = await second_opinion(
                project, log, result["session"], judge, print_err
            )
    invocation.print(result, _print_replay)
    return 0 if result["identical"] else FAILED


def _print_replay(result: Replay) -> None:
    session, divergence = f"Session {result['session']}", result["divergence"]
    if damage := result["damage"]:
        print_out(f"{session} is damaged: event {damage['seq']} {damage['problem']}.")
    else:
        events, requests = (
            counted(result["checked"], "event"),
            counted(result["requests"], "model request"),
        )
        print_out(f"The record is intact: {events} checked, and {requests} rebuilt.")
    if not divergence:
        print_out(f"{session} replays identically: {counted(result['events'], 'event')}.")
    elif not damage or divergence["seq"] < damage["seq"]:
        print_out(f"{session} {_cause(result)}")
        print_out(f"It diverges at event {divergence['seq']}: {divergence['reason']}.")
        for line in glossary(divergence["reason"]):
            print_out(f"  {line}")
    if result["reworded"] and not divergence:
        print_out(f"Only the wording of {counted(result['reworded'], 'event')} would differ today.")
    if verdicts := result.get("verdicts"):
        changed, asked = len(verdicts["changed"]), counted(verdicts["asked"], "verdict")
        print_out(f"{changed} of {asked} would change ({verdicts['unanswered']} got no answer).")
        for each in verdicts["changed"]:
            was, now = (verdict_outcome(each[side]) for side in ("was", "now"))
            print_out(f"  {each['seq']:>5}  {each['point']} {each['subject']}: {was} -> {now}")


def _cause(result: Replay) -> str:
    """Say which release recorded the part that diverges, and whether that explains it."""
    recorded, today = one_line(result["recorded_by"] or "", 40), version("hive-swarm")
    if result["same_rules"]:
        why = "under today's rules. So either the record was edited, or hive's code was"
    elif recorded == today:
        why = "but by a build with other decision rules"
    else:
        why = f"whose decision rules differ from those of this hive, {today}"
    return f"was recorded by hive {recorded}, {why}."
