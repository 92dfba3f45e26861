"""The questions that wait for the user, who is shown one at a time."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

import anyio
from rich.console import Group

from hive.cli.chat.editor import Typed
from hive.cli.chat.history import HistoryRenderer
from hive.cli.chat.scrollback import marked
from store.errors import InputError

GLANCE_SECONDS = 0.5
"""A line that was begun sooner than this after a question appeared cannot be about it."""

HOW = "Type y or n, then Enter."

_OF_A_COMMAND = "command"
_ANSWER = re.compile(r"(?:(?P<yes>y|yes)[.!]?|(?:n|no)(?:[\s,.:;!]+(?P<reason>.*))?)", re.I | re.S)


@dataclass
class Question:
    id: str
    heading: str
    about: str
    """It is shown whole, since a cut could hide what matters."""
    prompt: str
    settle: Callable[[bool, str], None]
    """Takes the answer, and the reason for a no."""
    shown_at: float | None = None


class Questions:
    def __init__(self, renderer: HistoryRenderer) -> None:
        self._renderer = renderer
        self._waiting: dict[str, Question] = {}
        self._abandon: Callable[[], None] = lambda: None

    @property
    def current(self) -> Question | None:
        return next(iter(self._waiting.values()), None)

    def ask(self, question: Question) -> None:
        if question.id not in self._waiting:
            self._waiting[question.id] = question
            if question is self.current:
                self._show(question)

    def withdraw(self, id: str) -> None:
        before = self.current
        self._waiting.pop(id, None)
        if self.current and self.current is not before:
            self._show(self.current)

    def drawn(self) -> None:
        """All that was to be shown has reached the terminal."""
        if self.current and self.current.shown_at is None:
            self.current.shown_at = time.monotonic()

    def take(self, typed: Typed) -> bool:
        """Return whether the line was dealt with here. Any other is a message or a command."""
        if not (question := self.current) or not (answer := _ANSWER.fullmatch(typed.text.strip())):
            return False
        if question.shown_at is None or typed.began < question.shown_at + GLANCE_SECONDS:
            if not answer["reason"]:
                self._renderer.warn("You began that before the question appeared. Answer again.")
            return not answer["reason"]
        self.withdraw(question.id)
        question.settle(bool(answer["yes"]), answer["reason"] or "")
        return True

    async def confirm(self, heading: str, about: str) -> bool:
        """Ask on behalf of a slash command, which ends if the user abandons the question."""
        answers, over = list[bool](), anyio.Event()

        def settle(yes: bool, reason: str) -> None:
            answers.append(yes)
            over.set()

        self._abandon = over.set
        self.ask(Question(_OF_A_COMMAND, heading, about, f"{heading} {HOW}", settle))
        await over.wait()
        if not answers:
            raise InputError("With no answer, nothing is changed.")
        return answers[0]

    def abandon(self) -> bool:
        """Drop the question of a slash command, and return whether there was one."""
        if is_asked := _OF_A_COMMAND in self._waiting:
            self.withdraw(_OF_A_COMMAND)
            self._abandon()
        return is_asked

    def _show(self, question: Question) -> None:
        heading = marked("? ", question.heading, "bold yellow")
        self._renderer.show(Group(heading, marked("    ", question.about)))
