"""Configures pydantic-ai for each provider API, importing only the SDK that is needed.

The SDKs' own retries are off, so each attempt is one request and one event. The exception is that
pydantic-ai repeats a request once if Claude refuses its thinking as belonging to another
conversation.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

import httpx2
from pydantic_ai.models import Model, infer_model
from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP
from pydantic_ai.profiles.openai import OpenAIModelProfile, openai_model_profile
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.settings import ModelSettings

from agents.llm.endpoints import Endpoint
from agents.llm.providers import PROVIDERS
from store.masking import Masker
from store.projections.request import Request

if TYPE_CHECKING:
    from openai import AsyncOpenAI

MIN_THINKING_BUDGET = 1024
NO_KEY = "none"
"""The key for a server that needs none. Without one, an SDK would look for credentials itself."""


def build_model(endpoint: Endpoint, http: httpx2.AsyncClient, masker: Masker) -> Model:
    """Return a model for the endpoint's API. `masker` learns the credentials that an SDK finds."""
    match endpoint.api:
        case "messages" if endpoint.provider == "google-cloud":
            from agents.llm.gemini import claude_model

            return claude_model(endpoint, http, masker)
        case "messages":
            return _messages_model(endpoint, http)
        case "responses":
            return _responses_model(endpoint, http)
        case "chat":
            return _chat_model(endpoint, http)
        case "gemini":
            from agents.llm.gemini import gemini_model

            return gemini_model(endpoint, http, masker)
        case "converse":
            from agents.llm.bedrock import converse_model

            return converse_model(endpoint, masker)


def build_settings(model: Model, endpoint: Endpoint, request: Request) -> ModelSettings:
    """Return a request's output limit, caching, thinking and headers.

    `X-Hive-Actor` names the sender, such as `bee-2`, or `bee-2/goal` for a side call.
    """
    settings = ModelSettings(
        max_tokens=request.max_output, cache=True, extra_headers={"X-Hive-Actor": request.actor}
    )
    return cast(ModelSettings, {**settings, **_thinking(model, endpoint, request)})


def _thinking(model: Model, endpoint: Endpoint, request: Request) -> dict[str, object]:
    # Over Chat Completions, newer GPT models take either tools or reasoning.
    tools_exclude_thinking = model.profile.get("openai_chat_function_tools_require_reasoning_off")
    if tools_exclude_thinking and request.tools and endpoint.provider != "openai":
        return {"thinking": False}
    if request.thinking is None:
        return {}
    if request.thinking == "off":
        return {"thinking": False}
    profile: Mapping[str, object] = model.profile
    is_claude = endpoint.api == "messages" or profile.get("bedrock_thinking_variant") == "anthropic"
    if not is_claude or profile.get("anthropic_supports_adaptive_thinking"):
        return {"thinking": request.thinking}
    # Older Claude models think within a budget, which comes out of `max_tokens`. They get at most
    # half of it, and so no thinking if it is below 2,048.
    budget = min(ANTHROPIC_THINKING_BUDGET_MAP[request.thinking], request.max_output // 2)
    if budget < MIN_THINKING_BUDGET:
        return {}
    thinking = {"type": "enabled", "budget_tokens": budget}
    if endpoint.api == "converse":
        return {"bedrock_additional_model_requests_fields": {"thinking": thinking}}
    return {"anthropic_thinking": thinking}


def _messages_model(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    key, token = endpoint.key or NO_KEY, endpoint.token
    # The SDK takes only one of the two, but a gateway may want either.
    both = {"X-Api-Key": key, "Authorization": f"Bearer {token}"} if token and key != token else {}
    sdk = AsyncAnthropic(
        base_url=endpoint.url,
        api_key=None if key == token else key,
        auth_token=token if key == token else None,
        default_headers=both,
        http_client=http,
        max_retries=0,
    )
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=sdk))


def _openai_sdk(endpoint: Endpoint, http: httpx2.AsyncClient) -> "AsyncOpenAI":
    from openai import AsyncAzureOpenAI, AsyncOpenAI, omit

    key = endpoint.key or NO_KEY
    if endpoint.api_version:
        sdk: AsyncOpenAI = AsyncAzureOpenAI(
            azure_endpoint=endpoint.url,
            api_version=endpoint.api_version,
            api_key=key,
            http_client=http,
            max_retries=0,
        )
    else:
        sdk = AsyncOpenAI(base_url=endpoint.url, api_key=key, http_client=http, max_retries=0)
    if endpoint.provider in ("openai", "openai-chat"):
        return sdk
    # The SDK turns OPENAI_* variables into headers, which no other provider should see.
    headers: dict[str, Any] = {
        name: omit
        for name in sdk.default_headers
        if name not in ("Accept", "Content-Type", "User-Agent")
    }
    headers["Authorization"] = f"Bearer {key}"
    if endpoint.provider in ("azure", "azure-responses"):
        # Azure has a header of its own for keys. The dated API reads only tokens from the other.
        is_token = endpoint.key_variable == "AZURE_OPENAI_AD_TOKEN"
        headers["api-key"] = omit if is_token else key
        if endpoint.api_version and not is_token:
            headers["Authorization"] = omit
    return sdk.with_options(default_headers=headers)


def _responses_model(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings

    provider_class: Callable[..., Provider[Any]] = infer_provider_class(endpoint.provider)
    return OpenAIResponsesModel(
        endpoint.model,
        provider=provider_class(openai_client=_openai_sdk(endpoint, http)),
        settings=OpenAIResponsesModelSettings(openai_store=False),
    )


def _chat_model(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    from agents.llm.gateway import GatewayModel, with_regular_chunks

    sdk = _openai_sdk(endpoint, http)
    profile = OpenAIModelProfile(
        # Without this, a stream that was cut off would count as a complete reply.
        openai_chat_streaming_requires_finish_reason=True,
        # Some servers give the count so far in every chunk, or the final one twice.
        openai_chat_streaming_repeats_usage_totals=True,
    )
    if _is_unknown_server(endpoint):
        # Every server knows `max_tokens`, but some ignore `max_completion_tokens`.
        profile["openai_chat_supports_max_completion_tokens"] = False
        generic = OpenAICompatibleProvider(endpoint.provider, openai_client=sdk)
        return with_regular_chunks(GatewayModel)(endpoint.model, provider=generic, profile=profile)
    provider_class: Callable[..., Provider[Any]] = infer_provider_class(endpoint.provider)
    provider = provider_class(openai_client=sdk)
    # `infer_model` picks the provider's class but takes no profile, so the model is built again.
    inferred = infer_model(f"{endpoint.provider}:{endpoint.model}", lambda _: provider)
    assert isinstance(inferred, OpenAIChatModel)
    return with_regular_chunks(type(inferred))(endpoint.model, provider=provider, profile=profile)


def _is_unknown_server(endpoint: Endpoint) -> bool:
    """Whether pydantic-ai has no provider-specific rules that fit this endpoint."""
    if endpoint.provider != "openai-chat":
        return endpoint.provider not in PROVIDERS or bool(PROVIDERS[endpoint.provider].extra)
    # Behind a gateway, OpenAI's reasoning models still need OpenAI's own rules.
    is_reasoning_model = openai_model_profile(endpoint.model).get("openai_supports_reasoning")
    return endpoint.is_custom and not is_reasoning_model
