"""The yes/no questions that the chat asks the user."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

import anyio
from rich.console import Group

from hive.cli.chat.editor import TypedLine
from hive.cli.chat.history import HistoryRenderer
from hive.cli.chat.scrollback import with_prefix
from store.errors import InputError

MIN_READ_SECONDS = 0.5
"""A line that was started sooner than this after a question appeared does not answer it."""

ANSWER_HINT = "Type y or n, then Enter."

_COMMAND_QUESTION = "command"
_ANSWER = re.compile(r"(?:(?P<yes>y|yes)[.!]?|(?:n|no)(?:[\s,.:;!]+(?P<reason>.*))?)", re.I | re.S)


@dataclass
class Question:
    id: str
    heading: str
    details: str
    """What is to be approved. It is never shortened, as that could hide something dangerous."""
    prompt: str
    on_answer: Callable[[bool, str], None]
    """Called with the answer, and the reason for a no."""
    shown_at: float | None = None


class QuestionQueue:
    """The unanswered questions, which are shown one at a time."""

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
        """Remove a question, and show the next one."""
        before = self.current
        self._waiting.pop(id, None)
        if self.current and self.current is not before:
            self._show(self.current)

    def mark_drawn(self) -> None:
        """Note that the current question has now reached the terminal."""
        if self.current and self.current.shown_at is None:
            self.current.shown_at = time.monotonic()

    def try_answer(self, typed: TypedLine) -> bool:
        """Treat a line as the answer if it is one. Return False for a message or a command."""
        if not (question := self.current) or not (answer := _ANSWER.fullmatch(typed.text.strip())):
            return False
        if question.shown_at is None or typed.started_at < question.shown_at + MIN_READ_SECONDS:
            if not answer["reason"]:
                self._renderer.warn("You began that before the question appeared. Answer again.")
            return not answer["reason"]
        self.withdraw(question.id)
        question.on_answer(bool(answer["yes"]), answer["reason"] or "")
        return True

    async def confirm(self, heading: str, details: str) -> bool:
        """Ask a question for a slash command. Raise InputError if the user abandons it."""
        answers, closed = list[bool](), anyio.Event()

        def on_answer(yes: bool, reason: str) -> None:
            answers.append(yes)
            closed.set()

        self._abandon = closed.set
        self.ask(
            Question(_COMMAND_QUESTION, heading, details, f"{heading} {ANSWER_HINT}", on_answer)
        )
        await closed.wait()
        if not answers:
            raise InputError("With no answer, nothing is changed.")
        return answers[0]

    def abandon(self) -> bool:
        """Drop a slash command's question, and return whether there was one."""
        if is_asked := _COMMAND_QUESTION in self._waiting:
            self.withdraw(_COMMAND_QUESTION)
            self._abandon()
        return is_asked

    def _show(self, question: Question) -> None:
        heading = with_prefix("? ", question.heading, "bold yellow")
        self._renderer.show(Group(heading, with_prefix("    ", question.details)))
