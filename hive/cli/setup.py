"""The commands about the set-up: trust and doctor."""

import json
from typing import TYPE_CHECKING

import click

from hive.cli.command import FAILED, Invocation, command
from hive.cli.terminal import say, say_table

if TYPE_CHECKING:
    from hive.results import Json


@command()
@click.option("--revoke", is_flag=True, help="Take the trust back.")
async def trust(invocation: Invocation, revoke: bool) -> None:
    """Let this repository's hive.toml, as it is now, set endpoints and commands."""
    from hive.settings import set_trust

    invocation.print(set_trust(invocation.site().checkout, trusted=not revoke), _say_trust)


def _say_trust(result: "Json") -> None:
    if not result["trusted"]:
        say(f"{result['file']} is not trusted.")
    elif not result["settings"]:
        say(f"{result['file']} sets nothing that needs trust. Run this again if it comes to.")
    else:
        say(f"Trusted in {result['file']}, until any of it changes:")
        for key, value in result["settings"].items():
            say(f"  {key} = {json.dumps(value, ensure_ascii=False)}")


@command()
async def doctor(invocation: Invocation) -> int:
    """Check the set-up. It calls no model and changes nothing."""
    from hive.doctor import examine

    result = await examine(invocation.folder, invocation.store)
    rows = [[each["status"], each["name"], each["detail"]] for each in result["checks"]]
    invocation.print(result, lambda _: say_table(rows))
    return 0 if result["ok"] else FAILED


COMMANDS = [trust, doctor]
