"""One sitting at the terminal, from the first screen until the user quits."""

import math
import sys
from contextlib import suppress

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from rich.text import Text

from hive.cli.chat.controller import ChatController
from hive.cli.chat.editor import Editor, MaskedHistory, Typed, Wishes
from hive.cli.chat.screen import Screen
from hive.cli.chat.scrollback import Scrollback, marked
from hive.cli.chat.slash_commands import CommandCompleter, is_command, obey
from hive.cli.chat.status import SPIN_SECONDS, Status
from hive.commands.launch import Start
from hive.sessions.project import Project
from hive.text.format import one_line, plain, spend
from store.errors import HiveError, unwrap_exception_group


async def run_chat(project: Project, start: Start) -> int:
    """Hold the chat whose first epoch `start` drives."""
    page = Scrollback()
    to_handle, lines = anyio.create_memory_object_stream[str](math.inf)
    with ChatController(project, page) as chat, to_handle, lines, unwrap_exception_group():
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_ChatApp(chat, page, to_handle).hold, lines)
                await start(chat)
                await chat.go_on()
                tasks.cancel_scope.cancel()
        finally:
            if chat.has_begun.is_set():
                _take_leave(chat, page)
    return 0


class _ChatApp:
    def __init__(
        self, chat: ChatController, page: Scrollback, to_handle: MemoryObjectSendStream[str]
    ) -> None:
        self._chat = chat
        self._page = page
        self._to_handle = to_handle
        self._status = Status(page, chat.renderer, chat.questions)

    async def hold(self, lines: MemoryObjectReceiveStream[str]) -> None:
        """The terminal is left alone until the session runs, so that a refusal is one line."""
        chat = self._chat
        await chat.has_begun.wait()
        where = plain(f" {chat.session.id} in {chat.project.checkout.root.name}")
        self._page.add(Text.assemble(("hive chat", "bold yellow"), (where, "dim")))
        history = chat.project.checkout.common_dir / "hive" / "history"
        editor = Editor(
            MaskedHistory(history, lambda text: chat.masker.mask(text)),
            CommandCompleter(lambda: chat.session),
            Wishes(self._submit, self._stop, self._quit),
        )
        screen = Screen(self._page, self._status, editor, chat.questions.drawn)
        async with anyio.create_task_group() as tasks:
            await tasks.start(chat.follow)
            tasks.start_soon(self._handle, lines)
            tasks.start_soon(self._animate, screen, editor)
            await screen.run()
            self._quit()

    def _submit(self, typed: Typed) -> None:
        if not self._chat.questions.take(typed):
            self._chat.questions.abandon()
            with suppress(anyio.ClosedResourceError):  # The user has quit.
                self._to_handle.send_nowait(typed.text)

    def _stop(self) -> None:
        if not self._chat.questions.abandon():
            self._chat.stop()

    def _quit(self) -> None:
        """The lines that were typed before are dealt with first."""
        self._chat.questions.abandon()
        self._to_handle.close()

    async def _handle(self, lines: MemoryObjectReceiveStream[str]) -> None:
        chat = self._chat
        async for line in lines:
            if not is_command(line):
                chat.tell(line)
                continue
            line = chat.masker.mask(line)
            self._status.command = one_line(line, 400)
            chat.renderer.show(marked("> ", self._status.command, "cyan"))
            try:
                await obey(chat, line)
            except (HiveError, OSError) as error:
                chat.renderer.warn(str(error))
            self._status.command = ""
            self._page.on_change()
        chat.quit()

    async def _animate(self, screen: Screen, editor: Editor) -> None:
        """A chat that waits for its user draws nothing."""
        was_moving = False
        while True:
            await anyio.sleep(SPIN_SECONDS)
            is_moving = self._status.is_moving or editor.is_about_to_quit
            if is_moving or was_moving:
                screen.redraw()
            was_moving = is_moving


def _take_leave(chat: ChatController, page: Scrollback) -> None:
    chat.show_the_rest()
    chat.renderer.end_reply()
    id, spent = chat.session.id, spend(chat.session.budget.spend.as_json())
    chat.renderer.show(
        Text(f"Session {id}: {spent}.\nGo on with `hive chat --resume {id}`.", "dim")
    )
    with suppress(OSError):
        sys.stdout.write(page.take())
        sys.stdout.flush()
