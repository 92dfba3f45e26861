"""`local`: the embedded judge. Nothing heavy is imported before `load` or the first question."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import anyio

from judges.core.errors import JudgeSetupError, NoAnswerError
from judges.core.judge import Bill, Judge, JudgeContext
from judges.core.point import AnyPoint, State
from judges.core.questions import Answers
from judges.local.batching import Batcher
from judges.local.card import Card
from judges.local.checkup import cannot_run

if TYPE_CHECKING:
    from judges.local.heads import Head


class LocalJudge(Judge):
    """Runs the embedded models, batching concurrent questions on a worker thread."""

    remote = False

    def __init__(self, name: str, context: JudgeContext) -> None:
        super().__init__(name)
        self._context = context
        self._card = Card.read()
        self._batcher = Batcher(self._answer)
        self._failure: str | None = None
        self._notices: list[str] = []

    def supports(self, point_name: str) -> bool:
        return point_name in self._card.scores

    def may_act(self, point_name: str) -> bool:
        return self._card.allows(point_name)

    async def load(self) -> None:
        def load_networks() -> None:
            with suppress(Exception):  # The first question hits the same error and reports it.
                from judges.local.model import shipped_model

                shipped_model().encoders.load()

        await anyio.to_thread.run_sync(load_networks)

    async def ask(self, point: AnyPoint, state: State, bill: Bill) -> object:
        answers = await self._batcher.submit((point, state))
        while self._notices:  # Added on the worker thread, shown from the event loop.
            self._context.warn(self._notices.pop())
        if answers is None:
            raise NoAnswerError(self._failure)
        return answers

    async def nearest(
        self, text: str, candidates: Mapping[str, str], count: int
    ) -> list[str] | None:
        def search(candidates: Mapping[str, str]) -> list[str] | None:
            try:
                from judges.local.model import shipped_model

                return shipped_model().nearest(text, candidates, count)
            except Exception:  # The next question hits the same error and reports it.
                return None

        return None if self._failure else await anyio.to_thread.run_sync(search, dict(candidates))

    def _answer(self, asked: list[tuple[AnyPoint, State]]) -> list[Answers | None]:
        if self._failure is None:
            try:
                from judges.local.model import shipped_model

                return [*shipped_model().answer(asked, self._adapted)]
            except Exception as error:  # onnxruntime's errors share no narrower base.
                self._failure = cannot_run(error)
                self._notices.append(f"{self._failure} Until then, rules decide.")
        return [None] * len(asked)

    @cached_property
    def _adapted(self) -> "dict[str, Head]":
        from judges.local.adaptation import load_adapted

        return load_adapted(self._context.adapted, self._notices.append)


def build(name: str, context: JudgeContext) -> Judge:
    if name != "local":
        raise JudgeSetupError(f"There is no judge {name!r}. Write local, with nothing after it.")
    return LocalJudge(name, context)
