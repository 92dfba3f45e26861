"""Outside agents in a swarm: the board, the gate, the budget, and going on later."""

import signal

import pytest

from hive import InputError
from tests.support.cli import wait_for
from tests.support.model_server import call
from tests.support.outside import HANG, end, hives, own, run, silently, spend, together
from tests.support.scripts import CART_TEST, RATE, Cues, bees, of_type

TOTAL = "python -c 'import shop; print(shop.total(100))'"


def note(text, *evidence, **more):
    return hives("note", text=text, evidence=list(evidence), **more)


def test_a_swarm_needs_no_model_and_corrects_each_agent_by_the_way_that_it_has(hive, play):
    cues = Cues()
    refutation = note("The rate is 19%.", "119.0", check="above", supersedes="F1")

    def holder(name, then):
        return [
            cues.reply(hives("board"), awaits="claimed"),
            cues.reply(then, gives=f"{name} read", awaits="retracted"),
        ]

    agents = play({
        "queen": ["- one\n- two\n- three\n- four", "No.", "No.", "No."],
        "bee-1": [note("The rate is 7%."), cues.reply("It is 7% [F1].", gives="claimed")],
        "bee-2": [*holder("able", run("ls")), run("sleep 1"), "Steered."],
        "bee-3": [*holder("plain", "It is 7%."), "It is 19%."],
        "bee-4": [
            cues.reply(run(TOTAL, asks=False), awaits="able read"),
            cues.reply(refutation, awaits="plain read"),
            cues.reply("It is 19% [F2].", gives="retracted"),
        ],
    })  # fmt: skip
    report = hive.json("run", "Why is the total wrong?", "--agent", "Plain, able")
    findings, events = hive.findings(), hive.events()
    assert (findings["F1"]["status"], findings["F2"]["grade"]) == ("retracted", "reproduced")
    spawned = [each["data"]["agent"] for each in of_type(events, "bee.spawned")]
    assert spawned == ["plain", "able"] * 2
    assert set(agents.tools["bee-1"]) == {"note", "withdraw", "board", "settle", "shell", "triage"}
    # One is woken, one is steered, and one may not finish before it has been told.
    for bee in ("bee-1", "bee-2", "bee-3"):
        assert "Correction: F1 is now retracted" in "".join(agents.heard[bee][2:]), bee
    assert len(agents.heard["bee-2"]) == 4
    finishes = [each for each in of_type(events, "bee.finished") if each["actor"] == "bee-3"]
    assert [each["data"]["result"] for each in finishes] == ["It is 19%."]
    assert report["usage"]["cost"] is None
    assert "shop.total(100)" in hive("why", "F2").out
    agents.define({name: {"command": ["/nowhere"]} for name in ("plain", "able")})
    hive.assert_replays()


def test_a_goal_that_nothing_could_confirm_is_refused_during_the_run_too(hive, play):
    refusals = []

    def set_a_goal(heard):
        with pytest.raises(InputError) as refused:
            hive.aside("say", "the tests pass", kind="until")
        refusals.append(str(refused.value))
        return "Done."

    play({"bee-1": [set_a_goal]})
    hive(*bees(1), "--agent", "plain")
    assert "could confirm --until" in refusals[0]


def test_a_quote_counts_if_it_was_reported_or_is_in_a_file_that_the_agent_left_alone(hive, play):
    hive.environ["SHOP_TOKEN"] = secret = "sk-live-4f9a8b7c6d5e4f3a2b1c"
    play({"bee-1": [
        note("From a file.", RATE),
        run(TOTAL, asks=False),
        note("From a result.", "119.0"),
        note("Made up.", "RATE = 0.07"),
        silently("echo 'the rate was never applied' > notes.txt"),
        note("Its own words.", "the rate was never applied"),
        own("think", "printf '%s' 'so says ' 'a sub-agent'", asks=False),
        note("Its helper's words.", "so says a sub-agent"),
        run(f"echo {secret}"),
        f"The token is {secret}.",
    ]})  # fmt: skip
    hive(*bees(1), "--agent", "plain")
    findings = list(hive.findings().values())
    assert [each["grade"] for each in findings] == ["quoted"] * 2 + ["claimed"] * 3
    assert "shop.py" in hive("why", "F1").out
    assert secret not in hive("log", "--json").out
    hive.assert_replays()


