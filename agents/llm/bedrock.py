"""Amazon Bedrock's Converse API. It needs the `bedrock` extra."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import boto3
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.httpsession import get_cert_path
from pydantic_ai.exceptions import ModelAuthenticationError
from pydantic_ai.models import Model, StreamedResponse
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.providers.bedrock import BedrockProvider

from agents.llm.endpoints import Endpoint
from judges.core.network import CONNECT_SECONDS, certificate_file, proxy_for
from store.errors import InputError
from store.masking import Masker

MAX_IDLE_CONNECTIONS = 64


class _Converse(BedrockConverseModel):
    """Reports a login that has expired as refused, so that it is not retried."""

    @asynccontextmanager
    async def request_stream(self, *given: Any, **named: Any) -> AsyncGenerator[StreamedResponse]:
        try:
            async with super().request_stream(*given, **named) as stream:
                yield stream
        except BotoCoreError as error:
            if any(word in type(error).__name__ for word in ("Token", "Credential", "Login")):
                raise ModelAuthenticationError(self.model_name, str(error)) from error
            raise


def converse_model(endpoint: Endpoint, masker: Masker) -> Model:
    """Sign in with Bedrock's API key if there is one, and else as the AWS CLI would."""
    proxy = proxy_for(endpoint.url)
    if proxy and proxy.startswith("socks"):
        raise InputError("AWS's SDK cannot use a SOCKS proxy. Set HTTPS_PROXY to an HTTP proxy.")
    config = Config(
        connect_timeout=CONNECT_SECONDS,
        read_timeout=endpoint.timeout,
        retries={"total_max_attempts": 1},
        max_pool_connections=MAX_IDLE_CONNECTIONS,
        proxies={"http": proxy, "https": proxy} if proxy else {},
        signature_version=UNSIGNED if endpoint.key else "v4",
    )
    with _signing_in():
        session = boto3.Session(region_name=endpoint.region)
        if not endpoint.key:
            _learn_credentials(session, masker)
        own_certificates = session._session.get_config_variable("ca_bundle")
        client = session.client(
            "bedrock-runtime",
            endpoint_url=endpoint.url if endpoint.is_custom else None,
            verify=certificate_file(get_cert_path(True), own_certificates),
            config=config,
        )

    def authorize(request: Any, **_: object) -> None:
        request.headers["Authorization"] = f"Bearer {endpoint.key}"

    if endpoint.key:
        client.meta.events.register("before-send", authorize)
    return _Converse(endpoint.model, provider=BedrockProvider(bedrock_client=client))


def _learn_credentials(session: Any, masker: Masker) -> None:
    """Mask what a profile holds, since AWS quotes a request that it refuses."""
    if (credentials := session.get_credentials()) is None:
        raise InputError(
            "Bedrock needs a login. Set AWS_BEARER_TOKEN_BEDROCK or AWS_PROFILE, "
            "or run `aws configure`."
        )
    frozen = credentials.get_frozen_credentials()
    masker.learn([frozen.secret_key, frozen.token or ""])


@contextmanager
def _signing_in() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise InputError(
            f"The AWS login failed: {str(error).rstrip('.')}. Check AWS_PROFILE, or log in again."
        ) from None
