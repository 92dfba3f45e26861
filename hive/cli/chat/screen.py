"""Draws the rows at the bottom of the terminal. Everything above is ordinary scrollback."""

import io
import shutil
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, suppress

from prompt_toolkit.application import Application
from prompt_toolkit.data_structures import Size
from prompt_toolkit.filters import has_completions
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.layout import (
    AnyContainer,
    FormattedTextControl,
    HSplit,
    Layout,
    VerticalAlign,
    Window,
)
from prompt_toolkit.layout.menus import CompletionsMenu
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style

from hive.cli.chat.editor import Editor
from hive.cli.chat.scrollback import Scrollback, with_prefix
from hive.cli.chat.status import StatusView

FRAME_SECONDS = 0.04
ESCAPE_SECONDS = 0.05
"""How long to wait after Esc, in case it starts another key's escape sequence."""
INPUT_ROWS = 6

_STYLE = Style.from_dict(
    {
        "rule": "ansibrightblack",
        "completion-menu": "bg:default fg:default",
        "completion-menu.completion.current": "bg:default fg:ansicyan bold noreverse",
        "completion-menu.meta.completion": "bg:default fg:ansibrightblack",
        "completion-menu.meta.completion.current": "bg:default fg:default",
        "scrollbar.background": "bg:default",
        "scrollbar.button": "bg:ansibrightblack",
    }
)


class Screen:
    """The prompt_toolkit application: current activity, the input box and the status line."""

    def __init__(
        self,
        scrollback: Scrollback,
        status: StatusView,
        editor: Editor,
        on_drawn: Callable[[], None],
    ) -> None:
        self._scrollback = scrollback
        self._status = status
        self._editor = editor
        self._on_drawn = on_drawn
        self._above: list[str] = []
        self._output = _Output()
        self._app: Application[None] = Application(
            self._layout(),
            style=_STYLE,
            key_bindings=editor.keys,
            erase_when_done=True,
            min_redraw_interval=FRAME_SECONDS,
            before_render=self._prepare,
            after_render=self._present,
            output=self._output,
        )
        self._app.ttimeoutlen = self._app.timeoutlen = ESCAPE_SECONDS
        scrollback.on_change = self.redraw

    def redraw(self) -> None:
        self._app.invalidate()

    async def run(self) -> None:
        """Run until cancelled, or until the terminal closes. The terminal's state is restored."""
        with suppress(EOFError, OSError), redirect_stderr(_Stderr(self._scrollback)):
            await self._app.run_async(handle_sigint=False, set_exception_handler=False)

    def _layout(self) -> Layout:
        above = FormattedTextControl(lambda: ANSI("".join(f"{row}\n" for row in self._above)))
        below = FormattedTextControl(lambda: ANSI(self._status.line(self._editor.is_about_to_quit)))
        rows: list[AnyContainer] = [
            Window(above, dont_extend_height=True),
            # No horizontal line here: if a shrinking window wrapped it, it could not be erased.
            self._editor.area,
            self._editor.search,
            Window(char="─", height=1, style="class:rule"),
            CompletionsMenu(max_height=8, extra_filter=has_completions),
            Window(below, height=1),
        ]
        return Layout(HSplit(rows, align=VerticalAlign.TOP), self._editor.area)

    def _prepare(self, app: Application[None]) -> None:
        """Print new scrollback text before a frame. The terminal stays raw, so no key is echoed."""
        self._above = self._status.rows(max(1, app.output.get_size().rows - INPUT_ROWS))
        if text := self._scrollback.take():
            self._output.is_mid_frame = True
            app.renderer.erase()
            self._output.write_raw(text)

    def _present(self, app: Application[None]) -> None:
        self._output.is_mid_frame = False
        self._output.flush()
        self._on_drawn()


class _Output(Vt100_Output):
    """Writes each frame in one piece, to avoid flicker."""

    def __init__(self) -> None:
        # No cursor position requests, as the terminal could answer after the chat has ended.
        super().__init__(sys.stdout, _size, enable_bell=False, enable_cpr=False)
        self.is_mid_frame = False

    def flush(self) -> None:
        if not self.is_mid_frame:
            super().flush()


def _size() -> Size:
    columns, rows = shutil.get_terminal_size()
    return Size(rows, columns)


class _Stderr(io.StringIO):
    """Sends standard error to the scrollback, where it cannot garble the redrawn rows."""

    def __init__(self, scrollback: Scrollback) -> None:
        super().__init__()
        self._scrollback = scrollback

    def write(self, text: str) -> int:
        if text.strip():
            self._scrollback.add(with_prefix("! ", text.rstrip(), "dim"), "stderr")
        return len(text)
