"""Signs in to MCP servers with the SDK's OAuth flow. Only `sign_in` ever opens a browser."""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress

import httpx2
from mcp.client import oauth
from pydantic import ValidationError

from agents.features.capabilities.servers.logins import Login, logins_folder
from agents.features.capabilities.servers.server import McpServer
from judges.core.network import http_client
from store.errors import HiveError, InputError
from store.masking import Masker


def auth_for(server: McpServer, masker: Masker, issuer: str = "") -> oauth.UserAuth:
    """Return what sends a server its stored token, and refreshes that.

    A request that needs a person raises `AuthorizationRequiredError`.
    """
    given, url = server.settings, server.url
    issuer, client = issuer or Login.at(url).issuer, None
    masker.learn([given.oauth_client_secret])
    if given.oauth_client_id and issuer:
        secret = given.oauth_client_secret or None
        client = oauth.RegisteredClient(
            issuer=issuer, client_id=given.oauth_client_id, client_secret=secret
        )
    # A client that the user has registered has the address that Claude Code documents.
    is_fixed = bool(given.oauth_client_id or given.oauth_port)
    settings = oauth.ServerSettings(
        client=client,
        scopes=given.oauth_scopes or None,
        redirect_uri=f"http://localhost:{given.oauth_port}/callback" if is_fixed else None,
        allow_fixed_redirect_uri=is_fixed,
    )
    app = oauth.OAuthApp(
        "hive",
        store=_MaskedStore(masker),
        server_settings={url: settings},
        http_client_factory=lambda: httpx2.AsyncClient(transport=_ByAddress(), trust_env=False),
    )
    return app.auth(url, user_id="user")


def ask_for_sign_in(server: McpServer, error: oauth.AuthorizationRequiredError) -> str:
    """Save a server's demand for `hive login` and `hive doctor`, and return the remedy."""
    login = Login.at(server.url)
    login.challenge = error.challenge.params if error.challenge else login.challenge or {}
    login.save(server.url)
    wanted = "more rights" if error.reason == "insufficient_scope" else "a sign-in"
    key = "" if login.issuer else ", or give it a key in `headers`"
    return f"It needs {wanted}. The user can run `hive login {server.name}`{key}."


async def sign_in(server: McpServer, masker: Masker) -> str:
    """Let the user sign in with a browser, and store the tokens. Return where that was."""
    login, url = Login.at(server.url), server.url
    challenge = oauth.Challenge(server_url=url, params=login.challenge) if login.challenge else None
    with _explained(server, masker):
        # A client's secret goes only to the first issuer, whichever one the server names later.
        issuer = login.issuer
        if server.settings.oauth_client_id and not issuer:
            issuer = (await auth_for(server, masker).discover()).authorization_server.issuer
        auth = auth_for(server, masker, issuer)
        await oauth.authorize_in_browser(auth, challenge)
        if tokens := await auth.get_tokens():
            issuer = tokens.authorization_server.issuer
    Login(issuer=issuer).save(url)
    return issuer


async def sign_out(server: McpServer, masker: Masker) -> bool:
    """Delete a server's tokens. Return whether their issuer has also revoked them."""
    with _explained(server, masker):
        is_revoked = await auth_for(server, masker).delete_tokens()
    login = Login.at(server.url)
    Login(challenge={} if login.issuer else login.challenge).save(server.url)
    return is_revoked


@contextmanager
def _explained(server: McpServer, masker: Masker) -> Iterator[None]:
    try:
        yield
    except oauth.PreRegistrationRequiredError as error:
        raise InputError(
            f"{error.issuer} does not let hive register itself. Register a client there, for "
            f"http://localhost:PORT/callback. Then set oauth_client_id and oauth_port under "
            f"[mcp.{server.name}]."
        ) from None
    except (oauth.OAuthError, ValueError) as error:
        cause = error.__cause__ or getattr(error, "description", None)
        reason = f"{error}: {cause}" if cause else str(error)
        raise HiveError(masker.mask(f"{server.name}: {reason.rstrip('.')}.")) from None


class _MaskedStore(oauth.FileOAuthStore):
    """The SDK's private file of tokens. Each token that passes through is masked from then on."""

    def __init__(self, masker: Masker) -> None:
        super().__init__(logins_folder(), encryption_key=None)
        self._masker = masker

    async def get(self, key: oauth.StoreKey) -> str | None:
        # Reading would create the file, which someone who never signs in has no use for.
        return self._learn(await super().get(key)) if logins_folder().exists() else None

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        return await super().compare_and_set(key, expected, self._learn(value), ttl)

    def _learn(self, value: str | None) -> str | None:
        with suppress(ValidationError):
            if tokens := oauth.StoredTokens.model_validate_json(value or "").tokens:
                secret = tokens.client.client_secret if tokens.client else None
                self._masker.learn(
                    filter(None, [tokens.access_token, tokens.refresh_token, secret])
                )
        return value


class _ByAddress(httpx2.AsyncBaseTransport):
    """Chooses the proxy for each request, as an issuer is often on another host than its server."""

    def __init__(self) -> None:
        self._clients = AsyncExitStack()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        client = await self._clients.enter_async_context(http_client(str(request.url)))
        return await client.send(request, stream=True)

    async def aclose(self) -> None:
        await self._clients.aclose()
