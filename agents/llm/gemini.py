"""Google's Gemini API, and Vertex AI with Gemini or Claude. They need the `google` extra."""

from typing import Any

import certifi
import google.auth
import httpx2
from google.auth.credentials import Credentials
from google.auth.exceptions import GoogleAuthError, TransportError
from google.auth.transport.requests import Request
from google.genai import Client
from google.genai.types import HttpOptions
from pydantic_ai.exceptions import ModelAuthenticationError, ModelConnectionError
from pydantic_ai.models import Model
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from agents.llm.endpoints import Endpoint
from judges.core.network import certificate_file, proxy_for
from store.errors import InputError
from store.masking import Masker

SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def gemini_model(endpoint: Endpoint, http: httpx2.AsyncClient, masker: Masker) -> Model:
    # The SDK insists on a blocking client too, and its own would object to some proxies.
    unused = httpx2.Client(transport=httpx2.BaseTransport())
    options = HttpOptions(base_url=endpoint.url, httpx_client=unused, httpx_async_client=http)
    if endpoint.provider == "google":
        options.api_version = "v1beta"
        client = Client(vertexai=False, api_key=endpoint.key or "none", http_options=options)
        return GoogleModel(endpoint.model, provider=GoogleProvider(client=client))
    if endpoint.key:
        client = Client(vertexai=True, api_key=endpoint.key, http_options=options)
    else:
        login = _Login(endpoint, masker)
        client = Client(
            vertexai=True,
            credentials=login,
            project=login.project,
            location=endpoint.region,
            http_options=options,
        )
    return GoogleModel(endpoint.model, provider=GoogleCloudProvider(client=client))


def claude_model(endpoint: Endpoint, http: httpx2.AsyncClient, masker: Masker) -> Model:
    from anthropic import AsyncAnthropicVertex
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    login = _Login(endpoint, masker)
    sdk = AsyncAnthropicVertex(
        base_url=f"{endpoint.url}/v1",
        region=endpoint.region or "global",
        project_id=login.project,
        credentials=login,
        http_client=http,
        max_retries=0,
    )
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=sdk))


class _TokenRequest(Request):
    """Fetches tokens with the proxy and the certificates that hive uses for models."""

    def __call__(self, url: str, *given: Any, **named: Any) -> Any:
        self.session.trust_env = False
        self.session.verify = certificate_file(certifi.where())
        self.session.proxies = {"all": proxy} if (proxy := proxy_for(url)) else {}
        return super().__call__(url, *given, **named)  # type: ignore[no-untyped-call]


class _Login(Credentials):
    """The application default credentials, with their tokens masked and their errors classified."""

    def __init__(self, endpoint: Endpoint, masker: Masker) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._model = endpoint.model
        self._masker = masker
        try:
            self._found, project = google.auth.default(SCOPES)
        except GoogleAuthError as error:
            raise InputError(
                "Vertex AI needs a login. Run `gcloud auth application-default login`, or set "
                f"GOOGLE_APPLICATION_CREDENTIALS. Google says: {error.args[0]}"
            ) from None
        self._quota_project_id = self._found.quota_project_id
        if not (project := endpoint.project or project or self._quota_project_id):
            raise InputError("Vertex AI needs a project. Set GOOGLE_CLOUD_PROJECT.")
        self.project: str = project

    def refresh(self, request: object) -> None:
        try:
            self._found.refresh(_TokenRequest())  # type: ignore[no-untyped-call]
        except GoogleAuthError as error:
            is_passing = error.retryable or isinstance(error, TransportError)
            kind = ModelConnectionError if is_passing else ModelAuthenticationError
            raise kind(self._model, str(error.args[0])) from None
        self.token, self.expiry = self._found.token, self._found.expiry
        self._masker.learn([self.token or ""])
