"""The command that shows what bees can draw on."""

import os
from dataclasses import asdict
from typing import TYPE_CHECKING

from hive.cli.command import Invocation, command
from hive.cli.terminal import say, say_table, tell
from hive.text.format import one_line

if TYPE_CHECKING:
    from hive.sessions.results import Json


@command()
async def inherit(invocation: Invocation) -> None:
    """Show the rules, skills and servers that hive takes up, and why it leaves others."""
    from hive.config.discovery.inventory import survey
    from hive.config.settings import load_settings

    checkout = invocation.project().checkout
    _, entries = survey(checkout, load_settings(checkout, os.environ, tell), os.environ)
    invocation.print({"entries": [asdict(entry) for entry in entries]}, _say_entries)


def _say_entries(result: "Json") -> None:
    for heading, taken in (("Taken", True), ("\nNot taken", False)):
        rows = [
            [
                f"  {each['kind']}",
                one_line(each["name"], 40),
                one_line(each["source"], 200),
                each["note"],
            ]
            for each in result["entries"]
            if each["taken"] == taken
        ]
        if rows:
            say(heading)
            say_table(rows)


COMMANDS = [inherit]
