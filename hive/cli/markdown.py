"""Renders Markdown for a terminal: reports, and the queen's replies as they stream."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import markdown
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.segment import Segment, Segments
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from hive.text.format import escape_controls

THEME = Theme({"markdown.code": "cyan", "markdown.list": "none", "markdown.item.number": "none"})

# Leave out the rules that would make text vanish: `List<Item>` as a tag, `[F1]: wrong` as a link's
# definition, an image's address, and the backslash of a pattern.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["strikethrough", "table"])
    .disable(["reference", "image", "escape"])
)


class _Heading(markdown.Heading):
    """A heading that is aligned left, where rich would centre it."""

    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _Code(markdown.CodeBlock):
    """A code block in the terminal's own colours, which suit both light and dark themes."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True, padding=(0, 0, 0, 2))


class _UnbrokenCode(_Code):
    """A code block whose long lines the terminal wraps, so that a command can be copied whole."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if options.max_width < console.width:  # A list or a quote would crop the lines.
            yield from super().__rich_console__(console, options)
            return
        code = str(self.text).rstrip()
        for line in Syntax(code, self.lexer_name, theme="ansi_dark").highlight(code).split():
            yield from Text.assemble("  ", line).render(console, end="\n")


class _Table(markdown.TableElement):
    """A table that wraps long words, which rich would cut."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            for column in table.columns:
                column.overflow = "fold"
            yield table


class ModelMarkdown(markdown.Markdown):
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
        for block in self.parsed:
            _keep_literal(block.children or [])


class _ReportMarkdown(ModelMarkdown):
    elements: ClassVar[dict[str, type[markdown.MarkdownElement]]] = {
        **ModelMarkdown.elements,
        "fence": _UnbrokenCode,
    }


def _keep_literal(tokens: list[Token]) -> None:
    """Keep line breaks, and the marks in `__init__.py` and `2**20`, which are no emphasis."""
    opened: list[int] = []
    for place, token in enumerate(tokens):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.type in ("em_open", "strong_open"):
            opened.append(place)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            before = "".join(each.content[-1:] for each in tokens[max(start - 1, 0) : start])
            after = "".join(each.content[:1] for each in tokens[place + 1 : place + 2])
            if "_" in token.markup or any(x.isalnum() or x == "/" for x in before + after):
                for mark in (tokens[start], token):
                    mark.type, mark.tag, mark.nesting, mark.content = "text", "", 0, mark.markup


def print_markdown(text: str) -> None:
    """Print Markdown that a model or a repository had a part in, to standard output."""
    console = Console(theme=THEME)
    for line in Segment.split_lines(console.render(_ReportMarkdown(text))):
        console.print(Segments([*safe_line(line).render(console), Segment.line()]), crop=False)


def safe_line(segments: Iterable[Segment]) -> Text:
    """Return a rendered line without control characters, which Markdown's entities can encode."""
    line = Text.assemble(*(Text(escape_controls(each.text), each.style or "") for each in segments))
    line.rstrip()  # Padding would wrap when the window shrinks.
    return line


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
