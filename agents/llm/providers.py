"""The providers that hive knows by name, and the variables that hold their keys and URLs."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from store.errors import InputError

Api = Literal["messages", "responses", "chat", "gemini", "converse"]


@dataclass(frozen=True, slots=True)
class KnownProvider:
    """A known provider's default URL, and the environment variables for its key and URL."""

    url: str | None = None
    key_variable: str | None = None
    url_variable: str | None = None
    api: Api = "chat"
    second_key_variable: str | None = None
    example: str | None = None
    """The model to suggest to a user who has a key and has named none."""
    extra: str | None = None
    """The extra of hive that installs its SDK."""
    login: str | None = None
    """The cloud's own credentials, which its SDK finds when there is no key."""


ANTHROPIC_TOKEN = "ANTHROPIC_AUTH_TOKEN"
_OPENAI = KnownProvider("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL")
_AZURE = KnownProvider(
    None, "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "chat", "AZURE_OPENAI_AD_TOKEN"
)

# The keys are pydantic-ai's names for the providers, by which it handles their quirks.
PROVIDERS = {
    "anthropic": KnownProvider(
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        "messages",
        ANTHROPIC_TOKEN,
        example="claude-sonnet-5-5",
    ),
    "openai": replace(_OPENAI, api="responses", example="gpt-5.6"),
    "openai-chat": _OPENAI,
    "google": KnownProvider(
        "https://generativelanguage.googleapis.com",
        "GEMINI_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "gemini",
        "GOOGLE_API_KEY",
        example="gemini-3.8-flash",
        extra="google",
    ),
    "azure": _AZURE,
    "azure-responses": replace(_AZURE, api="responses", example="DEPLOYMENT"),
    "cerebras": KnownProvider(
        "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", example="gpt-oss-120b"
    ),
    "deepseek": KnownProvider(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", example="deepseek-v4-pro"
    ),
    "fireworks": KnownProvider(
        "https://api.fireworks.ai/inference/v1",
        "FIREWORKS_API_KEY",
        example="accounts/fireworks/models/gpt-oss-120b",
    ),
    "moonshotai": KnownProvider(
        "https://api.moonshot.ai/v1", "MOONSHOTAI_API_KEY", example="kimi-k3"
    ),
    "openrouter": KnownProvider(
        "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", example="anthropic/claude-sonnet-5.5"
    ),
    "together": KnownProvider(
        "https://api.together.xyz/v1", "TOGETHER_API_KEY", example="openai/gpt-oss-120b"
    ),
    "zai": KnownProvider("https://api.z.ai/api/paas/v4", "ZAI_API_KEY", example="glm-5.3"),
    "google-cloud": KnownProvider(
        "https://aiplatform.googleapis.com",
        "GOOGLE_CLOUD_API_KEY",
        "GOOGLE_VERTEX_BASE_URL",
        "gemini",
        example="gemini-3.8-flash",
        extra="google",
        login="your Google Cloud login and its rights to Vertex AI",
    ),
    "bedrock": KnownProvider(
        "https://bedrock-runtime.amazonaws.com",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        "converse",
        example="global.anthropic.claude-sonnet-5-5",
        extra="bedrock",
        login="your AWS login and its rights to Bedrock",
    ),
    "ollama": KnownProvider(None, "OLLAMA_API_KEY", "OLLAMA_BASE_URL"),
    "vllm": KnownProvider(None, "VLLM_API_KEY", "VLLM_BASE_URL"),
}
_OTHER_NAMES = {
    "gemini": "google", "google-gla": "google", "vertex": "google-cloud", "aws": "bedrock",
    "vertexai": "google-cloud", "google-vertex": "google-cloud", "vertex_ai": "google-cloud",
    "claude": "anthropic",
}  # fmt: skip
_LOGIN_VARIABLES = {
    "google-cloud": ("GOOGLE_CLOUD_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS"),
    "bedrock": ("AWS_ACCESS_KEY_ID", "AWS_PROFILE"),
}


def split_name(name: str) -> tuple[str, str]:
    """Split `PROVIDER:NAME`, or raise `InputError`."""
    provider, _, model = name.partition(":")
    if not provider.strip() or not model.strip():
        raise InputError(
            f"The model {name!r} is not of the form PROVIDER:NAME. "
            "Write, say, anthropic:NAME, openai:NAME, or openai-chat:NAME for a local server."
        )
    return provider.strip().lower(), model.strip()


def suggested_model(environ: Mapping[str, str]) -> tuple[str, str] | None:
    """Return a variable that is set for some provider, and a model that it gives access to."""
    if first_set(environ, "OPENAI_BASE_URL") and not first_set(
        environ, "ANTHROPIC_API_KEY", ANTHROPIC_TOKEN
    ):
        # Not every such server has the Responses API, and one of the user's own may take any name.
        served = "gpt-5.6" if first_set(environ, "OPENAI_API_KEY") else "local"
        return "OPENAI_BASE_URL", f"openai-chat:{served}"
    keys = ((name, key_variable_of(known, environ)) for name, known in PROVIDERS.items())
    logins = ((name, each) for name, variables in _LOGIN_VARIABLES.items() for each in variables)
    for provider, variable in (*keys, *logins):
        if variable and first_set(environ, variable) and (model := PROVIDERS[provider].example):
            return variable, f"{provider}:{model}"
    return None


def first_set(environ: Mapping[str, str], *variables: str) -> str | None:
    """Return the value of the first variable that is not blank."""
    return next(filter(None, (environ.get(each, "").strip() for each in variables)), None)


def key_variable_of(known: KnownProvider, environ: Mapping[str, str]) -> str | None:
    choices = filter(None, (known.key_variable, known.second_key_variable))
    return next((each for each in choices if first_set(environ, each)), known.key_variable)


def unknown_provider(provider: str, known: list[str]) -> InputError:
    meant = _OTHER_NAMES.get(provider)
    if nearest := [meant] if meant else difflib.get_close_matches(provider, known, n=1):
        return InputError(f"There is no provider {provider!r}. Did you mean {nearest[0]!r}?")
    return InputError(
        f"There is no provider {provider!r}. Use one of {', '.join(known)}, "
        "or give it a base_url under [providers] in your settings."
    )
