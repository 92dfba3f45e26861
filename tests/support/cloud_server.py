"""A loopback server that plays Gemini, Vertex AI, Bedrock and Azure, with made-up credentials.

Azure, and Claude on Vertex AI, are the scripted model's wires at other paths, so those requests are
passed on to it.
"""

import json
import re
from functools import cache
from http.client import HTTPConnection
from typing import NamedTuple

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.apis.clouds import ANSWER, THOUGHT, Converse, Gemini
from tests.support.apis.common import RefusedError
from tests.support.loopback import LoopbackServer, StreamingHandler
from tests.support.model_server import ModelServer, call, thinking

KEY, TOKEN = "made-up-cloud-key", "made-up-access-token"
AWS_PROFILE = "[work]\naws_access_key_id = MADEUPID\naws_secret_access_key = made-up-aws-secret\n"


class Received(NamedTuple):
    path: str
    headers: object
    body: dict


class CloudServer(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.failure = None
        """One of a wire's `errors`, or "cut", "stalled" or "revoked"."""
        self.behind = ModelServer(
            lambda request: (
                ANSWER if request.turn else [thinking(THOUGHT), call("read", path="shop.py")]
            )
        )

    def __enter__(self):
        self.behind.__enter__()
        return super().__enter__()

    def __exit__(self, *exception):
        super().__exit__(*exception)
        self.behind.__exit__(*exception)

    def environ(self, home):
        """Return each cloud's address, and logins that are written under `home`."""
        account = {
            "type": "service_account",
            "project_id": "shop-1",
            "client_email": "bee@shop-1.example",
            "private_key": _private_key(),
            "token_uri": f"{self.url}/token",
        }
        (home / "account.json").write_text(json.dumps(account))
        (home / "credentials").write_text(AWS_PROFILE)
        (home / "aws-config").write_text("[profile work]\r\nregion = eu-west-1\r\n")
        return {
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": KEY,
            "GOOGLE_VERTEX_BASE_URL": self.url,
            "GOOGLE_APPLICATION_CREDENTIALS": str(home / "account.json"),
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            "AWS_SHARED_CREDENTIALS_FILE": str(home / "credentials"),
            "AWS_CONFIG_FILE": str(home / "aws-config"),
            "AWS_PROFILE": "work",
            "AZURE_OPENAI_ENDPOINT": f"{self.url}/",
            "AZURE_OPENAI_API_KEY": KEY,
        }


@cache
def _private_key():
    return (
        rsa.generate_private_key(65537, 2048)
        .private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        .decode()
    )


class _Handler(StreamingHandler):
    def do_GET(self):  # noqa: N802
        self._send(404, {})

    def do_POST(self):  # noqa: N802
        data = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/token":
            if self.server.failure == "revoked":
                return self._send(400, {"error": "invalid_grant", "error_description": "Revoked."})
            return self._send(200, {"access_token": TOKEN, "expires_in": 3600})
        body = json.loads(data)
        self.server.requests.append(Received(self.path, self.headers, body))
        if found := re.search(r"/openai/.*?(chat/completions|responses)", self.path):
            return self._pass_on(f"/v1/{found[1]}", body)
        if found := re.search(r"/anthropic/models/(.*):streamRawPredict", self.path):
            del (body := {**body, "model": found[1]})["anthropic_version"]
            return self._pass_on("/v1/messages", body)
        return self._answer(Converse() if "/converse" in self.path else Gemini(), body)

    def _answer(self, wire, body):
        failure = self.server.failure
        error = wire.errors.get(failure)
        try:
            wire.check(body)
        except RefusedError as refusal:
            error = wire.refusal(str(refusal))
        if error:
            return self._send(error[0], *wire.error(*error))
        events = list(wire.stream(body))
        self._start(200, {"Content-Type": wire.content_type, "Transfer-Encoding": "chunked"})
        for event in events[:2] if failure in ("cut", "stalled") else events:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
        if failure == "stalled":
            self.server.closing.wait()
        return self.wfile.write(b"0\r\n\r\n")

    def _pass_on(self, path, body):
        behind = HTTPConnection(self.server.behind.url.removeprefix("http://"))
        behind.request("POST", path, json.dumps(body))
        reply = behind.getresponse()
        self._send(reply.status, reply.read(), {"Content-Type": reply.headers["Content-Type"]})
        behind.close()

    def _send(self, status, body, headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        usual = {"Content-Type": "application/json", "Content-Length": len(data)}
        self._start(status, usual | dict(headers))
        self.wfile.write(data)

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
