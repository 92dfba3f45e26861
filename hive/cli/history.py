"""The commands that look at what happened: sessions, report, log, show, replay and diff."""

import json
import sys
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any

import click

from hive.cli.command import FAILED, Invocation, command, session_argument, session_option
from hive.cli.launch import say_report
from hive.cli.terminal import say, say_json, say_table, tell
from hive.text.format import counted, dollars, indented, one_line, spend

if TYPE_CHECKING:
    from hive.sessions.results import Json, Replay

SEQ = click.IntRange(0, 2**62)


@command(only_reads=True)
async def sessions(invocation: Invocation) -> None:
    """List the sessions, the latest last."""
    from hive.sessions.project import NoStoreError
    from store.log.summaries import summaries

    found = []
    with suppress(NoStoreError):
        async with invocation.project().open() as log:
            found = await summaries(log)
    invocation.print({"sessions": found}, lambda _: _say_sessions(found))


def _say_sessions(found: list["Json"]) -> None:
    if not found:
        return say("No session yet. Start one with `hive run`.")
    rows: list[list[object]] = [["SESSION", "STARTED (UTC)", "STATUS", "FINDINGS", "COST", "GOAL"]]
    for each in found:
        fork = f"(fork of {each['parent']}:{each['forked_at']}) " if each.get("parent") else ""
        started = each.get("started", "")[:16].replace("T", " ")
        cost, goal = dollars(each.get("usage", {}).get("cost")), one_line(each.get("goal", ""), 60)
        rows.append(
            [each["session"], started, each["status"], each.get("findings", ""), cost, fork + goal]
        )
    return say_table(rows)


@command(only_reads=True)
@session_argument
@click.option(
    "--html",
    is_flag=False,
    flag_value="",
    metavar="[FILE.html]",
    help="Write the report, board and timeline as one page, to FILE or a redirected output.",
)
async def report(invocation: Invocation, session: str | None, html: str | None) -> None:
    """Print the report, with the statements that later retractions affect marked."""
    from hive.commands import queries

    if html is not None:
        return await _write_page(invocation, session, html)
    project = invocation.project()
    async with project.open() as log:
        result = await queries.report(log, await log.resolve(session), project.repository)
    return invocation.print(result, say_report)


async def _write_page(invocation: Invocation, prefix: str | None, name: str) -> None:
    from hive.inspector.standalone import standalone
    from store.errors import InputError

    if name and not name.lower().endswith((".html", ".htm")):
        raise InputError(f"{name!r} does not end in .html. A session's id goes before --html.")
    project = invocation.project()
    async with project.open() as log:
        session = await log.resolve(prefix)
        page = await standalone(project, log, session)
    if not (name or invocation.json or sys.stdout.isatty()):
        return click.echo(page, nl=False)
    file = project.folder / (name or f"hive-{session}.html")
    file.write_text(page, encoding="ascii")
    return invocation.print({"session": session, "file": str(file)}, lambda _: say(str(file)))


@command("log", only_reads=True)
@session_argument
@click.option(
    "--type", "types", multiple=True, help="A type such as tool.called, or a family: tool."
)
@click.option("--actor", "actors", multiple=True, help="queen, board, user, bee-1, …")
@click.option("--grep", metavar="TEXT", help="Only events that hold this text, in any case.")
@click.option("--since", type=SEQ, default=0, metavar="SEQ", help="Only events after this one.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Stop after N events.")
@click.option("--follow", "-f", is_flag=True, help="Go on until the session stops.")
async def log_(
    invocation: Invocation, session: str | None, limit: int | None, **filters: Any
) -> None:
    """Print a session's events."""
    from hive.commands import queries
    from hive.text.events import log_line

    async with invocation.project().open() as log:
        printed = 0
        async with aclosing(queries.events(log, await log.resolve(session), **filters)) as events:
            async for event in events:
                if invocation.json:
                    say_json(event.as_json())
                else:
                    say(log_line(event))
                if (printed := printed + 1) == limit:
                    return


@command(only_reads=True)
@click.argument("seq")
@session_option
@click.option("--request", is_flag=True, help="For a turn, print what the model was sent.")
async def show(invocation: Invocation, seq: str, session: str | None, request: bool) -> None:
    """Print one event in full."""
    from hive.commands import queries
    from hive.sessions.references import event_at

    async with invocation.project().open() as log:
        place = await event_at(log, seq, session)
        if request:
            invocation.print(await queries.request(log, *place), _say_request)
        else:
            invocation.print((await queries.event(log, *place)).as_json(), _say_event)


def _say_event(event: "Json") -> None:
    fields = {key: value for key, value in event.items() if key != "data"}
    for key, value in (*fields.items(), ("", ""), *event["data"].items()):
        text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
        say(f"{key}:\n{indented(text)}" if "\n" in text else key and f"{key}: {text}")


