"""The commands that read a session's record: sessions, report, spend, log, show and diff."""

import json
import shutil
import sys
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import Any

import click

from hive.cli.command import Invocation, command, session_argument, session_option
from hive.cli.outcome import print_report
from hive.cli.terminal import print_json, print_out, print_table
from hive.commands import queries
from hive.commands.diff import diff
from hive.sessions.project import NoStoreError
from hive.sessions.references import event_at
from hive.sessions.results import Json, Report
from hive.text.events import log_line, verdict_outcome
from hive.text.format import counted, dollars, indented, one_line, usage_summary
from store.errors import InputError
from store.log.summaries import summaries

_SEQ = click.IntRange(0, 2**62)
_EVENT_KEYS = "{session, seq, actor, branch, type, version, time, cause, data, hash}"


@command(
    read_only=True,
    json_keys="{sessions: [{session, status, goal, playbook, started, parent, ancestors, "
    "forked_at, events, bees, findings, reused, patches, usage: {turns, "
    "input_tokens, output_tokens, cached_tokens, cost}}]}",
)
async def sessions(invocation: Invocation) -> None:
    """List the sessions, oldest first."""
    found = []
    with suppress(NoStoreError):
        async with invocation.project().open() as log:
            found = await summaries(log)
    invocation.print({"sessions": found}, lambda _: _print_sessions(found))


def _print_sessions(found: list[Json]) -> None:
    if not found:
        return print_out("No session yet. Start one with `hive run`.")
    rows: list[list[object]] = [["SESSION", "STARTED (UTC)", "STATUS", "FINDINGS", "COST", "GOAL"]]
    for each in found:
        fork = f"(fork of {each['parent']}:{each['forked_at']}) " if each.get("parent") else ""
        started = each.get("started", "")[:16].replace("T", " ")
        cost, goal = dollars(each.get("usage", {}).get("cost")), one_line(each.get("goal", ""), 60)
        rows.append(
            [each["session"], started, each["status"], each.get("findings", ""), cost, fork + goal]
        )
    return print_table(rows)


@command(
    read_only=True,
    json_keys={
        "": Report,
        "--html": "{session, file}",
    },
)
@session_argument
@click.option(
    "--html",
    is_flag=False,
    flag_value="",
    metavar="[FILE.html]",
    help="Write the report, board and timeline as one page: to FILE, else to a redirected "
    "standard output, else to hive-SESSION.html.",
)
async def report(invocation: Invocation, session: str | None, html: str | None) -> None:
    """Print a session's report.

    Statements that later retractions affect are marked.
    """
    if html is not None:
        return await _write_page(invocation, session, html)
    project = invocation.project()
    async with project.open() as log:
        result = await queries.report(log, await log.resolve(session), project.repository)
    return invocation.print(result, print_report)


async def _write_page(invocation: Invocation, prefix: str | None, name: str) -> None:
    from hive.inspector.standalone import standalone  # Too slow for the other commands here.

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
    return invocation.print({"session": session, "file": str(file)}, lambda _: print_out(str(file)))


@command(read_only=True, json_keys="{session, usage, usage_by_actor}")
@session_argument
async def spend(invocation: Invocation, session: str | None) -> None:
    """Show turns, tokens and cost by bee.

    The queen and the board manager have rows too. A judge's cost counts for the actor that asked.
    """
    async with invocation.project().open() as log:
        invocation.print(await queries.spend(log, session), _print_spend)


def _print_spend(result: Json) -> None:
    counts = ("turns", "input_tokens", "cached_tokens", "output_tokens")
    rows = [
        [actor, *(f"{usage[key]:,}" for key in counts), dollars(usage["cost"])]
        for actor, usage in [*result["usage_by_actor"].items(), ("total", result["usage"])]
    ]
    print_table([["ACTOR", "TURNS", "INPUT", "CACHED", "OUTPUT", "COST"], *rows])


@command("log", read_only=True, json_keys=_EVENT_KEYS)
@session_argument
@click.option(
    "--type",
    "types",
    multiple=True,
    metavar="TYPE",
    help="Show only this type (tool.called) or family (tool). This can be repeated.",
)
@click.option(
    "--actor",
    "actors",
    multiple=True,
    metavar="ACTOR",
    help="Show only this actor: queen, board, user or a bee. This can be repeated.",
)
@click.option(
    "--grep",
    metavar="TEXT",
    help="Show only events with this literal text, in any letter case, even inside a word.",
)
@click.option(
    "--since", type=_SEQ, default=0, metavar="SEQ", help="Show only events after this one."
)
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Stop after N events.")
@click.option("--follow", "-f", is_flag=True, help="Print new events until the session stops.")
async def log_(
    invocation: Invocation, session: str | None, limit: int | None, **filters: Any
) -> None:
    """Print a session's events, one per line."""
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    async with invocation.project().open() as log:
        printed = 0
        async with aclosing(queries.events(log, await log.resolve(session), **filters)) as events:
            async for event in events:
                if invocation.json:
                    print_json(event.as_json())
                else:
                    print_out(log_line(event, columns))
                if (printed := printed + 1) == limit:
                    return


