"""The interface that every judge implements, and the context that it is built with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

from judges.core.errors import JudgeSetupError
from judges.core.point import AnyPoint, State

ASSUMED_PRICE = 1.0
"""Dollars for a million tokens that the budget counts for a service whose price is unknown."""


@dataclass
class Bill:
    """What the judges of one question have used, whether or not they answered in time."""

    cost: float = 0.0
    assumed_cost: float = 0.0
    """The dollars that are counted for a judge of unknown price."""
    input_tokens: int = 0
    """Only a chat model's tokens are counted."""
    output_tokens: int = 0


class Chat(Protocol):
    """Calls a chat model once, and returns the reply's text.

    It adds to `bill` however the call ends, and may raise anything. An exception whose `refused` is
    true means a refused key or bill, `limited` a rate limit of `retry_after` seconds, and
    `retryable` an outage.
    """

    async def __call__(self, model: str, system: str, prompt: str, bill: Bill) -> str: ...


@dataclass(frozen=True)
class JudgeContext:
    """What a back end's `build` function gets from the rest of hive."""

    environ: Mapping[str, str]
    chat: Chat
    warn: Callable[[str], None]
    adapted: Path | None = None
    """Where the local judge's adaptation to the user's labels is kept."""
    prices: Mapping[str, float] = field(default_factory=dict)
    """The user's prices for a million input tokens, by the judge's name in lower case."""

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


class Judge(ABC):
    """Answers decision points' questions with probabilities."""

    remote: ClassVar[bool] = True
    """Whether it calls a service. Only such a judge can hang, so only it gets a timeout."""

    timeout: ClassVar[float] = 4.0
    """The seconds to wait for a remote judge, unless a point's settings say otherwise."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.price: float | None = None
        """A service's price for a million input tokens, if known."""

    @abstractmethod
    async def ask(self, point: AnyPoint, state: State, bill: Bill) -> object:
        """Answer all of the point's questions, or raise. Either way, add the cost to `bill`.

        The result should be `Answers`. The panel validates it, so no back end has to.
        """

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

    async def load(self) -> None:  # noqa: B027 (most judges have nothing to load)
        """Do ahead of time what would delay the first question. It must not raise."""

    async def close(self) -> None:  # noqa: B027 (most judges hold nothing)
        """Release connections."""
