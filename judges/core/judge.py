"""The interface that every judge implements, and the context that it is built with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from judges.core.errors import JudgeSetupError
from judges.core.point import AnyPoint, State


class Chat(Protocol):
    """Calls a chat model once, and returns the reply's text and its cost in dollars.

    It may raise anything. An exception whose `refused` is true means a refused key or bill.
    """

    async def __call__(self, model: str, system: str, prompt: str) -> tuple[str, float]: ...


@dataclass(frozen=True)
class JudgeContext:
    """What a back end's `build` function gets from the rest of hive."""

    environ: Mapping[str, str]
    chat: Chat
    warn: Callable[[str], None]
    adapted: Path | None = None
    """Where the local judge's adaptation to the user's labels is kept."""

    def require(self, variable: str, judge: str) -> str:
        """Return an environment variable that `judge` needs, or raise `JudgeSetupError`."""
        value = self.environ.get(variable, "").strip()
        if not value:
            raise JudgeSetupError(
                f"The judge {judge} needs {variable}. Set it, or choose another with --judge."
            )
        if not (value.isascii() and value.isprintable()):
            raise JudgeSetupError(
                f"{variable} has characters that HTTP cannot carry. Set it again."
            )
        return value


@dataclass(frozen=True)
class Reply:
    """A judge's unvalidated answers, and their cost in dollars."""

    answers: object
    """Should be `Answers`. The panel validates it, so no back end has to."""
    cost: float = 0.0


class Judge(ABC):
    """Answers decision points' questions with probabilities."""

    remote: ClassVar[bool] = True
    """Whether it calls a service. Only such a judge can hang, so only it gets a timeout."""

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    async def ask(self, point: AnyPoint, state: State) -> Reply:
        """Answer all of the point's questions, or raise."""

    def supports(self, point_name: str) -> bool:
        """Whether the judge can answer this point at all."""
        return True

    def may_act(self, point_name: str) -> bool:
        """Whether its answers at this point take effect by default.

        False where a mistake is costly and the judge has not been shown to beat having none.
        """
        return True

    async def nearest(
        self, text: str, candidates: Mapping[str, str], count: int
    ) -> list[str] | None:
        """Return the ids of the most similar candidates, or None if it has no embeddings."""
        return None

    async def close(self) -> None:  # noqa: B027 (most judges hold nothing)
        """Release connections."""
