"""The context windows of servers of the user's own, which each report it in their own way."""

import json
from http.server import BaseHTTPRequestHandler

import pytest

from agents.llm.models import Models
from store.masking import Masker
from store.projections.request import Request, UserMessage
from tests.support.apis.common import Reply
from tests.support.apis.openai import ChatCompletions
from tests.support.loopback import LoopbackServer

MODEL = "openai-chat:Qwen3"
OLLAMA = {"/api/ps": {"models": [{"name": "qwen3:latest", "context_length": 4096}]}}
INSTANCE = {"id": "qwen3", "config": {"context_length": 4096}}
LM_STUDIO = {"/api/v1/models": {"models": [{"key": "qwen3", "loaded_instances": [INSTANCE]}]}}
LOADED = {"id": "qwen3", "state": "loaded", "loaded_context_length": 4096}
OLDER_LM_STUDIO = {"/api/v0/models": {"data": [LOADED]}}
LLAMA_CPP = {"/props": {"default_generation_settings": {"n_ctx": 4096}}}
VLLM = {"/v1/models": {"data": [{"id": "other"}, {"id": "Qwen3", "max_model_len": 4096}]}}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.asked.append(self.path)
        # LM Studio answers a path that it does not have with 200.
        page = self.server.pages.get(self.path, {"error": "Unexpected endpoint or method."})
        self._send("application/json", json.dumps(page))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.pages = self.server.once_loaded
        wire, reply = ChatCompletions(), Reply("qwen3", 0, ["Done."], (1, 1, 0, 0))
        events = [*wire.content(reply), *wire.ending(reply)][:-1]
        self._send("text/event-stream", "".join(f"data: {json.dumps(e)}\n\n" for e in events))

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


@pytest.fixture
def server():
    with LoopbackServer(_Handler) as server:
        server.asked, server.pages, server.once_loaded = [], {}, {}
        server.environ = {"OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1"}
        yield server


async def turn(models, words):
    return await models.complete(Request("bee-1", MODEL, "", [UserMessage("bee " * words)]), len)


@pytest.mark.parametrize("pages", [OLLAMA, LM_STUDIO, OLDER_LM_STUDIO, LLAMA_CPP, VLLM])
async def test_a_servers_window_is_learnt_before_the_first_request(server, pages):
    server.pages = pages
    async with Models(server.environ, {}, {}, Masker(), window=32768) as models:
        await models.ask_for_window(MODEL)

        assert models.window(MODEL) == 4096


@pytest.mark.parametrize(
    ("unloaded", "pages"),
    [
        ({"/api/ps": {"models": []}}, OLLAMA),
        ({"/api/v1/models": {"models": [{"key": "qwen3", "loaded_instances": []}]}}, LM_STUDIO),
    ],
)
async def test_a_prompt_that_was_cut_to_the_window_is_an_overflow(server, unloaded, pages):
    server.pages, server.once_loaded = unloaded, pages
    async with Models(server.environ, {}, {}, Masker()) as models:
        await models.ask_for_window(MODEL)
        cut, short = await turn(models, 5000), await turn(models, 10)

    assert (cut.kind, short.text) == ("overflow", "Done.")
    assert "4096 tokens" in cut.message


async def test_the_user_is_asked_for_the_window_that_an_old_ollama_does_not_give(server):
    server.once_loaded = {"/api/ps": {"models": [{"name": "qwen3:latest"}]}}
    async with Models(server.environ, {}, {}, Masker()) as models:
        assert "Set [context] window" in (await turn(models, 10)).message
    async with Models(server.environ, {}, {}, Masker(), window=4096) as models:
        assert (await turn(models, 10)).text == "Done."


async def test_a_server_that_reports_no_window_is_asked_only_once(server):
    async with Models(server.environ, {}, {}, Masker()) as models:
        assert [(await turn(models, 10)).text for _ in range(2)] == ["Done."] * 2

    assert len(server.asked) == len(set(server.asked))


def test_a_session_plans_for_the_window_that_its_server_reports(hive, serve):
    server = serve({})
    server.loaded = [{"name": "scripted:latest", "context_length": 16384}]

    hive("run", "What is RATE?", "--bee", "Look.")

    assert hive.events()[0]["data"]["terms"]["windows"] == {"openai-chat:scripted": 16384}
