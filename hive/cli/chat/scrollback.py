"""The text that goes to the terminal's own scrollback, and how any text is drawn."""

from collections import deque
from collections.abc import Callable

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from hive.text.format import plain

_THEME = Theme({"markdown.code": "cyan", "markdown.list": "none", "markdown.item.number": "none"})


def marked(mark: str, text: str | Text, style: str = "", mark_style: str = "") -> Table:
    """Return text that wraps beside a mark, with nothing cut."""
    body = Text(plain(text), style) if isinstance(text, str) else text
    grid = Table.grid()
    grid.add_column(no_wrap=True, width=len(mark))
    grid.add_column(overflow="fold")
    grid.add_row(Text(mark, mark_style or style), body)
    return grid


def clipped(text: str, style: str = "") -> Text:
    return Text(plain(text), style, no_wrap=True, overflow="ellipsis")


class Scrollback:
    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._console = Console(force_terminal=True, theme=_THEME)
        self._unwritten: deque[str] = deque()
        self._last_kind = ""

    @property
    def width(self) -> int:
        return self._console.width

    def add(self, block: RenderableType, kind: str = "") -> None:
        """Blocks stand a line apart, but for a run of the same `kind`."""
        if lines := self.lines(block):
            self._unwritten.extend([""] * self.is_apart(kind) + lines)
            self._last_kind = kind
            self.on_change()

    def is_apart(self, kind: str) -> bool:
        return not kind or kind != self._last_kind

    def take(self) -> str:
        return "".join(f"{self._unwritten.popleft()}\n" for _ in range(len(self._unwritten)))

    def lines(self, block: RenderableType) -> list[str]:
        """Return a block's lines in the terminal's codes, with no blank one at either end."""
        drawn = "\n".join(map(self._drawn, self._console.render_lines(block, pad=False)))
        return drawn.strip("\n").split("\n") if drawn.strip("\n") else []

    def _drawn(self, segments: list[Segment]) -> str:
        # Markdown makes characters out of entities, so they are checked again here.
        line = Text.assemble(*(Text(plain(each.text), each.style or "") for each in segments))
        line.rstrip()  # Padding would wrap when the window shrinks.
        with self._console.capture() as captured:
            self._console.print(line, end="", soft_wrap=True)
        return captured.get()
