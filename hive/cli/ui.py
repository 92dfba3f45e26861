"""The command that serves the web inspector."""

import click

from hive.cli.command import Invocation, command
from hive.cli.terminal import say, tell


@command(drives=True)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one."
)
@click.option("--open", "opens", is_flag=True, help="Also open the address in your browser.")
async def ui(invocation: Invocation, port: int, opens: bool) -> None:
    """Serve the web inspector on loopback, and print its address."""
    from hive.inspector.server import serve

    def announce(address: str) -> None:
        invocation.print({"address": address}, lambda _: say(address))
        tell("Open that address to see the inspector. Ctrl-C stops it.")
        if opens:
            click.launch(address)

    project = invocation.project()
    # The repository's own store may be watched before its first run. A named one could be a typo.
    async with project.open(create=invocation.store is None) as log:
        await serve(project, log, port, announce, tell)


COMMANDS = [ui]
