"""The command that talks with the queen."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hive.cli.command import Invocation, command
from hive.cli.options import framing_of, given, settings_options
from hive.cli.running import go_on, has_terminal
from store.errors import InputError

if TYPE_CHECKING:
    from hive.site import Site

LONGEST_CHARACTER = 4


@command(drives=True)
@click.argument("message", default="")
@click.option(
    "--resume",
    "session",
    is_flag=False,
    flag_value="",
    metavar="[SESSION]",
    help="Go on with that chat, or with the latest.",
)
@settings_options
async def chat(invocation: Invocation, message: str, session: str | None, **flags: Any) -> int:
    """Talk with the queen, who works in your checkout.

    With no terminal, she handles MESSAGE, or else standard input, and her reply is printed.
    """
    from hive import launch

    site, framing = invocation.site(), framing_of(flags)
    if not (message.strip() or sys.stdin.isatty()):
        message = _piped()
    if session is not None:
        id = await _chat_to_resume(site, session)
        start = partial(launch.resume, site, id, given(flags), framing=framing, message=message)
    elif message.strip() or has_terminal(invocation):
        start = partial(launch.chat, site, message, given(flags), framing=framing)
    else:
        raise InputError('With no terminal, a chat needs a message, as in `hive chat "Why?"`.')
    return await go_on(invocation, start, is_chat=True)


def _piped() -> str:
    """Read no more than it takes to refuse a message that is too long."""
    from hive.steering import LONGEST_MESSAGE

    data = sys.stdin.buffer.read(LONGEST_CHARACTER * (LONGEST_MESSAGE + 2))
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


async def _chat_to_resume(site: "Site", prefix: str) -> str:
    from hive import launch

    async with site.open() as log:
        sessions = [await log.resolve(prefix)] if prefix else await log.lengths()
    for id in reversed(sessions):
        if await launch.is_chat(site, id):
            return id
    if prefix:
        raise InputError(f"Session {prefix} is no chat. Go on with it by `hive resume {prefix}`.")
    raise InputError("There is no chat here yet. Start one with `hive chat`.")


COMMANDS = [chat]
