"""The `ui` command."""

import click

from hive.cli.command import Invocation, command
from hive.cli.hints import program
from hive.cli.terminal import print_err, print_out
from hive.inspector.server import serve


@command(cancellable=True, json_keys="{address}")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="Listen on this port. The default is a new one, to which earlier links lead.",
)
@click.option("--open", "opens", is_flag=True, help="Also open the address in your browser.")
async def ui(invocation: Invocation, port: int, opens: bool) -> None:
    """Serve the web inspector, and print its address.

    It listens only on 127.0.0.1, until you press Ctrl-C.
    """

    def announce(address: str) -> None:
        invocation.print({"address": address}, lambda _: print_out(address))
        print_err("Open that address to see the inspector. Ctrl-C stops it.")
        if opens:
            click.launch(address)

    project = invocation.project()
    # The repository's own store is created if need be. A missing --store is probably a typo.
    async with project.open(create=invocation.store is None) as log:
        await serve(project, log, port, announce, print_err, program())
