"""The queen of a chat, in the user's checkout."""

import pytest

from agents.sandbox import detection
from tests.support.chatting import chat_once
from tests.support.installing import configure, use_judge, verdicts
from tests.support.model_server import call
from tests.support.repository import git
from tests.support.scripts import FIX_CART, RATE, READ, note, rate
from tests.support.system_one import SystemOneServer


def test_the_queen_leaves_gits_files_alone_and_no_long_output_in_the_checkout(
    hive, serve, repository
):
    (repository / ".env").write_text("DB_PASSWORD=correct-horse-battery\n")
    calls = [
        call("write", path=".git/hooks/pre-commit", content="x"),
        call("read", path=".env"),
        call("shell", command='python -c "import os; print(os.urandom(20000).hex())"'),
    ]
    server = serve({"queen": [calls, "Done."]})

    chat_once(hive, "Look around. I think that the password is correct-horse-battery.")

    told = server.of("queen")[1].last
    assert "git's or hive's own file" in told
    assert "correct-horse" not in hive("export").out
    assert git(repository, "status", "--porcelain", "--ignored").split() == ["??", ".env"]


@pytest.mark.skipif(not detection.find(), reason="needs a sandbox")
def test_in_the_sandbox_the_queen_writes_the_checkout_and_needs_a_yes_for_git(
    hive, serve, repository
):
    commands = ["touch made; touch .git/made; git status", "git add made && git commit -qm Made"]
    serve({"queen": [*(call("shell", command=each) for each in commands), "Done."]})

    session = chat_once(hive, "Make a file and commit it.", permissions="auto")

    assert (repository / "made").exists()
    assert not (repository / ".git/made").exists()
    assert "outside the sandbox" in session.approvals.waiting["queen"].request.reason
    hive("approve")
    hive("resume")
    assert git(repository, "log", "-1", "--format=%s") == "Made"


def test_a_worker_starts_from_the_checkout_as_it_is_and_its_patch_applies(hive, serve, repository):
    (repository / "check.py").write_text("import shop\nassert shop.RATE == 0.08\n")
    delegate = call("delegate", task="Raise the rate.", role="worker")
    worker = [READ, note("It is 7%.", "RATE = 0.07"), rate("0.07", "0.08"), "Raised [F1]."]

    def queen(request):
        steps = [rate("0.19", "0.07"), delegate]
        return steps[request.turn] if request.turn < 2 else "A worker has it [F1]."

    server = serve(lambda r: queen(r) if r.actor == "queen" else worker[r.turn])

    session = chat_once(
        hive,
        "Change the rate twice.",
        test_command="python check.py",
    )

    assert session.finish.status == "done"
    assert "Code judged its patch P1: pass" in server.of("queen")[-1].last
    assert hive.findings()["F1"]["delivered_to"] == ["queen"]
    hive("apply", "P1")
    assert "RATE = 0.08" in (repository / "shop.py").read_text()
    hive.assert_replays()


def test_an_idle_queen_hears_her_correction_with_the_next_message(hive, serve):
    steps = [call("delegate", task="Find the rate.", role="scout"), "Sent.", "It is 19%."]
    # The scout ends as stuck, so no result of its own rests on the finding and wakes it.
    server = serve({"queen": steps, "bee-1": [READ, note("It is 19%.", RATE), *[READ] * 5]})
    chat_once(hive, "What is the rate?")
    hive("retract", "F1", "--reason", "It has moved.")
    asked = len(server.requests)

    hive("resume")

    assert len(server.requests) == asked
    hive("chat", "Are you sure?", "--resume")
    assert "F1 is now retracted: It has moved." in server.of("queen")[-1].last
    hive.assert_replays()


def test_a_chat_stops_for_a_yes_and_then_resumes_and_forks(hive, serve, repository):
    server = serve({"queen": [FIX_CART, "Fixed.", "Sure."]})

    assert chat_once(hive, "Fix the cart.", permissions="ask").finish.status == "stopped"
    assert " - 1" in (repository / "cart.py").read_text()
    hive("approve")
    assert hive.json("resume")["report"] == "Fixed."
    assert " - 1" not in (repository / "cart.py").read_text()
    hive.assert_replays()

    hive("fork", "--at", len(hive.events()), "--instruction", "Thanks.")
    assert server.of("queen")[-1].last == "Thanks."
    assert hive.json("frame")["goal"] == "Fix the cart."
    assert f"Use `{hive.program} chat`" in hive.refusal("run", "-p", "chat", "Fix it.")
    hive.assert_replays()


MODES = [("active", None, True), ("shadow", None, False), ("active", "empty object", False)]


@pytest.mark.parametrize(("mode", "broken", "acts"), MODES)
def test_only_a_sure_preflight_gives_a_hint_and_a_thinking_level(hive, serve, mode, broken, acts):
    server = serve({"queen": ["It rounds."]})
    with SystemOneServer(
        lambda _: {"kind": "question", "thought": "high"}, broken=broken
    ) as judges:
        configure(f'adapt_thinking = true\n[points."input.preflight"]\nmode = "{mode}"\n')
        use_judge(hive, judges, "input.preflight")
        chat_once(hive, "What does total do?")

    turn = hive.events("--type", "turn.started")[0]
    assert ("reads as a question" in server.of("queen")[0].last) == acts
    assert (hive.json("show", turn["seq"], "--request")["thinking"] == "high") == acts
    assert len(verdicts(hive, "input.preflight")) == 1
    hive.assert_replays()


@pytest.mark.parametrize(("mode", "broken", "acts"), MODES)
def test_only_a_sure_dead_end_proposes_a_rewind(hive, serve, repository, mode, broken, acts):
    check = call("shell", command="grep -q 0.5 shop.py")
    tries = [[rate(f"0.1{n + 1}", f"0.1{n}"), check] for n in (8, 7, 6)]
    server = serve({"queen": [*tries, "I give up."]})
    with SystemOneServer(lambda _: {"is_dead_end": 0.9}, broken=broken) as judges:
        configure(f'[points."turn.rewind"]\nmode = "{mode}"\n')
        use_judge(hive, judges, "turn.rewind")
        chat_once(hive, "Make the check pass.")

    assert [e["data"]["checkpoint"] for e in hive.events("--type", "rewind")] == ["C1"] * acts
    assert ("dead end" in server.of("queen")[-1].last) == acts
    assert "RATE = 0.16" in (repository / "shop.py").read_text()
    hive.assert_replays()