@command(
    read_only=True,
    json_keys={
        "": _EVENT_KEYS,
        "--request": "{session, seq, actor, model, max_output, thinking, system, tools, messages}",
    },
)
@click.argument("seq")
@session_option
@click.option(
    "--request",
    is_flag=True,
    help="For a turn, print the prompt, tools and messages that the model was sent. They have "
    "one form for all providers, and are checked against the turn's digest.",
)
async def show(invocation: Invocation, seq: str, session: str | None, request: bool) -> None:
    """Print one event in full.

    SEQ is the event's number in `hive log`.
    """
    async with invocation.project().open() as log:
        place = await event_at(log, seq, session)
        if request:
            invocation.print(await queries.request(log, *place), _print_request)
        else:
            invocation.print((await queries.event(log, *place)).as_json(), _print_event)


def _print_event(event: Json) -> None:
    fields = {key: value for key, value in event.items() if key != "data"}
    for key, value in (*fields.items(), ("", ""), *event["data"].items()):
        text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
        print_out(f"{key}:\n{indented(text)}" if "\n" in text else key and f"{key}: {text}")


def _print_request(request: Json) -> None:
    settings = ("actor", "model", "max_output", "thinking")
    print_out(", ".join(f"{key}: {request[key]}" for key in settings))
    print_out(f"\n[system]\n{request['system']}\n\n[tools]")
    for tool in request["tools"]:
        print_out(json.dumps(tool, ensure_ascii=False))
    for message in request["messages"]:
        print_out(f"\n[{message['role']}{' ' + message['call'] if 'call' in message else ''}]")
        print_out(message["content"])
        for part in filter(None, [*message.get("calls", ()), message.get("native")]):
            print_out(json.dumps(part, ensure_ascii=False))


@command(
    "diff",
    read_only=True,
    json_keys="{a, b, shared, parts_at, findings: {only_a, only_b, changed}, verdicts: "
    "{only_a, only_b, changed}, forks, usage}",
)
@click.argument("a")
@click.argument("b")
async def diff_sessions(invocation: Invocation, a: str, b: str) -> None:
    """Compare two sessions.

    This shows the first event at which A and B differ, and how their findings, verdicts and
    spending differ.
    """
    async with invocation.project().open() as log:
        result = await diff(log, await log.resolve(a), await log.resolve(b))
    invocation.print(result, _print_diff)


def _print_diff(result: Json) -> None:
    a, b, difference = result["a"], result["b"], result["parts_at"]
    where = f"part at event {difference['seq']}" if difference else "do not part"
    print_out(f"{a} and {b} share {counted(result['shared'], 'event')} and {where}.")
    for side in ("a", "b") if difference else ():
        event = difference[side]
        print_out(
            f"  {result[side]}: " + (f"{event['type']} by {event['actor']}" if event else "its end")
        )
    for side in ("a", "b"):
        for fork in result["forks"][side]:
            changes = [
                fork["instruction"] and f"instruction: {one_line(fork['instruction'], 2000)}",
                fork["retracted"] and f"without {fork['retracted']}",
                fork["models"] and f"on {', '.join(fork['models'])}",
            ]
            origin = f"{result[side]} was forked from {fork['parent']} at event {fork['at']}"
            print_out("; ".join([origin, *filter(None, changes)]))
    describers: dict[str, Callable[[Json], str]] = {
        "findings": lambda each: f"{each['id']} ({each['status']}) {one_line(each['text'])}",
        "verdicts": lambda each: f"{each['point']} {each['subject']}: {verdict_outcome(each)}",
    }
    for title, describe in describers.items():
        compared = result[title]
        print_out(f"\n{title.capitalize()}:" + ("" if any(compared.values()) else " the same"))
        for side in ("a", "b"):
            for each in compared[f"only_{side}"]:
                print_out(f"  only {result[side]}: {describe(each)}")
        for pair in compared["changed"]:
            print_out(f"  in {a}: {describe(pair['a'])}\n  but {b}: {describe(pair['b'])}")
    if shared := result["shared"]:
        print_out(f"\nSpend in the shared part: {usage_summary(result['usage']['shared'])}")
    print_out(f"Spend after event {shared}:" if shared else "\nSpend:")
    for side in ("a", "b"):
        print_out(f"  {result[side]}: {usage_summary(result['usage'][side])}")
