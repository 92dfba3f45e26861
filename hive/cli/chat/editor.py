"""The chat's input box, with its key bindings, history and completion."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import Dimension
from prompt_toolkit.widgets import SearchToolbar, TextArea

from hive.sessions.input_history import add_entry

MAX_ROWS = 10
DOUBLE_CTRL_C_SECONDS = 2
"""A second Ctrl-C within this time quits."""


class TypedLine(NamedTuple):
    text: str
    started_at: float
    """When its first character was typed, by the monotonic clock."""


class MaskedHistory(FileHistory):
    """The input history, stored with secrets masked in a file that only the user can read."""

    def __init__(self, path: Path, session: str, mask: Callable[[str], str]) -> None:
        super().__init__(path)
        self._path = path
        self._session = session
        self._mask = mask

    def store_string(self, string: str) -> None:
        # The message must still be sent if the history cannot be written.
        with suppress(OSError):
            add_entry(self._path, self._session, self._mask(string))


class EditorActions(NamedTuple):
    """The callbacks for Enter, for Esc or Ctrl-C, and for quitting."""

    submit: Callable[[TypedLine], None]
    stop: Callable[[], None]
    quit: Callable[[], None]


class Editor:
    """A multi-line input box. `area`, `search` and `keys` go into the screen's layout."""

    def __init__(
        self, history: MaskedHistory, completer: Completer, actions: EditorActions
    ) -> None:
        self._actions = actions
        self._started_at: float | None = None
        self._quits_until = 0.0
        self.search = SearchToolbar(backward_search_prompt="Search the history: ")
        self.area = TextArea(
            history=history,
            completer=completer,
            accept_handler=self._accept,
            search_field=self.search,
            get_line_prefix=_prefix,
            height=Dimension(min=1, max=MAX_ROWS),
            dont_extend_height=True,
        )
        self._buffer = self.area.buffer
        self._buffer.on_text_changed += self._record_start_time
        self.keys = self._bindings()

    @property
    def is_about_to_quit(self) -> bool:
        """Whether another Ctrl-C would quit."""
        return time.monotonic() < self._quits_until

    def _bindings(self) -> KeyBindings:
        keys, buffer, typing = KeyBindings(), self._buffer, has_focus(self.area)
        is_empty = Condition(lambda: not buffer.text)
        keys.add("enter", filter=typing)(self._enter)
        keys.add("escape", "enter", filter=typing)(self._new_line)
        keys.add("c-j", filter=typing)(self._new_line)
        keys.add("escape", filter=typing)(self._escape)
        keys.add("c-c", filter=typing)(self._interrupt)
        keys.add("c-d", filter=typing & is_empty)(lambda _: self._actions.quit())
        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        return keys

    def _enter(self, event: KeyPressEvent) -> None:
        if self._buffer.document.is_cursor_at_the_end and self._buffer.text.endswith("\\"):
            self._buffer.delete_before_cursor()
            self._new_line(event)
        elif self._buffer.text.strip():
            self._buffer.validate_and_handle()

    def _new_line(self, event: KeyPressEvent) -> None:
        self._buffer.insert_text("\n")

    def _escape(self, event: KeyPressEvent) -> None:
        if self._buffer.complete_state:
            self._buffer.cancel_completion()
        else:
            self._actions.stop()

    def _interrupt(self, event: KeyPressEvent) -> None:
        if self._buffer.text:
            self._buffer.reset(append_to_history=True)
            self._started_at = None
        elif self.is_about_to_quit:
            self._actions.quit()
        else:
            self._actions.stop()
            self._quits_until = time.monotonic() + DOUBLE_CTRL_C_SECONDS

    def _record_start_time(self, buffer: Buffer) -> None:
        self._started_at = (self._started_at or time.monotonic()) if buffer.text else None

    def _accept(self, buffer: Buffer) -> bool:
        started_at, self._started_at = self._started_at or 0.0, None
        # Bytes that are not UTF-8 arrive as lone surrogates, which the log cannot store.
        self._actions.submit(TypedLine(buffer.text.encode(errors="replace").decode(), started_at))
        return False


def _prefix(line: int, wraps: int) -> StyleAndTextTuples:
    return [("bold ansicyan", "  " if line or wraps else "> ")]
