"""The commands that check and change the set-up: doctor, trust and inherit."""

import json
import os
from dataclasses import asdict

import click

from hive.cli.command import Invocation, command
from hive.cli.exit_codes import FAILED
from hive.cli.options import temporal_option
from hive.cli.terminal import print_err, print_out, print_table
from hive.commands.doctor import examine
from hive.config import agents, settings
from hive.config.discovery import additions
from hive.config.discovery.inventory import discover_with_report
from hive.config.settings import load_settings
from hive.sessions.results import Json
from hive.text.format import one_line


@command(json_keys="{file, trusted, settings, additions, agent_settings}")
@click.option("--revoke", is_flag=True, help="Stop trusting the repository.")
async def trust(invocation: Invocation, revoke: bool) -> None:
    """Let this repository's files set endpoints, commands and servers.

    The trust covers those settings as they are now, and ends when they change.
    """
    checkout = invocation.project().checkout
    result = settings.set_trust(checkout, trusted=not revoke)
    result["additions"] = additions.set_trust(checkout, trusted=not revoke)
    result["agent_settings"] = agents.set_trust(checkout, trusted=not revoke)
    invocation.print(result, _print_trust)


def _print_trust(result: Json) -> None:
    files = {result["file"]: result["settings"], **result["additions"]}
    if not result["trusted"]:
        print_out(f"{result['file']} is not trusted, nor are the repository's servers and packs.")
    elif not any(files.values()):
        print_out(
            f"{result['file']} sets nothing that needs trust. Run this again if that changes."
        )
    if result["trusted"]:
        print_out("Your own MCP servers now start in this checkout.")
    if result["agent_settings"]:
        named = one_line(", ".join(result["agent_settings"]), 400)
        print_out(f"Outside agents now follow these, hooks and all, until any changes: {named}")
    for file, values in files.items():
        if values:
            print_out(f"Trusted in {file}, until any of it changes:")
        for key, value in values.items():
            print_out(f"  {key} = {json.dumps(value, ensure_ascii=False, default=str)}")


@command(json_keys="{ok, checks: [{name, status, detail}]}")
@click.option(
    "--live",
    is_flag=True,
    help="Also try each model and judge with small calls, and give the cost.",
)
@temporal_option
async def doctor(invocation: Invocation, live: bool, temporal: str | None) -> int:
    """Check the set-up.

    This checks the repository, store, sandbox, settings, keys, judges, packs and language servers.
    It changes nothing, and calls no service without --live or --temporal.
    """
    result = await examine(invocation.folder, invocation.store, live=live, temporal=temporal)
    rows = [[each["status"], each["name"], each["detail"]] for each in result["checks"]]
    invocation.print(result, lambda _: print_table(rows))
    return 0 if result["ok"] else FAILED


@command(json_keys="{entries: [{kind, name, source, taken, note}]}")
async def inherit(invocation: Invocation) -> None:
    """List the rules, skills, servers, packs and bans that hive found.

    For each one that it does not use, the reason is given.
    """
    checkout = invocation.project().checkout
    _, entries = discover_with_report(
        checkout, load_settings(checkout, os.environ, print_err), os.environ
    )
    invocation.print({"entries": [asdict(entry) for entry in entries]}, _print_entries)


def _print_entries(result: Json) -> None:
    for heading, taken in (("Taken", True), ("\nNot taken", False)):
        rows = [
            [
                f"  {each['kind']}",
                one_line(each["name"], 80),
                one_line(each["source"], 200),
                each["note"],
            ]
            for each in result["entries"]
            if each["taken"] == taken
        ]
        if rows:
            print_out(heading)
            print_table(rows)
