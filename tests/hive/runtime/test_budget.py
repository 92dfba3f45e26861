"""The budget holds against what the provider bills, however a call ends."""

import signal

import pytest

from tests.support.cli import wait_for
from tests.support.installing import ask_only, configure
from tests.support.model_server import (
    MODELS,
    attempts,
    cut_stream,
    endless_stream,
    http_error,
    reported_cost,
    stalled_stream,
    usage,
)
from tests.support.scripts import READ, bees

WORDS = "word " * 4000
PRICES = "".join(f'[prices."{model}"]\ninput = 3\noutput = 15\n' for model in MODELS)
ONE_CALL = 0.15


def billed(requests, output_tokens):
    return sum(len(each.text) / 4 * 3 + output_tokens * 15 for each in requests) / 1e6


@pytest.fixture(autouse=True)
def _prices_and_no_backoff(monkeypatch):
    configure(PRICES)
    monkeypatch.setattr("agents.core.brains.model.FIRST_BACKOFF_SECONDS", 0)


@pytest.mark.parametrize("model", MODELS)
def test_many_bees_whose_streams_are_all_cut_stop_at_the_cap(hive, serve, model):
    server = serve(lambda request: [WORDS, cut_stream()])

    spent = hive.json(*bees(6), "--model", model, "--max-cost", 1, code=None)["usage"]["cost"]

    assert 0.5 < billed(server.requests, 5000) <= spent <= 1 + ONE_CALL
    hive.assert_replays()


def test_the_input_that_a_broken_stream_reported_is_charged_and_reserved_again(hive, serve):
    server = serve({"bee-1": [[cut_stream(), usage(200_000, 1)]]})

    done = hive.json(*bees(1), "--model", "anthropic:scripted", "--max-cost", 1, code=3)

    assert len(server.of("bee-1")) == 1
    assert 0.6 < done["usage"]["cost"] < 0.7


def test_endless_streams_are_broken_off_and_stop_at_the_cap(hive, serve):
    serve(lambda request: ["word " * 200, endless_stream()])

    done = hive.json(*bees(4), "--max-cost", 1, code=None)

    assert done["status"] != "done"
    assert 0.7 < done["usage"]["cost"] <= 1 + ONE_CALL


def test_a_request_that_is_turned_away_costs_nothing(hive, serve):
    hive.environ["HIVE_MAX_WAIT"] = "0.1"
    serve(lambda request: http_error(429, headers={"retry-after": "0.001"}))

    assert hive.json(*bees(1), code=None)["usage"]["cost"] == 0


@pytest.mark.parametrize(
    ("ending", "most"), [(signal.SIGINT, ONE_CALL), (signal.SIGKILL, 2 * ONE_CALL)]
)
def test_a_turn_that_was_under_way_when_hive_stopped_is_charged(hive, serve, ending, most):
    hive.environ["HIVE_MAX_OUTPUT"] = "8192"
    server = serve({"bee-1": [attempts([WORDS, stalled_stream()], "Done.")]})
    run = hive.warm.start(*bees(1))
    wait_for(lambda: server.of("bee-1"))
    run.send_signal(ending), run.communicate()

    spent = hive.json("resume")["usage"]["cost"]

    # Ctrl-C may come before any of the reply is read.
    assert billed(server.requests, 5000 * (ending == signal.SIGKILL) / 3) < spent < most
    hive.assert_replays()


def test_a_turn_that_hive_breaks_off_is_charged(hive, serve):
    serve({"bee-1": [[WORDS, stalled_stream()]]})

    hive(*bees(1), "--max-time", 5, code=3)

    [failed] = hive.events("--type", "turn.failed")
    assert failed["data"]["kind"] == "interrupted"
    assert hive.json("report")["usage"]["cost"] >= failed["data"]["usage"]["cost"] > 0.075


def test_a_side_call_that_is_cut_is_charged(hive, serve):
    server = serve({"queen/goal": attempts(["word " * 1000, cut_stream()], "MET")})

    done = hive.json(*bees(1), "--until", "It is known.", code=None)

    assert done["usage"]["cost"] > billed(server.of("queen/goal")[:1], 1250)


@pytest.mark.parametrize("ending", [usage(1, 4000), stalled_stream()], ids=["answers", "times out"])
def test_a_model_that_judges_is_charged_and_is_not_asked_past_the_cap(hive, serve, ending):
    judge = "openai-chat:judge"
    patience = '[points."swarm.routing"]\ntimeout = 4\n' * (ending == stalled_stream())
    configure(f'{PRICES}[prices."{judge}"]\ninput = 0\noutput = 75\n{patience}')
    ask_only("swarm.routing")
    server = serve(lambda request: ["abc" * 4000, ending] if request.actor == "board" else "Done.")

    done = hive.json(*bees(5), "--judge", f"llm:{judge}", "--max-cost", 1.3, code=None)

    assert len(server.of("board")) == 2
    assert 0.6 <= done["usage"]["cost"] < 0.7
    hive.assert_replays()


def test_a_judge_that_ctrl_c_cuts_off_is_charged_what_it_was_sent(hive, serve):
    configure(f'{PRICES}[points."swarm.routing"]\ntimeout = 600\n')
    ask_only("swarm.routing")
    server = serve(lambda request: [stalled_stream()])
    run = hive.warm.start(*bees(1), "--judge", f"llm:{MODELS[0]}")
    wait_for(lambda: server.of("board"))
    run.send_signal(signal.SIGINT), run.communicate()

    [asked] = hive.events("--type", "judge.asked")
    spent = hive.json("report")["usage"]["cost"]
    assert billed(server.requests, 0) / 2 < spent < asked["data"]["reserved_cost"] / 4


def test_a_cap_is_refused_for_a_judge_of_unknown_price(hive, serve):
    serve({})

    assert "other" in hive.refusal(*bees(1), "--judge", "llm:openai-chat:other", "--max-cost", 1)


@pytest.mark.parametrize("provider", ["openrouter", "gateway"])
def test_the_providers_own_cost_is_what_counts_against_the_default_cap(hive, serve, provider):
    server = serve(lambda request: [READ, reported_cost(30)])
    configure(f'[providers.{provider}]\nbase_url = "{server.url}/v1"\n')

    done = hive.json(*bees(1), "--model", f"{provider}:maker/unlisted:nitro", code=3)

    assert (len(server.requests), done["usage"]["cost"]) == (1, 30)


def test_a_hosted_model_of_unknown_price_is_held_to_the_cap_at_a_high_one(hive, serve):
    server = serve(lambda request: [READ, usage(900_000, 10)])
    configure(f'[providers.openrouter]\nbase_url = "{server.url}/v1"\n')

    done = hive.json(*bees(1), "--model", "openrouter:maker/unlisted", code=3)

    assert done["usage"]["cost"] is None
    assert len(server.of("bee-1")) == 1
    assert "[prices]" in done["reason"]
