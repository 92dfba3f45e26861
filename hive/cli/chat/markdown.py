"""Renders the queen's Markdown replies, complete or while they stream."""

from collections.abc import Callable
from typing import ClassVar

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.syntax import Syntax
from rich.table import Table

from hive.text.format import escape_controls

# With HTML on, `List<Item>` in a sentence would vanish as a tag.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Heading(markdown.Heading):
    """A heading that is aligned left, where rich would centre it."""

    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _Code(markdown.CodeBlock):
    """A code block in the terminal's own colours, which suit both light and dark themes."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True, padding=(0, 0, 0, 2))


class _Table(markdown.TableElement):
    """A table that wraps long words, which rich would cut."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            for column in table.columns:
                column.overflow = "fold"
            yield table


class ReplyMarkdown(markdown.Markdown):
    """Markdown from a model, with HTML and control characters shown as plain text."""

    elements: ClassVar[dict[str, type[markdown.MarkdownElement]]] = {
        **markdown.Markdown.elements,
        "heading_open": _Heading,
        "table_open": _Table,
        "fence": _Code,
        "code_block": _Code,
    }

    def __init__(self, text: str) -> None:
        # Links show their address, because their text could be misleading.
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(escape_controls(text))


class ReplyStream:
    """Splits a streaming reply into finished Markdown blocks and an unfinished tail.

    A reply that Esc cuts off stays on the screen, but is in neither the log nor the queen's
    context.
    """

    def __init__(self) -> None:
        self.tail = ""
        """The block that may still change."""
        self._taken = ""
        self._written: Callable[[], str] | None = None

    def update(self, written: Callable[[], str]) -> None:
        """Note that more has arrived. `written` returns the whole reply so far."""
        self._written = written

    def take_finished(self) -> str:
        """Update `tail`, and return the blocks that were finished since the last call."""
        if not self._written:
            return ""
        rest, self._written = self._rest_of(self._written()), None
        starts = [each.map[0] for each in _PARSER.parse(rest) if each.level == 0 and each.map]
        *finished, self.tail = rest.split("\n", max(starts, default=0))
        taken = "".join(f"{line}\n" for line in finished)
        self._taken += taken
        return taken

    def end(self, whole: str | None = None) -> str:
        """Return the text not yet taken, and reset. `whole` is None for a cut-off reply."""
        rest = self.take_finished() + self.tail if whole is None else self._rest_of(whole)
        self.tail, self._taken, self._written = "", "", None
        return rest

    def _rest_of(self, text: str) -> str:
        text = escape_controls(text).lstrip("\n")
        if not text.startswith(self._taken):
            self._taken = ""
        return text[len(self._taken) :]
