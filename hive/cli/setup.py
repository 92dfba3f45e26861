"""The commands about the set-up: trust and doctor."""

import json
from typing import TYPE_CHECKING

import click

from hive.cli.command import FAILED, Invocation, command
from hive.cli.terminal import say, say_table

if TYPE_CHECKING:
    from hive.sessions.results import Json


@command()
@click.option("--revoke", is_flag=True, help="Take the trust back.")
async def trust(invocation: Invocation, revoke: bool) -> None:
    """Let this repository's files, as they are now, set endpoints, commands and servers."""
    from hive.config import settings
    from hive.config.discovery import additions

    checkout = invocation.project().checkout
    result = settings.set_trust(checkout, trusted=not revoke)
    result["additions"] = additions.set_trust(checkout, trusted=not revoke)
    invocation.print(result, _say_trust)


def _say_trust(result: "Json") -> None:
    files = {result["file"]: result["settings"], **result["additions"]}
    if not result["trusted"]:
        say(f"{result['file']} is not trusted, nor are the repository's servers and packs.")
    elif not any(files.values()):
        say(f"{result['file']} sets nothing that needs trust. Run this again if it comes to.")
    if result["trusted"]:
        say("Your own MCP servers now start in this checkout.")
    for file, values in files.items():
        if values:
            say(f"Trusted in {file}, until any of it changes:")
        for key, value in values.items():
            say(f"  {key} = {json.dumps(value, ensure_ascii=False, default=str)}")


@command()
async def doctor(invocation: Invocation) -> int:
    """Check the set-up. It calls no model and changes nothing."""
    from hive.commands.doctor import examine

    result = await examine(invocation.folder, invocation.store)
    rows = [[each["status"], each["name"], each["detail"]] for each in result["checks"]]
    invocation.print(result, lambda _: say_table(rows))
    return 0 if result["ok"] else FAILED


COMMANDS = [trust, doctor]
