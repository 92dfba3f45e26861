"""Prints results to standard output and all else to standard error, escaping control characters."""

import json
import shutil
import sys
import textwrap
from collections.abc import Sequence

import click

from hive.text.format import escape_controls, indented


def print_out(text: str = "") -> None:
    click.echo(escape_controls(text))


def print_err(text: str) -> None:
    """Print something that is not the command's result, such as progress or a warning."""
    click.echo(escape_controls(text), err=True)


def paragraph(text: str, margin: str = "    ") -> str:
    """Indent prose, and wrap it between words if standard output is a terminal."""
    if sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns - len(margin), 20)
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        text = "\n".join(map(wrapper.fill, escape_controls(text).splitlines()))
    return indented(text, margin)


def print_json(value: object, *, indent: int | None = None) -> None:
    click.echo(json.dumps(value, indent=indent))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Print rows as left-aligned columns."""
    cells = [[escape_controls(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
