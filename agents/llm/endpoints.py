"""Resolves `PROVIDER:NAME` to a URL and an API key, without using the network or an SDK."""

import configparser
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

from agents.llm.providers import (
    ANTHROPIC_TOKEN,
    PROVIDERS,
    Api,
    KnownProvider,
    first_set,
    key_variable_of,
    split_name,
    unknown_provider,
)
from agents.llm.settings import ProviderSettings
from store.errors import InputError

_SDKS = {"google": "google-genai", "bedrock": "boto3"}


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where one model is served."""

    provider: str
    model: str
    url: str = field(repr=False)
    key: str | None = field(repr=False)
    key_variable: str | None
    timeout: float
    api: Api = "chat"
    is_custom: bool = False
    """The URL differs from the provider's default."""
    token: str | None = field(default=None, repr=False)
    """A gateway's bearer token for Anthropic's API, which takes the key in another header."""
    region: str | None = None
    project: str | None = None
    """The project at Google Cloud, if the environment names it."""
    api_version: str | None = None
    """The version of Azure's dated API, if the user has chosen that."""

    @property
    def credentials(self) -> str:
        """What the user should check if the provider refuses them."""
        login = PROVIDERS.get(self.provider, KnownProvider()).login
        if login and self.key is None and self.api != "chat":
            return login
        return self.key_variable or f"providers.{self.provider}.api_key_env"

    @property
    def may_lack_version(self) -> bool:
        """Whether the address is a bare host, where OpenAI's APIs want a path as well."""
        is_openai = self.api in ("chat", "responses") and not self.api_version
        return is_openai and self.is_custom and not urlsplit(self.url).path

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


def find_endpoint(
    name: str, environ: Mapping[str, str], configured: Mapping[str, ProviderSettings]
) -> Endpoint:
    """Return a model's endpoint, or raise an `InputError` that says what to set.

    The settings take precedence over the provider's environment variables.
    """
    provider, model = split_name(name)
    configured = {each.lower(): settings for each, settings in configured.items()}
    if provider not in PROVIDERS and provider not in configured:
        raise unknown_provider(provider, sorted({*PROVIDERS, *configured}))
    known = PROVIDERS.get(provider, KnownProvider())
    settings = configured.get(provider, ProviderSettings())
    url = _find_url(provider, known, settings, environ)
    if known.extra and url.endswith(("/v1", "/openai")):
        known = KnownProvider()  # A gateway's address for Chat Completions, not the cloud's own.
    variable = settings.api_key_env or key_variable_of(known, environ)
    if variable and not variable.isidentifier():
        raise InputError(
            f"providers.{provider}.api_key_env must be the name of a variable. "
            "Put the key in that variable, not in the settings."
        )
    key = _find_key(variable, environ) if variable else None
    # A server of the user's own may need no key, unless their settings say that it has one.
    if key is None and ((url == known.url and not known.login) or settings.api_key_env):
        raise InputError(f"The model {name!r} needs a key. Set {variable}.")
    if known.extra:
        _require_extra(known.extra, name)
    endpoint = Endpoint(
        provider, model, url, key, variable, settings.timeout, known.api, url != known.url
    )
    match provider:
        case "anthropic" if not settings.api_key_env and (
            endpoint.is_custom or variable == ANTHROPIC_TOKEN
        ):
            return replace(endpoint, token=_find_key(ANTHROPIC_TOKEN, environ))
        case "azure" | "azure-responses":
            return _at_azure(endpoint, environ)
        case "bedrock" if known.extra:
            return _at_aws(endpoint, environ)
        case "google-cloud" if known.extra:
            return _at_google_cloud(endpoint, environ)
    return endpoint


def _require_extra(extra: str, name: str) -> None:
    try:
        metadata.distribution(_SDKS[extra])
    except metadata.PackageNotFoundError:
        raise InputError(
            f"The model {name!r} needs hive's `{extra}` extra. "
            f"In hive's clone, run: pipx install --force '.[{extra}]'"
        ) from None


def _at_azure(endpoint: Endpoint, environ: Mapping[str, str]) -> Endpoint:
    """Take the resource's address, or any address under it that Azure's portal shows."""
    parts = urlsplit(endpoint.url)
    if endpoint.key is None and (parts.hostname or "").endswith(".azure.com"):
        raise InputError(f"Azure needs a key. Set {endpoint.key_variable}.")
    if parts.path.endswith("/v1"):
        return endpoint
    root = f"{parts.scheme}://{parts.netloc}{re.sub(r'/openai(/.*)?$', '', parts.path)}"
    version = first_set(environ, "OPENAI_API_VERSION", "AZURE_OPENAI_API_VERSION")
    if version and version[0].isdigit():
        return replace(endpoint, url=root, api_version=version)
    return replace(endpoint, url=f"{root}/openai/v1")


def _at_aws(endpoint: Endpoint, environ: Mapping[str, str]) -> Endpoint:
    region = first_set(environ, "AWS_REGION", "AWS_DEFAULT_REGION") or _profiles_region(environ)
    if not region:
        raise InputError("Bedrock needs a region. Set AWS_REGION, to us-east-1 for example.")
    _check_region(region, "AWS_REGION")
    url = endpoint.url if endpoint.is_custom else f"https://bedrock-runtime.{region}.amazonaws.com"
    return replace(endpoint, url=url, region=region)


def _profiles_region(environ: Mapping[str, str]) -> str | None:
    profile = first_set(environ, "AWS_PROFILE", "AWS_DEFAULT_PROFILE") or "default"
    file = Path(first_set(environ, "AWS_CONFIG_FILE") or "~/.aws/config").expanduser()
    config = configparser.RawConfigParser(strict=False)
    try:
        config.read(file, encoding="utf-8-sig")
    except (configparser.Error, UnicodeError):
        raise InputError(f"{file} cannot be read. Correct it, or set AWS_REGION.") from None
    sections = (f"profile {profile}", profile)
    return next(filter(None, (config.get(each, "region", fallback="") for each in sections)), None)


def _at_google_cloud(endpoint: Endpoint, environ: Mapping[str, str]) -> Endpoint:
    """Vertex AI serves Claude over Anthropic's own API. Claude Code's variables count too."""
    region = first_set(environ, "GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION") or "global"
    _check_region(region, "GOOGLE_CLOUD_LOCATION")
    host = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}.get(
        region, f"{region}-aiplatform"
    )
    if endpoint.model.startswith("claude"):
        endpoint = replace(endpoint, api="messages", key=None)
    return replace(
        endpoint,
        url=endpoint.url
        if endpoint.is_custom or endpoint.key
        else f"https://{host}.googleapis.com",
        region=region,
        project=first_set(environ, "GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"),
    )


def _check_region(region: str, variable: str) -> None:
    if not re.fullmatch(r"[a-z0-9-]+", region):
        raise InputError(f"{region!r} is not a region's name. Correct {variable}.")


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
