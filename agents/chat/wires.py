"""Builds pydantic-ai's model for an endpoint, importing only the SDK that it needs."""

from collections.abc import Callable
from typing import Any, cast

import httpx2
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider_class

from agents.chat.providers import PROVIDERS, Endpoint

NO_KEY = "none"
"""Sent to a server that needs no key. Given nothing, an SDK would look for credentials itself."""


def build_model(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    if endpoint.provider == "anthropic":
        return _messages_model(endpoint, http)
    return _openai_model(endpoint, http)


def _messages_model(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(
        base_url=endpoint.url, api_key=endpoint.key or NO_KEY, http_client=http, max_retries=0
    )
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=sdk))


def _openai_model(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import (
        OpenAIChatModel,
        OpenAIResponsesModel,
        OpenAIResponsesModelSettings,
    )
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    sdk = AsyncOpenAI(
        base_url=endpoint.url, api_key=endpoint.key or NO_KEY, http_client=http, max_retries=0
    )
    if endpoint.provider == "openai":
        settings = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(
            endpoint.model, provider=OpenAIProvider(openai_client=sdk), settings=settings
        )
    if endpoint.provider not in PROVIDERS or (
        endpoint.provider == "openai-chat" and endpoint.is_custom
    ):
        generic = OpenAICompatibleProvider(endpoint.provider, openai_client=sdk)
        profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
        return OpenAIChatModel(endpoint.model, provider=generic, profile=profile)
    provider = cast(Callable[..., Provider[Any]], infer_provider_class(endpoint.provider))
    name = f"{endpoint.provider}:{endpoint.model}"
    return infer_model(name, lambda _: provider(openai_client=sdk))
