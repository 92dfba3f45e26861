"""`hive doctor --live`, and what hive suggests when no model is named."""

import json

import pytest

from tests.support.model_server import call, http_error, thinking
from tests.support.system_one import judged

CLAUDE = "anthropic:claude-sonnet-5-5"
READS = [thinking("The file will say."), call("read", path="shop.py")]
ANSWER = json.dumps({"bears_on_focus": {"true": 0.9, "false": 0.1}})


def live(hive, code):
    checks = hive.json("doctor", "--live", code=code)["checks"]
    return [each["detail"] for each in checks if each["name"] in ("live", "cost")]


def test_doctor_calls_each_model_and_judge_only_when_live_and_gives_the_cost(hive, serve):
    server = serve({})
    server.script = lambda request: (
        [READS, "0.19"][request.turn] if request.actor == "doctor" else ANSWER
    )
    with judged(hive, lambda _: {}) as judge:
        hive.environ |= {"HIVE_MODEL": CLAUDE, "HIVE_JUDGE": f"local,jev,llm:{CLAUDE}"}
        assert "decision points" in hive("doctor").out
        assert server.requests == judge.requests == []

        model, *judges, cost = live(hive, 0)

    assert model.startswith(f"{CLAUDE}: called a tool and took its result")
    assert [each.partition(": answered")[0] for each in sorted(judges)] == [
        "judge jev",
        f"judge llm:{CLAUDE}",
        "judge local",
    ]
    assert "tokens, $0.00" in cost
    assert (len(server.requests), len(judge.requests), server.refusals) == (3, 1, [])
    assert server.requests[-1].body["thinking"]["type"] != "adaptive"
    assert not (hive.folder / ".git" / "hive").exists()


@pytest.mark.parametrize(
    ("replies", "words"),
    [
        ([http_error(401, "Bad key dummy-openai-key")], "Check OPENAI_API_KEY"),
        (["I would read it."], "answered instead of calling a tool"),
        (['{"name": "read", "arguments": {"path": "shop.py"}}'], "wrote a call as text"),
        ([thinking("Hmm.")], "said nothing"),
        ([READS, http_error(400, "No tool role")], "the second turn failed"),
    ],
)
def test_doctor_says_what_is_wrong_with_a_model_and_a_judge(hive, serve, replies, words):
    serve({"doctor": replies})
    with judged(hive, lambda _: {}, broken="http error"):
        model, judge, _ = live(hive, 1)

    assert words in model
    assert "dummy-openai-key" not in model
    assert "HTTP 500: internal" in judge


@pytest.mark.parametrize(
    ("variable", "model"),
    [("ANTHROPIC_AUTH_TOKEN", CLAUDE), ("GOOGLE_API_KEY", "google:gemini-3.8-flash")],
)
def test_with_a_key_and_no_model_the_exact_command_is_suggested(hive, variable, model):
    hive.environ[variable] = "made-up-key"

    refusal = hive.refusal("run", "Why's it slow?")

    assert f"{variable} is set, so try: hive -C " in refusal
    assert f""" run 'Why'"'"'s it slow?' --model {model}\n""" in refusal
    assert f"export HIVE_MODEL={model}" in hive("doctor").out
