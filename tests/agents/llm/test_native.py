import json
from dataclasses import replace

import pytest

from agents.llm.settings import ProviderSettings
from store.projections.request import UserMessage
from tests.agents.llm.conftest import CHAT, MESSAGES, RESPONSES, SECRET
from tests.support.apis.common import signature
from tests.support.model_server import attempts, call, http_error, stop, thinking

THOUGHT = "The rate may be wrong."
REPLY = [thinking(THOUGHT), "Let me look.", call("read", path="a.py")]

signing = pytest.mark.parametrize("model", [MESSAGES, RESPONSES])


def sent_json(conversation):
    return json.dumps(conversation.sent.body)


@pytest.mark.parametrize("model", [CHAT, MESSAGES])
async def test_a_plain_reply_has_no_native_form(conversation, model):
    assert (await conversation.turn(model, REPLY[1:])).native is None


@signing
@pytest.mark.parametrize("thought", [THOUGHT, ""], ids=["shown", "hidden"])
async def test_signed_thinking_goes_back_to_the_same_model(conversation, model, thought):
    await conversation.turn(model, [thinking(thought), *REPLY[1:]])
    await conversation.turn(model)

    assert signature(thought) in sent_json(conversation)


async def test_items_go_back_in_order_with_their_ids_and_phase(conversation):
    await conversation.turn(RESPONSES, REPLY)
    await conversation.turn(RESPONSES)

    items = [item for item in conversation.sent.body["input"] if "id" in item]
    assert [item["id"] for item in items] == ["rs_0_0", "msg_0_1", "fc_0_2"]
    assert items[1]["phase"] == "commentary"


async def test_another_model_gets_the_words_and_calls_without_the_thinking(conversation, model):
    await conversation.turn(model, REPLY)
    await conversation.turn("anthropic:claude-sonnet-5-5")

    assert THOUGHT not in sent_json(conversation)
    assert ("assistant", 'Let me look.\nread {"path": "a.py"}') in conversation.sent.messages


@pytest.mark.parametrize(
    "change", [{"version": "pydantic-ai/99"}, {"response": {"parts": [{"part_kind": "dream"}]}}]
)
async def test_a_native_form_that_cannot_be_read_is_passed_over(conversation, change):
    turn = await conversation.turn(MESSAGES, REPLY)
    conversation.messages[1] = replace(conversation.messages[1], native=turn.native | change)

    await conversation.turn(MESSAGES)

    assert THOUGHT not in sent_json(conversation)
    assert "Let me look." in conversation.sent.text


@signing
async def test_signed_thinking_that_holds_a_secret_is_dropped_and_never_edited(conversation, model):
    turn = await conversation.turn(model, [thinking(f"{THOUGHT} {SECRET}"), *REPLY[1:]])

    assert turn.native is None
    assert (await conversation.turn(model)).text == "Done."


@signing
async def test_a_secret_beside_the_thinking_is_masked_and_the_thinking_kept(conversation, model):
    turn = await conversation.turn(model, [thinking(THOUGHT), SECRET, call("read", path=SECRET)])
    await conversation.turn(model)

    assert SECRET not in turn.model_dump_json() + sent_json(conversation)
    assert signature(THOUGHT) in sent_json(conversation)


@signing
async def test_a_secret_that_runs_across_two_blocks_is_stored_nowhere(conversation, model):
    blocks = ["-----BEGIN PRIVATE KEY-----\n" + "A" * 64, "B" * 64 + "\n-----END PRIVATE KEY-----"]

    turn = await conversation.turn(model, [thinking(THOUGHT), *blocks])

    assert "BBBB" not in turn.model_dump_json()


async def test_a_reply_that_ran_out_while_thinking_can_be_followed_up(conversation, model):
    turn = await conversation.turn(model, [thinking(THOUGHT), stop("length")])

    assert (turn.text, turn.stop, turn.native) == ("", "length", None)
    assert (await conversation.turn(model)).text == "Done."


@signing
async def test_blank_text_between_thinking_and_a_call_can_be_sent_back(conversation, model):
    await conversation.turn(model, [thinking(THOUGHT), "\n", call("read", path="a.py")])

    assert (await conversation.turn(model)).text == "Done."
    assert signature(THOUGHT) in sent_json(conversation)


async def test_thinking_that_is_refused_as_stale_is_let_go_within_the_attempt(conversation):
    await conversation.turn(MESSAGES, REPLY)
    stale = http_error(400, "The block is bound to a different conversation")

    with pytest.warns(Warning, match="thinking block"):
        turn = await conversation.turn(MESSAGES, attempts(stale, "Recovered."))

    assert turn.text == "Recovered."
    assert "drop_block" in sent_json(conversation)


@pytest.mark.parametrize(
    ("model", "is_kept"),
    [
        (MESSAGES, False),
        ("anthropic:claude-haiku-4-5", True),
        ("moonshotai:kimi-k2.6", True),
        ("compatible:gemini-3-pro", True),
    ],
)
async def test_after_compaction_thinking_goes_back_unless_it_is_bound_to_what_changed(
    conversation, model, is_kept
):
    for name in ("moonshotai", "compatible"):
        conversation.providers[name] = ProviderSettings(base_url=f"{conversation.server.url}/v1")
    await conversation.turn(model, [thinking(THOUGHT), call("read", path="a.py")])
    _, reply, result = conversation.messages
    conversation.messages = [UserMessage("Shorter."), replace(reply, follows_an_edit=True), result]

    assert (await conversation.turn(model)).text == "Done."
    assert (THOUGHT in sent_json(conversation)) == is_kept


async def test_kimi_gets_reasoning_with_another_models_call_and_with_a_secret_masked(conversation):
    conversation.providers["moonshotai"] = ProviderSettings(
        base_url=f"{conversation.server.url}/v1"
    )
    model = "moonshotai:kimi-k2.6"
    await conversation.turn(MESSAGES, call("read", path="b"))
    turn = await conversation.turn(model, [thinking(f"It is {SECRET}."), call("read", path="a")])

    assert (await conversation.turn(model)).text == "Done."
    assert SECRET not in turn.model_dump_json() + sent_json(conversation)
