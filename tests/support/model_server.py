"""A loopback server that plays a scripted model over Chat Completions, Messages and Responses.

    script = {"bee-1": [call("read", path="a.py"), ["Found it.", call("note", text="...")]]}
    with ModelServer(script) as server:
        ...  # run hive with server.environ
        assert "RATE" in server.of("bee-1")[1].last

A script maps an actor to its replies, indexed by `request.turn`, or is a function of the request.
A reply is a string, a piece made below, a list of those, or a function of the request that returns
one. A retry has the same turn, so a fault repeats unless it is wrapped in `attempts`.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat

from tests.support.apis.anthropic import Messages
from tests.support.apis.common import Call, RefusedError, Reply, Thought, require_room
from tests.support.apis.openai import ChatCompletions, Responses
from tests.support.loopback import LoopbackServer, StreamingHandler

WIRES = {
    "/v1/chat/completions": ChatCompletions(),
    "/v1/messages": Messages(),
    "/v1/responses": Responses(),
}
MODELS = ("openai-chat:scripted", "anthropic:scripted", "openai:scripted")
"""One model for each wire."""


def call(tool, /, **arguments):
    return Call(tool, json.dumps(arguments))


def raw_call(tool, arguments, id=None):
    """A call with its arguments, and perhaps its id, exactly as given."""
    return Call(tool, arguments, id)


def thinking(text):
    """Thinking that is signed, where the wire signs it. The server refuses it back if edited."""
    return Thought(text)


def stop(reason):
    """End the reply for "length", as a "refusal", or with a finish reason of the server's own."""
    return _Option("stop", reason)


def explanation(text):
    """The provider's reason for a refusal. Not over Responses."""
    return _Option("explanation", text)


def calls_at_index(index):
    """Stream every call at one index, or at None, as Ollama does. Only over Chat Completions."""
    return _Option("index", index)


def usage(input, output, cache_read=0, cache_write=0):
    """Report these counts, not ones made from the length. `input` includes the cached tokens."""
    return _Option("usage", (input, output, cache_read, cache_write))


def no_usage():
    return _Option("usage", None)


def cut_stream(cleanly=False):
    """Drop the connection before the reply's last events, or end the response in good order."""
    return _Option("fault", "ended" if cleanly else "dropped")


def stalled_stream():
    """Begin the reply, then send nothing but keep-alive comments."""
    return _Option("fault", "stalled")


def endless_stream():
    """Send the last piece of the reply's text, thinking or arguments again and again."""
    return _Option("fault", "endless")


def reported_cost(dollars):
    """Give the call's cost with its usage, as OpenRouter does. Only over Chat Completions."""
    return _Option("cost", dollars)


def stream_error(code, message):
    """Begin the reply, then send an error event."""
    return _Option("fault", (code, message))


def http_error(status, body="Scripted failure", headers=None):
    """A string is put in the wire's error object; a dict, or bytes, is the whole body."""
    return _HttpError(status, body, headers or {})


def attempts(*replies):
    """A reply that is each of these in turn, and then stays the last."""
    remaining = chain(replies, repeat(replies[-1]))
    return lambda request: next(remaining)


@dataclass(frozen=True)
class _Option:
    name: str
    value: object


@dataclass(frozen=True)
class _HttpError:
    status: int
    body: object
    headers: dict


class ModelRequest:
    def __init__(self, wire, headers, body):
        self.wire = wire
        self.headers = headers
        """Looked up in any letter case."""
        self.body = body
        self.actor = headers.get("X-Hive-Actor")

    @cached_property
    def messages(self):
        """(role, text) pairs. The roles are system, user, assistant and tool on every wire."""
        return list(self.wire.messages(self.body))

    @property
    def turn(self):
        return sum(role == "assistant" for role, _ in self.messages)

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)

    @property
    def last(self):
        """What came after the last assistant message, without the system prompt."""
        texts = []
        for role, text in self.messages:
            if role != "system":
                texts = [] if role == "assistant" else [*texts, text]
        return "\n".join(texts)

    @property
    def tools(self):
        """The names of the tools on offer."""
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    def __repr__(self):
        return f"<request of {self.actor}, turn {self.turn}: {self.last[:200]!r}>"


