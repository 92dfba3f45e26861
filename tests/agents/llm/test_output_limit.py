import pytest

from agents.llm.models import Models
from store.masking import Masker
from store.projections.request import Request, UserMessage
from tests.support.apis.common import LIMIT_KEYS
from tests.support.model_server import ModelServer, http_error


def limit_of(request):
    return next(request.body[key] for key in LIMIT_KEYS if key in request.body)


async def ask_twice(server, model="openai-chat:scripted"):
    """Return the second reply, and the output limit of every request."""
    request = Request("bee-1", model, "", [UserMessage("word " * 2400)], max_output=32_000)
    async with Models(server.environ, {}, {}, Masker(secrets=[])) as models:
        replies = [await models.complete(request, len) for _ in range(2)]
    return replies[1], [limit_of(each) for each in server.requests]


@pytest.mark.parametrize(
    ("model", "most"), [("openai:gpt-4o", 16_384), ("anthropic:x-claude-3-5-20241022", 8192)]
)
async def test_a_models_own_maximum_is_learnt_from_one_refusal(model, most):
    with ModelServer() as server:
        reply, limits = await ask_twice(server, model)

    assert (reply.text, limits) == ("Done.", [32_000, most, most])


@pytest.mark.parametrize(
    ("status", "words", "settled"),
    [
        (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192),
        (400, "maxOutputTokens: the range is from 1 (inclusive) to 8193 (exclusive)", 8192),
        (400, "The maximum tokens you requested exceeds the model limit of 8,192.", 8192),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 12000", 8000),
        (429, "Request too large for x on tokens per min (TPM): Limit 12000", 8000),
    ],
)
async def test_the_limit_is_lowered_however_the_refusal_is_worded(status, words, settled):
    def script(request):
        return http_error(status, words) if limit_of(request) > 8192 else "Done."

    with ModelServer(script) as server:
        reply, limits = await ask_twice(server)

    assert (reply.text, limits[-2:]) == ("Done.", [settled, settled])


@pytest.mark.parametrize(("window", "outcome"), [(8192, "turn.completed"), (2000, "turn.failed")])
async def test_the_limit_shrinks_to_a_small_window_unless_the_input_alone_is_too_long(
    window, outcome
):
    with ModelServer() as server:
        server.window = window
        reply, limits = await ask_twice(server)

    assert reply.type == outcome
    assert getattr(reply, "kind", "overflow") == "overflow"
    assert limits[-1] == limits[-2] == (4000 if window == 8192 else 1000)


async def test_a_refusal_of_the_parameter_itself_is_not_repeated():
    with ModelServer(lambda _: http_error(400, "Unsupported parameter: 'max_tokens'")) as server:
        reply, limits = await ask_twice(server)

    assert (reply.kind, limits) == ("rejected", [32_000, 32_000])
