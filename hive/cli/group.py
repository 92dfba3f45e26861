"""A Click group that imports a command only to run it, and lists its commands in sections."""

import ast
import inspect
import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

Sections = Mapping[str, Mapping[str, click.Command | str]]
"""The commands under each heading of the help. A string names one as `module:function`."""


class LazyGroup(click.Group):
    """Its help shows the whole first paragraph of each command's docstring."""

    def __init__(self, *args: Any, sections: Sections, **options: Any) -> None:
        super().__init__(*args, **options)
        self.sections = sections
        self._targets = {name: it for each in sections.values() for name, it in each.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._targets)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = self._targets.get(cmd_name)
        return pkgutil.resolve_name(target) if isinstance(target, str) else target

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:
            # Click's "Did you mean" considers only the commands that were added to the group.
            raise click.NoSuchCommand(args[0], possibilities=self._targets, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self._targets))
        for heading, names in self.sections.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), self.summary(name)) for name in names])

    def summary(self, name: str) -> str:
        """Return the first paragraph of a command's help, without importing the command."""
        target = self._targets[name]
        if isinstance(target, str):
            module, _, function = target.partition(":")
            text = _docstrings(module)[function]
        else:
            text = inspect.cleandoc(target.help or "")
        return " ".join(text.partition("\n\n")[0].split())


@cache
def _docstrings(module: str) -> dict[str, str]:
    """Read the docstrings of a module's functions from its source.

    Importing every command's module would make `hive --help` over ten times slower.
    """
    spec = find_spec(module)
    assert spec
    assert spec.origin
    return {
        node.name: ast.get_docstring(node) or ""
        for node in ast.parse(Path(spec.origin).read_bytes()).body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }
