"""Runs the interactive chat, from its first screen until the user quits."""

import math
import sys
from contextlib import suppress

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from rich.text import Text

from hive.cli.chat.controller import ChatController
from hive.cli.chat.editor import Editor, EditorActions, MaskedHistory, TypedLine
from hive.cli.chat.screen import Screen
from hive.cli.chat.scrollback import Scrollback, with_prefix
from hive.cli.chat.slash_commands import CommandCompleter, is_command, run_command
from hive.cli.chat.status import SPIN_SECONDS, StatusView
from hive.cli.hints import program
from hive.commands.launch import Start
from hive.sessions.input_history import history_file
from hive.sessions.project import Project
from hive.text.format import escape_controls, one_line, usage_summary
from store.errors import HiveError, unwrap_exception_group


async def run_chat(project: Project, start: Start, *, verbose: bool) -> int:
    """Run a chat on the terminal, and return the exit code. `start` runs its first epoch."""
    scrollback = Scrollback()
    line_sender, lines = anyio.create_memory_object_stream[str](math.inf)
    chat = ChatController(project, scrollback, verbose=verbose)
    with chat, line_sender, lines, unwrap_exception_group():
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_ChatApp(chat, scrollback, line_sender).run, lines)
                await start(chat)
                await chat.run_next_epochs()
                tasks.cancel_scope.cancel()
        finally:
            if chat.started.is_set():
                _print_goodbye(chat, scrollback)
    return 0


class _ChatApp:
    """Connects the editor and the screen to the controller."""

    def __init__(
        self, chat: ChatController, scrollback: Scrollback, line_sender: MemoryObjectSendStream[str]
    ) -> None:
        self._chat = chat
        self._scrollback = scrollback
        self._line_sender = line_sender
        self._status = StatusView(scrollback, chat.renderer, chat.questions)

    async def run(self, lines: MemoryObjectReceiveStream[str]) -> None:
        """Draw the chat and handle input until the user quits.

        This waits for the session to start, so that a start-up error prints as one plain line.
        """
        chat = self._chat
        await chat.started.wait()
        where = escape_controls(f" {chat.session.id} in {chat.project.checkout.root.name}")
        self._scrollback.add(Text.assemble(("hive chat", "bold yellow"), (where, "dim")))
        history = history_file(chat.project.checkout)
        editor = Editor(
            MaskedHistory(history, chat.session.id, lambda text: chat.masker.mask(text)),
            CommandCompleter(lambda: chat.session),
            EditorActions(self._submit, self._stop, self._quit),
        )
        screen = Screen(self._scrollback, self._status, editor, chat.questions.mark_drawn)
        async with anyio.create_task_group() as tasks:
            await tasks.start(chat.display)
            tasks.start_soon(self._handle_lines, lines)
            tasks.start_soon(self._animate, screen, editor)
            await screen.run()
            self._quit()

    def _submit(self, typed: TypedLine) -> None:
        if not self._chat.questions.try_answer(typed):
            self._chat.questions.abandon()
            with suppress(anyio.ClosedResourceError):  # The user has quit.
                self._line_sender.send_nowait(typed.text)

    def _stop(self) -> None:
        if not self._chat.questions.abandon():
            self._chat.stop()

    def _quit(self) -> None:
        """Quit once the lines that were already submitted have been handled."""
        self._chat.questions.abandon()
        self._line_sender.close()

    async def _handle_lines(self, lines: MemoryObjectReceiveStream[str]) -> None:
        chat = self._chat
        async for line in lines:
            if not is_command(line):
                chat.send(line)
                continue
            line = chat.masker.mask(line)
            self._status.command = one_line(line, 400)
            chat.renderer.show(with_prefix("> ", self._status.command, "cyan"))
            try:
                await run_command(chat, line)
            except (HiveError, OSError) as error:
                chat.renderer.warn(str(error))
            self._status.command = ""
            self._scrollback.on_change()
        chat.quit()

    async def _animate(self, screen: Screen, editor: Editor) -> None:
        """Redraw while a spinner is showing. An idle chat is not redrawn."""
        was_animated = False
        while True:
            await anyio.sleep(SPIN_SECONDS)
            is_animated = self._status.is_animated or editor.is_about_to_quit
            if is_animated or was_animated:
                screen.redraw()
            was_animated = is_animated


def _print_goodbye(chat: ChatController, scrollback: Scrollback) -> None:
    """Print the remaining output, the spending and the command to resume."""
    chat.show_pending()
    chat.renderer.end_reply()
    id, spent = chat.session.id, usage_summary(chat.session.budget.spend.as_json())
    chat.renderer.show(
        Text(f"Session {id}: {spent}.\nGo on with `{program()} chat --resume {id}`.", "dim")
    )
    with suppress(OSError):
        sys.stdout.write(scrollback.take())
        sys.stdout.flush()