def test_a_race_with_hives_own_bee_keeps_the_patch_that_is_proven(hive, play, serve, repository):
    serve({"bee-2": [call("write", path="notes.md", content="Fixed.\n"), "Fixed."]})
    fix = "sed -i.old 's/ - 1//' cart.py && rm cart.py.old"
    agents = play({"bee-1": [own("edit", "echo >> shop.py", path="shop.py"), "Ok.", silently(fix)]})
    hive(*bees(2), "-p", "race", "--agent", "able,hive", "--test-command", CART_TEST)
    assert "Your patch has not passed" in agents.heard["bee-1"][2]
    assert [each["data"]["is_continued"] for each in of_type(hive.events(), "agent.started")] == [
        False,
        True,
    ]
    assert " - 1" in (repository / "cart.py").read_text()
    hive("apply")
    assert " - 1" not in (repository / "cart.py").read_text()
    assert not (repository / "notes.md").exists()
    hive.assert_replays()


def test_calls_of_one_reply_run_in_their_order_whichever_asks_first(hive, play):
    edit = own("edit", "echo edited > cart.py", path="cart.py")
    agents = play({"bee-1": [together(edit, run("cat cart.py"))]})
    hive(*bees(1), "--agent", "plain")
    assert agents.heard["bee-1"][1].strip() == "edited"


def test_turns_time_and_reported_cost_stop_an_agent(hive, play):
    agents = play({"bee-1": [run("ls", asks=False)] * 500, "queen": [spend(0.01), "Little."]})
    report = hive.json(*bees(1), "--agent", "plain", "--max-turns", "4", code=3)
    assert "--max-turns" in report["reason"]
    assert report["usage"]["turns"] <= 4
    hive.assert_replays()
    agents.heard.clear()
    agents.script["bee-1"] = [spend(0.5), run("ls"), spend(0.9), run("ls"), HANG]
    report = hive.json(*bees(1), "--agent", "plain", "--max-cost", "1", code=3)
    assert "--max-cost" in report["reason"]
    assert report["usage"]["cost"] == 0.9
    agents.heard.clear()
    agents.script["bee-1"] = [HANG]
    report = hive.json(*bees(1), "--agent", "plain", "--max-time", "3s", code=3)
    assert "--max-time" in report["reason"]
    hive.assert_replays()


def test_a_reply_that_is_cut_empty_or_refused_is_never_a_result(hive, play):
    play({
        "bee-1": [end("max_tokens", "The cause is"), "", "The cause is the rate."],
        "bee-2": [""] * 9,
        "bee-3": [end("refusal", "Not this.")],
    })  # fmt: skip
    hive(*bees(3), "--agent", "plain")
    finishes = {each["actor"]: each["data"] for each in of_type(hive.events(), "bee.finished")}
    endings = [(each["status"], each["result"]) for _, each in sorted(finishes.items())]
    assert endings == [
        ("done", "The cause is the rate."),
        ("failed", "plain gave no result (end_turn)."),
        ("failed", "plain refused. Not this."),
    ]


def test_resume_and_fork_go_on_from_the_files_and_from_a_session_that_knows_no_more(hive, play):
    steps = [run("echo draft > work.txt"), HANG, run("cat work.txt"), "Done."]
    agents = play({"bee-1": steps, "bee-2": steps})
    running = hive.warm.start(*bees(2), "--agent", "able,plain")
    wait_for(lambda: [len(agents.heard[bee]) for bee in ("bee-1", "bee-2")] == [2, 2])
    wait_for(lambda: hive("log", "--type", "turn.started").out.count("\n") == 4)
    running.send_signal(signal.SIGINT)
    running.communicate(timeout=60)
    first, end_of_first = hive.json("report", code=None)["session"], hive.events()[-1]["seq"]

    def goes_on(*command):
        for bee in ("bee-1", "bee-2"):
            del agents.heard[bee][2:]
        session = hive.json(*command)["session"]
        for bee in ("bee-1", "bee-2"):
            assert "draft" in agents.heard[bee][3]
        assert "echo draft > work.txt" in agents.heard["bee-2"][2]  # It cannot load a session.
        hive.assert_replays(session)
        starts = of_type(hive.events(session), "agent.started")
        started = [each["data"] for each in starts if each["actor"] == "bee-1"][-1]
        return started["is_continued"], started["session"].count("copy-of")

    assert goes_on("fork", first, "--at", end_of_first) == (True, 1)
    assert goes_on("resume", first) == (True, 0)
    assert goes_on("fork", first, "--at", end_of_first) == (False, 0)
