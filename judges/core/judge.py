"""What a back end must do, and what it is given to do it with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from judges.core.errors import JudgeSetupError
from judges.core.point import AnyPoint, State


class Chat(Protocol):
    """One call to a chat model, giving its text and its cost in dollars.

    It may raise anything. An exception whose `refused` is true means a refused key or bill.
    """

    async def __call__(self, model: str, system: str, prompt: str) -> tuple[str, float]: ...


@dataclass(frozen=True)
class JudgeContext:
    environ: Mapping[str, str]
    chat: Chat
    warn: Callable[[str], None]
    adapted: Path | None = None
    """Where the local judge's adaptation to the user's labels is kept."""

    def require(self, variable: str, judge: str) -> str:
        value = self.environ.get(variable, "").strip()
        if not value:
            raise JudgeSetupError(
                f"The judge {judge} needs {variable}. Set it, or choose another with --judge."
            )
        if not (value.isascii() and value.isprintable()):
            raise JudgeSetupError(f"{variable} has characters that HTTP cannot carry. Set it anew.")
        return value


@dataclass(frozen=True)
class Reply:
    answers: object
    """Meant to be `Answers`. The panel checks that, so no back end has to."""
    cost: float = 0.0


class Judge(ABC):
    remote: ClassVar[bool] = True
    """Only a remote judge can fall silent, so only it has a time limit."""

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    async def ask(self, point: AnyPoint, state: State) -> Reply:
        """Answer all of the point's questions, or raise."""

    def takes(self, point_name: str) -> bool:
        """Whether the judge is trusted with this point at all."""
        return True

    def may_act(self, point_name: str) -> bool:
        """False where a mistake is costly and the judge has not been shown to beat having none."""
        return True

    async def nearest(
        self, text: str, candidates: Mapping[str, str], count: int
    ) -> list[str] | None:
        """The nearest candidates by meaning, from a judge that has an encoder."""
        return None

    async def close(self) -> None:  # noqa: B027 (most judges hold nothing)
        """Release connections."""
