"""Sends one streaming request to a model, and returns its reply or its failure as an event."""

from collections.abc import Callable

import anyio
import httpx2
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
)

from agents.llm.adapters import build_model, build_settings
from agents.llm.failures import UnfinishedError, describe_failure
from agents.llm.history import to_history, to_parameters
from agents.llm.prices import Prices
from agents.llm.providers import Endpoint
from agents.llm.reply import read_reply
from store.events.bee import TurnCompleted, TurnFailed
from store.masking import Masker
from store.projections.request import Request

CONNECT_SECONDS = 10.0


class ModelClient:
    """The HTTP connections to one model. The constructor is slow and blocks."""

    def __init__(self, endpoint: Endpoint, prices: Prices, masker: Masker) -> None:
        self._endpoint = endpoint
        self._prices = prices
        self._masker = masker
        self._http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None),
        )
        self._model = build_model(endpoint, self._http)

    async def close(self) -> None:
        await self._http.aclose()

    async def complete(
        self, request: Request, preview: Callable[[str], None]
    ) -> TurnCompleted | TurnFailed:
        """Make one attempt at a turn. Any error is returned as a `TurnFailed`."""
        begun = anyio.Event()
        try:
            response = await self._stream(request, preview, begun)
            return read_reply(response, request, self._prices, self._masker)
        except Exception as error:
            return describe_failure(error, self._endpoint, self._masker, begun=begun.is_set())

    async def _stream(
        self, request: Request, preview: Callable[[str], None], begun: anyio.Event
    ) -> ModelResponse:
        # Only stream events reset the timeout, because a stalled server may keep sending pings.
        with anyio.fail_after(self._endpoint.timeout) as timeout_scope:
            async with model_request_stream(
                self._model,
                to_history(request, for_anthropic=self._endpoint.provider == "anthropic"),
                model_settings=build_settings(self._model, self._endpoint, request),
                model_request_parameters=to_parameters(request),
                instrument=False,
            ) as stream:
                begun.set()
                async for event in stream:
                    timeout_scope.deadline = anyio.current_time() + self._endpoint.timeout
                    if text := _new_text(event):
                        preview(text)
        response = stream.get()
        if not _is_complete(response):
            # A stream can swallow the cancellation that ends it.
            raise TimeoutError if timeout_scope.cancel_called else UnfinishedError
        return response


def _is_complete(response: ModelResponse) -> bool:
    # A server may give a finish reason of its own, which pydantic-ai does not recognise.
    reason = response.finish_reason or (response.provider_details or {}).get("finish_reason")
    return reason not in (None, "error")


def _new_text(event: ModelResponseStreamEvent) -> str:
    match event:
        case PartStartEvent(part=TextPart(content=text)):
            return text
        case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
            return text
    return ""
