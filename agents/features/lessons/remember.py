"""The tool with which a model offers a lesson."""

from typing import Annotated

from pydantic import StringConstraints

from agents.builtin.tools.evidence import FindingIds
from agents.core.calls import PendingCall, Procedure
from agents.core.tool import Arguments, Output
from agents.features.lessons.learning import LessonDraft, offer
from store.lessons.lesson import MAX_LESSON_LENGTH


class RememberArguments(Arguments):
    text: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LESSON_LENGTH)
    ]
    """One or two sentences that make sense on their own: when it applies, and what to do."""
    findings: FindingIds = []
    """The findings that it is drawn from, such as ["F2"]. It is retired if one is retracted."""


class Remember(Procedure[RememberArguments]):
    """Keep a lesson for later sessions in this repository: a trap and the way round it, or a way of
    working that the files do not show. Not for facts about this task, or for what the user said. A
    line of your final reply that starts with `Lesson:` does the same.
    """

    name = "remember"
    arguments = RememberArguments
    # It changes only hive's own log, and repeating the call has no further effect.
    read_only = True

    async def run(self, arguments: RememberArguments, pending: PendingCall) -> Output:
        text, findings = " ".join(arguments.text.split()), tuple(arguments.findings)
        draft = LessonDraft(text, "remember", pending.turn, str(pending.index), findings)
        return Output((await offer(pending.journal, pending.context, draft)).outcome)