def _say_request(request: "Json") -> None:
    settings = ("actor", "model", "max_output", "thinking")
    say(", ".join(f"{key}: {request[key]}" for key in settings))
    say(f"\n[system]\n{request['system']}\n\n[tools]")
    for tool in request["tools"]:
        say(json.dumps(tool, ensure_ascii=False))
    for message in request["messages"]:
        say(f"\n[{message['role']}{' ' + message['call'] if 'call' in message else ''}]")
        say(message["content"])
        for part in filter(None, [*message.get("calls", ()), message.get("native")]):
            say(json.dumps(part, ensure_ascii=False))


@command()
@session_argument
@click.option("--judge", metavar="JUDGES", help="Also put the recorded questions to this judge.")
async def replay(invocation: Invocation, session: str | None, judge: str | None) -> int:
    """Check a session's record, and whether today's code would decide the same."""
    from hive.commands.replay import replay
    from hive.commands.verdicts import second_opinion

    project = invocation.project()
    async with project.open() as log:
        result = await replay(log, await log.resolve(session))
        if judge is not None:
            result["verdicts"] = await second_opinion(project, log, result["session"], judge, tell)
    invocation.print(result, _say_replay)
    return 0 if result["identical"] else FAILED


def _say_replay(result: "Replay") -> None:
    from importlib.metadata import version

    session, divergence = f"Session {result['session']}", result["divergence"]
    if damage := result["damage"]:
        say(f"{session} is damaged: event {damage['seq']} {damage['problem']}.")
    else:
        events, requests = (
            counted(result["checked"], "event"),
            counted(result["requests"], "model request"),
        )
        say(f"The record is intact: {events} checked, and {requests} rebuilt.")
    if not divergence:
        say(f"{session} replays identically: {counted(result['events'], 'event')}.")
    elif not damage or divergence["seq"] < damage["seq"]:
        release = one_line(result["recorded_by"] or "", 40)
        say(f"{session} was recorded by hive {release}, and this is hive {version('hive-swarm')}.")
        say(f"It diverges at event {divergence['seq']}: {divergence['reason']}.")
    if result["reworded"] and not divergence:
        say(f"Only the wording of {counted(result['reworded'], 'event')} would differ today.")
    if verdicts := result.get("verdicts"):
        changed, asked = len(verdicts["changed"]), counted(verdicts["asked"], "verdict")
        say(f"{changed} of {asked} would change ({verdicts['unanswered']} got no answer).")
        for each in verdicts["changed"]:
            was, now = (_outcome(each[side]) for side in ("was", "now"))
            say(f"  {each['seq']:>5}  {each['point']} {each['subject']}: {was} -> {now}")


def _outcome(verdict: "Json") -> str:
    answer = "no answer" if verdict["answer"] is None else json.dumps(verdict["answer"])
    return f"{answer} ({verdict['judge']}), so {json.dumps(verdict['decision'])}"


@command(only_reads=True)
@click.argument("a")
@click.argument("b")
async def diff(invocation: Invocation, a: str, b: str) -> None:
    """Show where two sessions part, and how their findings, verdicts and cost differ."""
    from hive.commands.diff import diff

    async with invocation.project().open() as log:
        result = await diff(log, await log.resolve(a), await log.resolve(b))
    invocation.print(result, _say_diff)


def _say_diff(result: "Json") -> None:
    a, b, parting = result["a"], result["b"], result["parts_at"]
    where = f"part at event {parting['seq']}" if parting else "do not part"
    say(f"{a} and {b} share {counted(result['shared'], 'event')} and {where}.")
    for side in ("a", "b") if parting else ():
        event = parting[side]
        say(
            f"  {result[side]}: " + (f"{event['type']} by {event['actor']}" if event else "its end")
        )
    describers: dict[str, Callable[[Json], str]] = {
        "findings": lambda each: f"{each['id']} ({each['status']}) {one_line(each['text'])}",
        "verdicts": lambda each: f"{each['point']} {each['subject']}: {_outcome(each)}",
    }
    for title, describe in describers.items():
        compared = result[title]
        say(f"\n{title.capitalize()}:" + ("" if any(compared.values()) else " the same"))
        for side in ("a", "b"):
            for each in compared[f"only_{side}"]:
                say(f"  only {result[side]}: {describe(each)}")
        for pair in compared["changed"]:
            say(f"  in {a}: {describe(pair['a'])}\n  but {b}: {describe(pair['b'])}")
    say(f"\nSpend:\n  {a}: {spend(result['usage']['a'])}\n  {b}: {spend(result['usage']['b'])}")


COMMANDS = [sessions, report, log_, show, replay, diff]