class ModelServer:
    def __init__(self, script=None):
        self.script = script or {}
        self.requests = []
        self.loaded = []
        """The models that Ollama's `/api/ps` lists."""
        self.window = None
        """The tokens that a request and its output limit must fit together, as with vLLM."""
        self.refusals = []
        """Why requests were answered with 400, as a real provider would have."""
        self._mistakes = []
        self._http = _Server(_Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.environ = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "dummy-openai-key",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "dummy-anthropic-key",
        }

    def __enter__(self):
        self._http.__enter__()
        return self

    def __exit__(self, *_):
        self._http.__exit__()
        if self._mistakes:
            raise self._mistakes[0]

    def of(self, actor):
        return [request for request in self.requests if request.actor == actor]

    def _answer(self, request):
        self.requests.append(request)
        try:
            request.wire.check(request.body)
            require_room(request.body, len(request.text) // 4, self.window, request.wire.too_large)
            return self._scripted(request)
        except RefusedError as refusal:
            self.refusals.append(str(refusal))
            return [http_error(400, str(refusal))]
        except Exception as mistake:
            # An assertion in a script fails the test when the server closes.
            self._mistakes.append(mistake)
            return [http_error(400, f"The script raised {mistake!r}")]

    def _scripted(self, request):
        reply = self.script
        if isinstance(reply, dict):
            reply = reply.get(request.actor, [])
            if not callable(reply):
                reply = reply[request.turn] if request.turn < len(reply) else "Done."
        while callable(reply):
            reply = reply(request)
        return list(reply) if isinstance(reply, list) else [reply]


class _Server(LoopbackServer):
    request_queue_size = 256


class _Handler(StreamingHandler):
    def do_GET(self):  # noqa: N802
        status = 200 if self.path == "/api/ps" else 404
        self._send_error(http_error(status, {"models": self.server.owner.loaded}), None)

    def do_POST(self):  # noqa: N802
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionAbortedError
        wire = WIRES.get(self.path.partition("?")[0])
        if wire is None:
            return self._send_error(http_error(404, b"Not Found"), wire)
        request = ModelRequest(wire, self.headers, json.loads(body.decode()))
        pieces = self.server.owner._answer(request)
        if pieces and isinstance(pieces[0], _HttpError):
            return self._send_error(pieces[0], wire)
        return self._send_stream(_assemble(pieces, request), wire)

    def _send_error(self, error, wire):
        body = wire.error(error.status, error.body) if isinstance(error.body, str) else error.body
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        kind = "text/html" if isinstance(body, bytes) else "application/json"
        self._start(
            error.status, {"Content-Type": kind, "Content-Length": len(data), **error.headers}
        )
        self.wfile.write(data)

    def _send_stream(self, reply, wire):
        self._start(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        events = list(wire.content(reply))
        if reply.fault == "endless":
            # Leave out the events that close the last part.
            del events[max(n for n, each in enumerate(events) if _adds(each)) + 1 :]
        for event in events:
            self._send_event(event)
        match reply.fault:
            case None:
                for event in wire.ending(reply):
                    self._send_event(event)
            case (code, message):
                self._send_event(wire.stream_error(code, message))
            case "endless":
                while not self.server.closing.wait(0.001):
                    self._send_event(events[-1])
            case "stalled":
                while not self.server.closing.wait(0.05):
                    self._send_chunk(": still here\n\n")
        if reply.fault in ("dropped", "stalled", "endless"):
            self.close_connection = True
        else:
            self._send_chunk("")

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send_event(self, event):
        data = event if isinstance(event, str) else json.dumps(event)
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        self._send_chunk(f"{name}data: {data}\n\n")

    def _send_chunk(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def _adds(event):
    return "delta" in event.get("type", "delta") and "signature_delta" not in json.dumps(event)


def _assemble(pieces, request):
    options = {each.name: each.value for each in pieces if isinstance(each, _Option)}
    parts = [each for each in pieces if not isinstance(each, _Option)]
    if not parts and "fault" in options:
        parts = ["I was about to"]
    for index, part in enumerate(parts):
        if isinstance(part, Call) and part.id is None:
            parts[index] = Call(part.tool, part.arguments, f"call_{request.turn}_{index}")
    written = "".join(part if isinstance(part, str) else "".join(part) for part in parts)
    options.setdefault("usage", (len(request.text) // 4 + 1, len(written) // 4 + 1, 0, 0))
    if isinstance(request.wire, Messages):
        options["prefix"] = request.wire.prefix(request.body)
    return Reply(request.body["model"], request.turn, parts, **options)
