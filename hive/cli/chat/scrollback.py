"""Renders rich text for the terminal, and buffers what goes to its scrollback."""

from collections import deque
from collections.abc import Callable

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from hive.cli.markdown import THEME, safe_line
from hive.text.format import escape_controls


def with_prefix(prefix: str, text: str | Text, style: str = "", prefix_style: str = "") -> Table:
    """Return text that wraps, uncut, to the right of a prefix such as a bullet."""
    body = Text(escape_controls(text), style) if isinstance(text, str) else text
    grid = Table.grid()
    grid.add_column(no_wrap=True, width=len(prefix))
    grid.add_column(overflow="fold")
    grid.add_row(Text(prefix, prefix_style or style), body)
    return grid


def clipped(text: str, style: str = "") -> Text:
    """Return text that is cut to one row."""
    return Text(escape_controls(text), style, no_wrap=True, overflow="ellipsis")


class Scrollback:
    """The lines that are waiting to be printed permanently, above the redrawn rows."""

    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._console = Console(force_terminal=True, theme=THEME)
        self._unwritten: deque[str] = deque()
        self._last_kind = ""

    @property
    def width(self) -> int:
        return self._console.width

    def add(self, block: RenderableType, kind: str = "") -> None:
        """Add a block, after a blank line unless the previous block had the same `kind`."""
        if lines := self.lines(block):
            self._unwritten.extend([""] * self.needs_blank_line(kind) + lines)
            self._last_kind = kind
            self.on_change()

    def needs_blank_line(self, kind: str) -> bool:
        return not kind or kind != self._last_kind

    def take(self) -> str:
        """Return the text that has not been printed yet, and forget it."""
        return "".join(f"{self._unwritten.popleft()}\n" for _ in range(len(self._unwritten)))

    def lines(self, block: RenderableType) -> list[str]:
        """Return a block's lines with ANSI codes, without blank lines at either end."""
        drawn = "\n".join(map(self._to_ansi, self._console.render_lines(block, pad=False)))
        return drawn.strip("\n").split("\n") if drawn.strip("\n") else []

    def _to_ansi(self, segments: list[Segment]) -> str:
        with self._console.capture() as captured:
            self._console.print(safe_line(segments), end="", soft_wrap=True)
        return captured.get()
