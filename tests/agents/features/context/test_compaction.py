"""A long run in a small window."""

import pytest

from agents.features.context.pointers import EARLIER_TURNS
from agents.features.context.usage_notice import FILLING_UP
from tests.support.chatting import chat
from tests.support.context import (
    HEEDED,
    TOO_LONG,
    edits,
    follow_pointer,
    in_order,
    judged,
    numbered,
    results,
    tokens_of,
    within,
)
from tests.support.installing import configure
from tests.support.model_server import MODELS, attempts, call, http_error, thinking, usage
from tests.support.repository import commit
from tests.support.scripts import RATE, READ, Cues, bees, note, of_type

CONSTRAINT = "Never edit migrations/"


@pytest.fixture(autouse=True)
def _files(repository):
    commit(repository, {name: numbered(name, 250) for name in "abcdef"})


def read(name, **part):
    return call("read", path=name, **part)


def some_lines(turn, count=20):
    return read("abcdef"[turn % 6], offset=turn % 200 + 1, limit=count)


def window(tokens):
    return f"[context]\nwindow = {tokens}\n"


def at(tokens, reply):
    """Say that the request was of that many tokens."""
    return [reply, usage(tokens, 10)]


def test_200_turns_in_8000_tokens_keep_their_constraint_and_replay(hive, serve):
    configure(window(8000))

    def work(turn, request):
        if turn == 198:
            return call("recall", search="a has value 7919 at")
        return some_lines(turn) if turn < 199 else "Done."

    server = serve({"bee-1": within(8000, work), "queen": within(8000, lambda *_: "A report.")})

    result = hive.json(*bees(1), "--constraint", CONSTRAINT, "--max-turns", 600)

    requests, compactions = server.of("bee-1"), edits(hive, "compact")
    assert (result["status"], len(requests)) == ("done", 200)
    assert all(CONSTRAINT in each.text and "focus 1" in each.text for each in requests)
    assert max(map(tokens_of, requests)) < 0.85 * 8000
    assert requests[-1].text.count(EARLIER_TURNS) == 1
    assert "a has value 7919 at 1" in requests[-1].last
    assert len(compactions) < 40
    assert max(len(each["removed"]) + len(each["edits"]) for each in compactions) < 100
    assert not server.refusals
    hive.assert_replays()


def test_a_constraint_and_a_correction_outlast_three_compactions(hive, serve):
    configure(window(8000))
    cues, claim, delivery = Cues(), "The rate is too high.", "Board: F1"

    def work(turn, request):
        if delivery in request.last:
            cues["delivered"].set()
            assert cues["retracted"].wait(120)
        elif not cues["delivered"].is_set():
            assert cues["noted"].wait(120)
        elif turn > 20:
            return "Done." if "Nothing that" in request.last else call("recall", search="too high")
        return some_lines(turn, 70)

    author = [
        READ,
        note(claim, RATE),
        cues.reply(call("withdraw", finding="F1", reason="No."), gives="noted", awaits="delivered"),
        cues.reply("Done.", gives="retracted"),
    ]
    server = serve({"bee-1": author, "bee-2": within(8000, work)})

    hive(*bees(2), "--constraint", CONSTRAINT)

    requests = server.of("bee-2")
    told = next(n for n, each in enumerate(requests) if "F1 is now retracted" in each.text)
    assert len(edits(hive, "compact")) >= 3
    assert all("F1 is now retracted" in each.text for each in requests[told:])
    assert CONSTRAINT in requests[-1].text
    assert delivery not in requests[-1].text
    assert requests[-1].text.count(claim) == 1, "only the correction names it"
    hive.assert_replays()


