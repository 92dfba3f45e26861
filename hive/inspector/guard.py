"""Protects the server from other users of this machine, and from other pages in the browser."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
STATIC = "/static"

NO_TOKEN = "Open the address that `hive ui` printed in another tab. This one will then go on."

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
        path, host = request.scope["path"], request.headers.get("host", "").lower()
        if request.scope["server"][1] != self._port:
            # An earlier port. The browser keeps the link's part from # on, which names the view.
            page = f"http://{HOST}:{self._port}/"
            return RedirectResponse(page) if path == "/" else Response(status_code=410)
        if host not in self._hosts:
            return PlainTextResponse("Open the address that `hive ui` printed.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Only the inspector's own page may ask this.", 403)
        token = request.query_params.get("token")
        # The page and its files are only code. It asks for data with the token that it has kept.
        if path.startswith(f"{STATIC}/") or (path == "/" and token is None):
            return None
        if secrets.compare_digest((token or "").encode(), self._token):
            return None
        # The page keeps the token in its address, so it must not load with an old one.
        return RedirectResponse("/") if path == "/" else PlainTextResponse(NO_TOKEN, 401)
