"""The queen's Markdown, whole or while she is still writing it."""

from collections.abc import Callable
from typing import ClassVar

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.syntax import Syntax
from rich.table import Table

from hive.text.format import plain

# With HTML on, `List<Item>` in a sentence would vanish as a tag.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Heading(markdown.Heading):
    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _Code(markdown.CodeBlock):
    """In the terminal's own colours, so that it suits a light and a dark one."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True, padding=(0, 0, 0, 2))


class _Table(markdown.TableElement):
    """Wraps a long word, which rich would cut."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            for column in table.columns:
                column.overflow = "fold"
            yield table


class Prose(markdown.Markdown):
    elements: ClassVar[dict[str, type[markdown.MarkdownElement]]] = {
        **markdown.Markdown.elements,
        "heading_open": _Heading,
        "table_open": _Table,
        "fence": _Code,
        "code_block": _Code,
    }

    def __init__(self, text: str) -> None:
        # A link shows its address, since its words could claim another.
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(plain(text))


class Stream:
    """A reply that is being written. Its finished blocks go to the scrollback one by one."""

    def __init__(self) -> None:
        self.tail = ""
        """The block that may still change."""
        self._settled = ""
        self._written: Callable[[], str] | None = None

    def grow(self, written: Callable[[], str]) -> None:
        self._written = written

    def settle(self) -> str:
        """Catch up with the model, and return the blocks that it has finished since last time."""
        if not self._written:
            return ""
        rest, self._written = self._rest_of(self._written()), None
        starts = [each.map[0] for each in _PARSER.parse(rest) if each.level == 0 and each.map]
        *finished, self.tail = rest.split("\n", max(starts, default=0))
        settled = "".join(f"{line}\n" for line in finished)
        self._settled += settled
        return settled

    def end(self, whole: str | None = None) -> str:
        """Return all that is not settled. With no `whole`, the reply was cut where it stands."""
        rest = self.settle() + self.tail if whole is None else self._rest_of(whole)
        self.tail, self._settled, self._written = "", "", None
        return rest

    def _rest_of(self, text: str) -> str:
        text = plain(text).lstrip("\n")
        if not text.startswith(self._settled):
            self._settled = ""
        return text[len(self._settled) :]
