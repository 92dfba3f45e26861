"""Chat Completions for a server that pydantic-ai does not know, which may be a gateway."""

import math
from decimal import Decimal

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.usage import RequestUsage


class _StreamWithCost(OpenAIStreamedResponse):
    def _map_usage(self, response: ChatCompletionChunk) -> RequestUsage:
        usage = super()._map_usage(response)
        match getattr(response.usage, "cost", None):
            case int(cost) | float(cost) if 0 <= cost < math.inf:
                usage.cost = Decimal(str(cost))
        return usage


class GatewayModel(OpenAIChatModel):
    """Reads `usage.cost`, in which OpenRouter and LiteLLM give a call's cost in dollars."""

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _StreamWithCost
