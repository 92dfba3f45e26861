"""Resolves `PROVIDER:NAME` to a URL and an API key, without using the network or an SDK."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from agents.llm.settings import ProviderSettings
from store.errors import InputError


@dataclass(frozen=True, slots=True)
class KnownProvider:
    """A known provider's default URL, and the environment variables for its key and URL."""

    url: str | None = None
    key_variable: str | None = None
    url_variable: str | None = None


_OPENAI = KnownProvider("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL")

# The keys are pydantic-ai's names for the providers, by which it handles their quirks.
PROVIDERS = {
    "anthropic": KnownProvider(
        "https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    ),
    "openai": _OPENAI,
    "openai-chat": _OPENAI,
    "cerebras": KnownProvider("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    "deepseek": KnownProvider("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "fireworks": KnownProvider("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "moonshotai": KnownProvider("https://api.moonshot.ai/v1", "MOONSHOTAI_API_KEY"),
    "openrouter": KnownProvider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "together": KnownProvider("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "zai": KnownProvider("https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
    "ollama": KnownProvider(None, "OLLAMA_API_KEY", "OLLAMA_BASE_URL"),
    "vllm": KnownProvider(None, "VLLM_API_KEY", "VLLM_BASE_URL"),
}


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where one model is served."""

    provider: str
    model: str
    url: str = field(repr=False)
    key: str | None = field(repr=False)
    key_variable: str | None
    timeout: float

    @property
    def is_custom(self) -> bool:
        """Whether the URL differs from the provider's default."""
        return self.url != PROVIDERS.get(self.provider, KnownProvider()).url

    @property
    def reports_cost(self) -> bool:
        """Whether each reply is known to say what it cost."""
        return self.provider == "openrouter"

    @property
    def is_hosted(self) -> bool:
        """Whether calls are taken to cost money. Every paid service is reached over HTTPS."""
        return self.reports_cost or urlsplit(self.url).scheme == "https"

    @property
    def host(self) -> str:
        """The host and port, without any credentials in the URL, so it is safe to show."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


def split_name(name: str) -> tuple[str, str]:
    """Split `PROVIDER:NAME`, or raise `InputError`."""
    provider, _, model = name.partition(":")
    if not provider.strip() or not model.strip():
        raise InputError(
            f"The model {name!r} is not of the form PROVIDER:NAME. "
            "Write, say, anthropic:NAME, openai:NAME, or openai-chat:NAME for a local server."
        )
    return provider.strip().lower(), model.strip()


def find_endpoint(
    name: str, environ: Mapping[str, str], configured: Mapping[str, ProviderSettings]
) -> Endpoint:
    """Return a model's endpoint, or raise an `InputError` that says what to set.

    The settings take precedence over the provider's environment variables.
    """
    provider, model = split_name(name)
    configured = {each.lower(): settings for each, settings in configured.items()}
    if provider not in PROVIDERS and provider not in configured:
        raise _unknown(provider, sorted({*PROVIDERS, *configured}))
    known = PROVIDERS.get(provider, KnownProvider())
    settings = configured.get(provider, ProviderSettings())
    url = _find_url(provider, known, settings, environ)
    variable = settings.api_key_env or known.key_variable
    if variable and not variable.isidentifier():
        raise InputError(
            f"providers.{provider}.api_key_env must be the name of a variable. "
            "Put the key in that variable, not in the settings."
        )
    key = _find_key(variable, environ) if variable else None
    # A server of the user's own may need no key, unless their settings say that it has one.
    if key is None and (url == known.url or settings.api_key_env):
        raise InputError(f"The model {name!r} needs a key. Set {variable}.")
    return Endpoint(provider, model, url, key, variable, settings.timeout)


def _unknown(provider: str, known: list[str]) -> InputError:
    if nearest := difflib.get_close_matches(provider, known, n=1):
        return InputError(f"There is no provider {provider!r}. Did you mean {nearest[0]!r}?")
    return InputError(
        f"There is no provider {provider!r}. Use one of {', '.join(known)}, "
        "or give it a base_url under [providers] in your settings."
    )


def _find_url(
    provider: str, known: KnownProvider, settings: ProviderSettings, environ: Mapping[str, str]
) -> str:
    setting = f"providers.{provider}.base_url"
    variable = known.url_variable
    if variable and environ.get(variable, "").strip() and not settings.base_url:
        source, url = variable, environ[variable]
    elif found := settings.base_url or known.url:
        source, url = setting, found
    else:
        raise InputError(f"The provider {provider!r} has no address. Set {variable or setting}.")
    url = url.strip().rstrip("/")
    if not _is_web_address(url):
        raise InputError(f"{source} is not a web address. Write it as http://HOST:PORT/PATH.")
    return url


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _find_key(variable: str, environ: Mapping[str, str]) -> str | None:
    key = environ.get(variable, "").strip()
    if not re.fullmatch(r"[ -~]*", key):
        raise InputError(f"{variable} holds a character that no key has. Copy the key again.")
    return key or None
