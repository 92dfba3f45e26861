from dataclasses import dataclass, field

import pytest

from agents.llm.models import Models
from agents.llm.settings import ProviderSettings
from store.events.bee import ToolSchema, TurnCompleted
from store.masking import Masker
from store.projections.request import AssistantMessage, Request, ToolMessage, UserMessage
from tests.support.model_server import ModelServer

SECRET = "correct-horse-battery"
READ = ToolSchema(
    name="read",
    description="Read a file.",
    parameters={
        "type": "object",
        "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}},
        "required": ["path"],
    },
)
CHAT, MESSAGES, RESPONSES = "openai-chat:scripted", "anthropic:claude-opus-5-5", "openai:gpt-5.6"
"""The last two have real names, because what is sent back to a model depends on which it is."""


@dataclass
class Conversation:
    """One bee's conversation with the scripted server, kept as the loop would keep it."""

    server: ModelServer
    providers: dict = field(default_factory=dict)
    prices: dict = field(default_factory=dict)
    messages: list = field(default_factory=lambda: [UserMessage("What is in a.py?")])
    previews: list = field(default_factory=list)

    @property
    def sent(self):
        return self.server.requests[-1]

    def wait_at_most(self, seconds, model):
        self.providers[model.partition(":")[0]] = ProviderSettings(timeout=seconds)

    async def turn(self, model, reply="Done.", *, system="Be brief.", tools=(READ,), **options):
        self.server.script = lambda request: reply
        request = Request("bee-1", model, system, self.messages, tools, **options)
        masker = Masker(secrets=[SECRET])
        async with Models(self.server.environ, self.providers, self.prices, masker) as models:
            turn = await models.complete(request, self.previews.append)
        if isinstance(turn, TurnCompleted):
            stored = TurnCompleted.model_validate_json(turn.model_dump_json())
            assert stored == turn
            self.messages.append(AssistantMessage(stored.text, stored.calls, stored.native))
            self.messages += [ToolMessage(call, "A result.") for call in stored.calls]
            self.messages += [] if stored.calls else [UserMessage("Go on.")]
        return turn


@pytest.fixture
def conversation():
    with ModelServer() as server:
        yield Conversation(server)
    assert server.refusals == []


@pytest.fixture(params=[CHAT, MESSAGES, RESPONSES], ids=["chat", "messages", "responses"])
def model(request):
    return request.param
