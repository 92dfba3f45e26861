"""The command that talks with the queen."""

import click

COMMANDS: list[click.Command] = []
