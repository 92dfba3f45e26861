import pytest

from judges.points.hive_deliver import Deliver, DeliverState
from judges.points.swarm_routing import Routing
from tests.judges.states import STATES
from tests.support.system_one import JsonServer, reply_to

WANTED = {"role": "scout", "difficulty": "hard"}
TASK, DELIVERY = STATES["swarm.routing"], STATES["hive.deliver"]


def environ(server, prefix):
    keys = {f"{prefix}_API_KEY": "key", f"{prefix}_API_TOKEN": "key"}
    return {f"{prefix}_BASE_URL": server.url, "CLOUDFLARE_ACCOUNT_ID": "a1", **keys}


def system_one(request):
    if "input" in request:
        return 200, {"result": {"result": reply_to(request["input"], WANTED)}}
    reply = reply_to(request, WANTED)
    return 200, {"result": reply} if "clef" in request["model"] else reply


@pytest.mark.parametrize(
    ("judge", "prefix", "path", "model"),
    [
        ("jev", "TYPESAFE", "/v1/systemone", "jev-latest"),
        ("jev:typesafe/jev-1.13.0", "TYPESAFE", "/v1/systemone", "jev-1.13.0"),
        ("jev:openrouter", "OPENROUTER", "/v1/systemone", "jev-latest"),
        ("jev:vercel", "AI_GATEWAY", "/v1/systemone", "typesafe-ai/jev"),
        ("classifier:zen/jev-1.13-free", "OPENCODE", "/v1/systemone", "jev-1.13-free"),
        ("jev:cloudflare", "CLOUDFLARE", "/accounts/a1/ai/run", "typesafe/jev"),
        (
            "classifier:cloudflare/clef",
            "CLOUDFLARE",
            "/accounts/a1/ai/run/@cf/cloudflare/clef",
            "clef",
        ),
    ],
)
async def test_each_host_is_asked_at_its_own_address(make_panel, judge, prefix, path, model):
    with JsonServer(system_one) as server:
        async with make_panel(judge, environ(server, prefix)) as panel:
            verdict = await panel.ask(Routing(), TASK)
    assert Routing().answer(verdict.answers) == WANTED
    assert (server.paths, server.keys) == ([path], ["Bearer key"])
    assert server.requests[0]["model"] == model
    assert verdict.bill.cost == pytest.approx(0 if model in ("clef", "jev-1.13-free") else 0.000042)


async def test_an_oversize_state_is_sent_again_only_if_it_can_shrink(make_panel):
    def respond(request):
        return 400, {"detail": {"error_type": "max_tokens_exceeded"}}

    with JsonServer(respond) as server:
        async with make_panel("jev", environ(server, "TYPESAFE")) as panel:
            await panel.ask(Deliver(), DeliverState(note="x" * 3000, focus=""))
            await panel.ask(Deliver(), DeliverState(note="x" * 30, focus=""))
    assert [len(request["state"]["note"]) for request in server.requests] == [3000, 1001, 30]


async def ask_decisions(make_panel, point, state, answers):
    with JsonServer(lambda _: (200, {"answers": answers})) as server:
        async with make_panel("classifier:openai/luna", environ(server, "OPENAI")) as panel:
            return await panel.ask(point, state), server


async def test_openai_decisions_are_read_in_question_order(make_panel):
    answers = [
        {"choice": "scout", "probabilities": [{"value": "scout", "probability": 1}]},
        {"score": 2, "probabilities": [{"value": 2, "label": "hard", "probability": 1}]},
    ]
    verdict, server = await ask_decisions(make_panel, Routing(), TASK, answers)
    assert Routing().answer(verdict.answers) == WANTED
    assert server.paths == ["/decisions"]
    assert [question["type"] for question in server.requests[0]["questions"]] == ["choice", "score"]


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([{"probability": 0.9}], {"bears_on_focus": {"true": 0.9, "false": 0.1}}),
        ([{"type": "refusal"}], None),
        ([], None),
    ],
)
async def test_a_predicate_needs_a_probability(make_panel, answers, expected):
    verdict, _ = await ask_decisions(make_panel, Deliver(), DELIVERY, answers)
    assert verdict.answers == expected


@pytest.mark.parametrize(
    ("text", "answered"),
    [
        ('Sure!\n```json\n{"bears_on_focus": {"true": 0.9, "false": 0.1}}\n```', True),
        ('{"bears_on_focus": {"true": 0.9, "false": 0.9}}', False),
        ('{"bears_on_focus": {"true": NaN, "false": 1}}', False),
        ('{"bears_on_focus": {"true": true}}', False),
        ('{"bears_on_focus": {"perhaps": 1}}', False),
        ("{}", False),
        ("Yes.", False),
    ],
)
async def test_a_chat_reply_is_validated_whole_and_billed_either_way(make_panel, text, answered):
    async def chat(model, system, prompt, bill):
        assert model == "ollama:qwen:4b"
        assert DELIVERY.note in prompt
        bill.cost += 0.002
        return text

    verdict = await make_panel("llm:ollama:qwen:4b", chat=chat).ask(Deliver(), DELIVERY)
    assert (verdict.answers is not None, verdict.bill.cost) == (answered, 0.002)


@pytest.mark.parametrize(("refused", "asked"), [(True, 2), (False, 4)])
async def test_a_chat_model_is_paused_only_for_refusals(make_panel, refused, asked):
    calls = []

    async def chat(model, system, prompt, bill):
        calls.append(model)
        error = RuntimeError("no")
        error.refused = refused
        raise error

    panel = make_panel("llm:p:m", chat=chat)
    for _ in range(4):
        assert (await panel.ask(Deliver(), DELIVERY)).answers is None
    assert len(calls) == asked
