"""Protects the server from other users of this machine, and from other pages in the browser."""

import hmac
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
STATIC = "/static"
PROOF = "/proof"

NO_TOKEN = (
    "The token is missing or out of date. Open the address that `hive ui` printed, followed by "
    "this link's part from # on."
)

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)

HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """ASGI middleware that checks the host, origin and token, and adds security headers.

    The token is a query parameter of each request. A cookie would also be sent to every other port
    of the host.
    """

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._port = port
        self._token = token.encode()
        # A browser leaves the default port out.
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._own_reply(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _own_reply(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return PlainTextResponse("Open the address that `hive ui` printed.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Only the inspector's own page may ask this.", 403)
        if request.scope["path"] == PROOF:
            return PlainTextResponse(self._proof(request.query_params.get("challenge", "")))
        # Static files need no token: module imports cannot send one, and they are only code.
        if request.scope["path"].startswith(f"{STATIC}/"):
            return None
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token):
            return PlainTextResponse(NO_TOKEN, 401)
        return None

    def _proof(self, challenge: str) -> str:
        """Show that this server knows the token, without giving it away.

        A page that lost its server asks for this before it sends the token again, as another
        program may have taken the port.
        """
        return hmac.new(self._token, f"{self._port}:{challenge}".encode(), "sha256").hexdigest()
