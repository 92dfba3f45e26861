"""The commands that answer what is waiting for the user: approve and deny."""

from typing import Any

import click

from hive.cli.command import Invocation, command, session_option
from hive.cli.hints import program
from hive.cli.terminal import print_out
from hive.commands import approvals
from hive.sessions.results import Json
from hive.text.format import indented

_JSON_KEYS = "{session, id, approved, about, live}"

_reason_option = click.option(
    "--reason", default="", metavar="TEXT", help="Say why. This is recorded, and the bee is told."
)


@command(json_keys=_JSON_KEYS)
@click.argument("id", required=False)
@session_option
@_reason_option
@click.option(
    "--evidence", metavar="HASH", help="Approve a patch only if its evidence still has this hash."
)
async def approve(invocation: Invocation, **options: Any) -> None:
    """Approve a waiting call (A1) or patch (P1).

    ID can be left out if only one thing is waiting.
    """
    await _answer(invocation, yes=True, **options)


@command(json_keys=_JSON_KEYS)
@click.argument("id", required=False)
@session_option
@_reason_option
async def deny(invocation: Invocation, **options: Any) -> None:
    """Deny a waiting call (A1) or patch (P1).

    ID can be left out if only one thing is waiting.
    """
    await _answer(invocation, yes=False, **options)


async def _answer(
    invocation: Invocation, id: str | None, session: str | None, **answer: Any
) -> None:
    async with invocation.project().open() as log:
        result = await approvals.answer(log, id, session, **answer)
    invocation.print(result, _print_answered)


def _print_answered(result: Json) -> None:
    word = "Approved" if result["approved"] else "Denied"
    print_out(f"{word} {result['session']}:{result['id']}:\n{indented(result['about'])}")
    if not result["live"]:
        print_out(f"Go on with `{program()} resume {result['session']}`.")
