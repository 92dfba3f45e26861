"""Sends one streaming request to a model, and returns its reply or its failure as an event."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import anyio
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
    ThinkingPartDelta,
    ToolCallPart,
    ToolCallPartDelta,
)
from pydantic_ai.usage import RequestUsage

from agents.llm.adapters import build_model, build_settings
from agents.llm.endpoints import Endpoint
from agents.llm.failures import describe_failure, is_free
from agents.llm.history import to_history, to_parameters
from agents.llm.meter import Meter
from agents.llm.output_limit import OutputLimit
from agents.llm.prices import Prices
from agents.llm.reply import read_reply
from agents.llm.stops import check_finished
from agents.llm.windows import ServerWindow
from judges.core.network import http_client
from store.events.bee import TurnCompleted, TurnFailed, Usage
from store.masking import Masker
from store.projections.request import Request


class ModelClient:
    """The HTTP connections to one model. The constructor is slow and blocks."""

    def __init__(
        self, endpoint: Endpoint, prices: Prices, masker: Masker, window: ServerWindow
    ) -> None:
        self._endpoint = endpoint
        self._prices = prices
        self._masker = masker
        self._window = window
        self._output_limit = OutputLimit()
        self._http = http_client(endpoint.url)
        self._model = build_model(endpoint, self._http, masker)

    async def close(self) -> None:
        await self._http.aclose()

    async def complete(
        self, request: Request, preview: Callable[[str], None], meter: Meter
    ) -> TurnCompleted | TurnFailed:
        """Make one attempt at a turn. Any error is returned as a `TurnFailed`.

        If the server refuses the output limit, the request is sent again with a lower one.
        """
        begun = anyio.Event()
        price = partial(self._prices.priced, request.model, is_hosted=self._endpoint.is_hosted)
        thinks = bool(self._model.profile.get("supports_thinking"))
        meter.start(request, price, hides_thinking=thinks)
        size = meter.input_tokens
        request = replace(request, max_output=self._output_limit.fit(request.max_output, size))
        meter.start(request, price, hides_thinking=thinks)
        try:
            response = await self._stream(request, preview, meter, begun)
            await self._window.check(size)
            usage = meter.total(is_at_limit=response.finish_reason == "length")
            reply = read_reply(response, request, usage, self._masker)
            return reply.model_copy(update={"cache_seconds": self._cache_seconds(request, usage)})
        except Exception as error:
            if not begun.is_set() and self._output_limit.learn(error, request.max_output, size):
                return await self.complete(request, preview, meter)
            if not begun.is_set() and is_free(error):
                meter.waive()
            failure = describe_failure(error, self._endpoint, self._masker, begun=begun.is_set())
            return failure.model_copy(update={"usage": meter.so_far()})

    def _cache_seconds(self, request: Request, usage: Usage) -> float | None:
        if not (usage.cache_read or usage.cache_write):
            return None
        asked = self._model.resolve_cache_retention(
            build_settings(self._model, self._endpoint, request)
        )
        retention = asked or self._model.profile.get("default_cache_retention")
        return retention.total_seconds() if retention else None

    async def _stream(
        self, request: Request, preview: Callable[[str], None], meter: Meter, begun: anyio.Event
    ) -> ModelResponse:
        # Only new content resets the timeout, because a stalled server may keep sending pings.
        with anyio.fail_after(self._endpoint.timeout) as timeout_scope:
            async with model_request_stream(
                self._model,
                to_history(
                    request,
                    self._model.profile,
                    for_anthropic=self._endpoint.api in ("messages", "converse"),
                ),
                model_settings=build_settings(self._model, self._endpoint, request),
                model_request_parameters=to_parameters(
                    request, for_own_server=not self._endpoint.is_hosted
                ),
                instrument=False,
            ) as stream:
                begun.set()
                meter.reported = lambda: _reported(stream.usage)
                async for event in stream:
                    if piece := _new_content(event):
                        timeout_scope.deadline = anyio.current_time() + self._endpoint.timeout
                        meter.add(piece)
                    if text := _new_text(event):
                        preview(text)
        response = stream.get()
        # A stream can swallow the cancellation that ends it.
        if timeout_scope.cancel_called and not response.finish_reason:
            raise TimeoutError
        check_finished(response)
        return response


def _new_text(event: ModelResponseStreamEvent) -> str:
    match event:
        case PartStartEvent(part=TextPart(content=text)):
            return text
        case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
            return text
    return ""


def _new_content(event: ModelResponseStreamEvent) -> str:
    """Return what an event adds to the reply's text, thinking or tool calls."""
    match event:
        case PartStartEvent(part=ThinkingPart(content=text)):
            return text or " "  # The thinking is hidden, but the model is at work.
        case PartDeltaEvent(delta=ThinkingPartDelta(content_delta=thought)):
            return thought or " "
        case PartStartEvent(part=ToolCallPart(tool_name=name, args=arguments)):
            return f"{name}{arguments or ''}"
        case PartDeltaEvent(delta=ToolCallPartDelta() as delta):
            return f"{delta.tool_name_delta or ''}{delta.args_delta or ''}"
    return _new_text(event)


def _reported(usage: RequestUsage) -> Usage:
    return Usage(
        input=max(usage.input_tokens, 0),
        output=max(usage.output_tokens, 0),
        cache_read=max(usage.cache_read_tokens, 0),
        cache_write=max(usage.cache_write_tokens, 0),
        cost=None if usage.cost is None else float(usage.cost),
    )
