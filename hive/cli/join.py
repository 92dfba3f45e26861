"""The `join` command."""

from typing import Any

import click

from hive.cli.command import Invocation, command
from hive.cli.options import given_flags, temporal_option
from hive.cli.terminal import print_err


@command(cancellable=True, json_keys=None)
@temporal_option
@click.option("--name", metavar="NAME", help="Call the machine this, and not by its host name.")
@click.option("--permissions", metavar="full", help="Run commands with no sandbox.")
async def join(invocation: Invocation, name: str | None, **flags: Any) -> None:
    """Host other runs' workspaces on this machine.

    Run it in a clone with its dependencies installed, and with HIVE_POOL_KEY set. It prints no
    JSON.
    """
    from hive.commands.join import join  # It needs an extra, which `hive --help` must not.

    await join(invocation.project(), name, given_flags(flags), print_err)
