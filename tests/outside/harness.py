"""Runs the real Claude Code, Codex and opencode against a scripted model, with no login.

    with AgentModel({"codex": [shell_call("codex", "ls"), "Done."]}) as model:
        environ = configure(model)  # For the programs, or for the hive that starts them.

A script is that of `tests/support/model_server.py`, with a program's name as its actor. Each
program speaks another wire, which is how they are told apart. hive's own bees keep their names.

opencode picks a hosted model if its configuration is not found, so `configure` refuses to work
where there is any network but loopback. `make test-agents` runs pytest in such a namespace.
"""

import json
import os
import socket
from pathlib import Path

import tomlkit

from tests.support import model_server
from tests.support.apis.anthropic import Messages
from tests.support.apis.openai import ChatCompletions, Responses
from tests.support.model_server import ModelServer, call

PROGRAMS = {Messages: "claude", Responses: "codex", ChatCompletions: "opencode"}
NAMESPACE = "mcp__hive"


def hive_call(program, tool, /, **arguments):
    """Call a tool of the MCP server `hive`, by the name that the program gives it."""
    return call(f"hive_{tool}" if program == "opencode" else f"{NAMESPACE}__{tool}", **arguments)


def shell_call(program, command):
    """Run a command with the program's own shell tool."""
    if program == "codex":
        return call("exec_command", cmd=command)
    return call("Bash" if program == "claude" else "bash", command=command, description="Run it")


class AgentModel(ModelServer):
    """The scripted model, which also answers the programs' requests for a title."""

    def __init__(self, script=None):
        super().__init__(script)
        self._http.RequestHandlerClass = _Handler

    def _answer(self, request):
        if request.actor:
            return super()._answer(request)
        if not request.body.get("tools") or _asks_for_json(request.body):
            return ['{"title": "A scripted session"}']
        request.actor = PROGRAMS[type(request.wire)]
        # The wires' checks are for what hive sends. These programs use more of each format.
        request.wire = type("Unchecked", (type(request.wire),), {"check": lambda *_: None})()
        return super()._answer(request)


def _asks_for_json(body):
    return "format" in (body.get("text") or body.get("output_config") or {})


class _NamespacedResponses(Responses):
    """Codex wants the name of an MCP server in a field of its own."""

    def _items(self, reply):
        for item in super()._items(reply):
            if item.get("name", "").startswith(f"{NAMESPACE}__"):
                item |= {"namespace": NAMESPACE, "name": item["name"][len(NAMESPACE) + 2 :]}
            yield item


class _Handler(model_server._Handler):
    def _send_stream(self, reply, wire):
        super()._send_stream(reply, _NamespacedResponses() if type(wire) is Responses else wire)


def configure(model):
    """Point the three programs at the model, in the test's empty home. Return their variables."""
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "Run these tests with `make test-agents`, which has no network."
    home, config = Path(os.environ["HOME"]), Path(os.environ["XDG_CONFIG_HOME"])
    provider = {"name": "scripted", "base_url": f"{model.url}/v1", "wire_api": "responses"}
    codex = {
        "model": "scripted",
        "model_provider": "scripted",
        "model_providers": {"scripted": provider | {"env_key": "SCRIPTED_API_KEY"}},
    }
    _write(home / ".codex/config.toml", tomlkit.dumps(codex))
    limits = {"cost": {"input": 1, "output": 2}, "limit": {"context": 200_000, "output": 8000}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": "made-up-opencode-key"},
        "models": {"scripted": limits},
    }
    opencode = {
        "model": "scripted/scripted",
        "enabled_providers": ["scripted"],
        "provider": {"scripted": provider},
    }
    _write(config / "opencode/opencode.json", json.dumps(opencode))
    # Claude Code's key is in its settings, so that hive finds no model key of its own.
    claude = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "made-up-claude-key"}
    _write(home / ".claude/settings.json", json.dumps({"env": claude}))
    return {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "SCRIPTED_API_KEY": "made-up-codex-key",
        "NO_BROWSER": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
    }


def _write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
