"""Prints a command's result to standard output, and all else to standard error."""

import json
from collections.abc import Sequence

import click

from hive.text.format import plain


def say(text: str = "") -> None:
    click.echo(plain(text))


def tell(text: str) -> None:
    """Say something that is not the command's result."""
    click.echo(plain(text), err=True)


def say_json(value: object, *, indent: int | None = None) -> None:
    click.echo(json.dumps(value, indent=indent))


def say_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[plain(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
