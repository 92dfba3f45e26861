"""Prints results to standard output and all else to standard error, escaping control characters."""

import json
from collections.abc import Sequence

import click

from hive.text.format import escape_controls


def print_out(text: str = "") -> None:
    click.echo(escape_controls(text))


def print_err(text: str) -> None:
    """Print something that is not the command's result, such as progress or a warning."""
    click.echo(escape_controls(text), err=True)


def print_json(value: object, *, indent: int | None = None) -> None:
    click.echo(json.dumps(value, indent=indent))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Print rows as left-aligned columns."""
    cells = [[escape_controls(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
