"""Completes a slash command and the words after it."""

from collections.abc import Callable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from hive.cli.talk.commands import COMMANDS
from store.projections.session import Session


class CommandCompleter(Completer):
    def __init__(self, session: Callable[[], Session]) -> None:
        self._session = session

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        if not document.text.startswith("/"):
            return
        *earlier, word = document.text_before_cursor.lower().split(" ")
        for choice, about in self._choices(earlier).items():
            if choice.lower().startswith(word):
                yield Completion(choice, -len(word), display_meta=about)

    def _choices(self, earlier: list[str]) -> dict[str, str]:
        if not earlier:
            return {name: command.about for name, command in COMMANDS.items()}
        command = COMMANDS.get(earlier[0])
        if not command or len(earlier) > len(command.choices):
            return {}
        return dict.fromkeys(command.choices[len(earlier) - 1](self._session()), "")