def test_a_result_larger_than_the_window_keeps_its_ends_and_can_be_paged(hive, serve):
    configure(window(8000))
    script = [call("shell", command="cat a b c"), follow_pointer, "Done."]

    def work(turn, request):
        return script[turn](request) if callable(script[turn]) else script[turn]

    server = serve({"bee-1": within(8000, work)})

    hive(*bees(1))

    _, clipped, paged = server.of("bee-1")
    start = results(clipped)[0].partition("\n[")[0]
    assert results(clipped)[0].endswith("at 249\n[exit code 0]")
    assert (numbered("a", 250) + numbered("b", 250)).startswith(start + results(paged)[-1][:2000])
    hive.assert_replays()


@pytest.mark.parametrize("way", HEEDED)
def test_the_judge_chooses_what_stays_word_for_word(hive, serve, way):
    reads = [read(name, limit=150) for name in "abcd"]
    server = serve({"bee-1": in_order(*reads, at(8400, read("e", limit=80)))})

    def is_needed(state, name):
        return 0.9 if state["items"][name].startswith("read: a") else 0.1

    with judged(hive, "context.compact", is_needed, way, window(10_000) + "compact_to = 0.65"):
        hive(*bees(1))

    whole = [text[2] for text in results(server.of("bee-1")[-1]) if "recall(" not in text]
    assert whole == (["a", "e"] if HEEDED[way] else ["d", "e"])
    hive.assert_replays()


@pytest.mark.parametrize("way", HEEDED)
def test_stale_results_are_forgotten_once_as_the_window_passes_half(hive, serve, way):
    early = [read("a"), read("b"), read("c"), read("a"), read("c", limit=5), read("d")]
    late = [at(51_000, read("e")), at(49_000, read("b")), at(52_000, read("f"))]
    server = serve({"bee-1": in_order(*early, *late)})

    def is_stale(state, name):
        return 0.9 if state["call"] in ("read: b", "read: d") else 0.5

    with judged(hive, "context.forget", is_stale, way, window(100_000)):
        hive(*bees(1))

    texts = results(server.of("bee-1")[-1])
    forgotten = [place for place, text in enumerate(texts) if text.startswith("[Stale")]
    assert forgotten == ([0, 1] if HEEDED[way] else [0])
    assert "\n" not in texts[0]
    assert len(edits(hive, "forget")) == 1
    hive.assert_replays()


@pytest.mark.parametrize(
    ("way", "answer", "told_at"),
    [
        ("active", "now", [1]),
        ("active", "never", []),
        ("shadow", "now", [3]),
        ("no answer", "now", [3]),
    ],
)
def test_a_filling_context_is_told_now_at_a_pause_or_never(hive, serve, way, answer, told_at):
    steps = [call("shell", command="touch x"), call("shell", command="touch y"), READ, read("a")]
    server = serve({"bee-1": [at(71_000, step) for step in steps]})

    with judged(hive, "notify.routing", lambda state, name: answer, way, window(100_000)):
        hive(*bees(1))

    assert [each.turn for each in server.of("bee-1") if FILLING_UP in each.last] == told_at
    hive.assert_replays()


@pytest.mark.parametrize("model", MODELS[:2])
def test_an_overflow_leads_to_compaction_and_one_retry(hive, serve, model):
    reads = [[thinking(f"Now {name}."), read(name)] for name in "abcd"]
    refusal = http_error(400, "prompt is too long: maximum context length")
    server = serve({"bee-1": in_order(*reads, refusal, "It is the rate.")})

    hive(*bees(1), "--model", model)

    *_, refused, retried = server.of("bee-1")
    assert len(retried.text) < 0.7 * len(refused.text)
    assert results(retried)[-1] == results(refused)[-1]
    assert of_type(hive.events(), "bee.finished")[0]["data"]["result"] == "It is the rate."
    assert not server.refusals
    hive.assert_replays()


@pytest.mark.parametrize(("before", "tries"), [([], 1), ([read("a"), read("b")], 2)])
def test_an_overflow_that_compaction_cannot_mend_fails_the_bee(hive, serve, before, tries):
    server = serve({"bee-1": attempts(*before, TOO_LONG)})

    hive(*bees(1), code=None)

    finish = of_type(hive.events(), "bee.finished")[0]["data"]
    assert len(server.of("bee-1")) == len(before) + tries
    assert finish["status"] == "failed"
    assert "[context] window" in finish["result"]
    hive.assert_replays()


def test_a_window_that_nobody_gave_is_learnt_from_an_overflow(hive, serve):
    configure("max_output = 500")
    model = within(8000, lambda turn, request: some_lines(turn, 40) if turn < 30 else "Done.")
    serve({"bee-1": model})

    hive(*bees(1))

    assert of_type(hive.events(), "bee.finished")[0]["data"]["status"] == "done"
    assert len(edits(hive, "overflow")) == 1
    assert edits(hive, "compact")


def test_the_queen_has_room_to_report_on_long_results(hive, serve):
    configure(window(8000))
    script = {f"bee-{n}": [numbered(f"bee {n}", 200)] for n in range(1, 7)}

    def answer(turn, request):
        return "A report." if turn else "\n".join(f"- focus {n}" for n in range(6))

    server = serve(script | {"queen": within(8000, answer)})

    assert "A report." in hive.json("run", "Why is the total wrong?")["report"]

    _, report = server.of("queen")
    assert report.messages[1][1].startswith(EARLIER_TURNS)
    assert "recall(event=" in report.last
    hive.assert_replays()


def test_a_goal_larger_than_the_window_keeps_its_ends_and_can_be_paged(hive, serve):
    configure(window(8000))
    goal = f"Explain this log.\n{numbered('log', 2000)}Be brief."

    def work(turn, request):
        return "Done." if turn else follow_pointer(request)

    server = serve({"bee-1": within(8000, work), "queen": within(8000, lambda *_: "A report.")})

    result = hive.json("run", goal, "--bee", "the rate", "--constraint", CONSTRAINT)

    clipped, paged = server.of("bee-1")
    assert all(each in clipped.text for each in ("Explain this", "Be brief.", CONSTRAINT))
    assert "log has value" in paged.last
    assert "A report." in result["report"]
    hive.assert_replays()


def test_a_long_chat_keeps_its_users_words_and_outlives_a_huge_paste(hive, serve):
    configure(window(8000))
    messages = [f"Tell me about part {number}." for number in range(7)]
    messages.insert(3, numbered("pasted", 2000))

    def answer(turn, request):
        if turn == len(messages):
            return call("recall", search="reply 0 has")
        return numbered(f"reply {turn}", 90)

    server = serve({"queen": within(8000, answer)})

    chat(hive, *messages, "What did you say first?")

    last = server.of("queen")[-1]
    assert all(message[:200] in last.text for message in messages)
    assert EARLIER_TURNS in last.text
    assert "(your reply): reply 0 has value 0" in last.last
    assert len(server.of("queen")) == len(messages) + 2, "no request was refused"
    hive.assert_replays()


def test_a_fork_at_each_event_around_a_compaction_sends_the_same_request(hive, serve):
    configure(window(8000))
    batch = [read(name, limit=70) for name in "abc"]

    def work(request):
        return "Done." if "recall(" in request.text else at(tokens_of(request), read("d", limit=99))

    server = serve({"bee-1": [batch, work, work, work]})
    parent = hive.json(*bees(1))["session"]
    compacted = server.of("bee-1")[-1]
    [edited] = of_type(hive.events(), "context.edited")

    for seq in range(edited["seq"] - 3, edited["seq"] + 2):
        hive("fork", parent, "--at", seq)
        assert server.of("bee-1")[-1].messages == compacted.messages
        hive.assert_replays()

    assert not server.refusals


def test_the_window_of_a_known_model_needs_no_setting(hive, serve):
    serve({})

    hive(*bees(1), "--model", "anthropic:claude-sonnet-4-5")

    assert hive.events()[0]["data"]["terms"]["windows"] == {"anthropic:claude-sonnet-4-5": 200_000}
