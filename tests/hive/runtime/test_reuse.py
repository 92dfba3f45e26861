"""A run on a question that was asked before."""

import pytest

from tests.support.cli import wait_for
from tests.support.installing import configure, use_judge
from tests.support.model_server import call
from tests.support.scripts import RATE, READ, bees, note, rate
from tests.support.system_one import SystemOneServer

AGAIN = ["run", "why is the total so wrong", "--bee", "more"]
IDLE = {"bee-1": ["Nothing new."], "bee-2": ["Nor here."], "queen": ["As before [F1].", "So [F1]."]}


@pytest.fixture
def first(hive, serve):
    looks = [READ, call("read", path="cart.py"), call("shell", command="expr 6000 + 66")]
    notes = [
        note("The rate is 19%.", RATE),
        note("The count is off by one.", "len(items) - 1"),
        note("So the total rounds late.", "round(net * (1 + RATE), 2)", builds_on=["F2"]),
        note("The sum is right.", "6066"),
        note("It may be the moon."),
    ]
    serve({"bee-1": [looks, notes, "Done."], "queen": ["So."]})
    return hive.json(*bees(1))["session"]


def texts(report):
    return [each["text"] for each in report["findings"]]


def test_a_run_reuses_what_is_verified_and_still_true_of_the_code(hive, serve, repository, first):
    server = serve(IDLE)
    same = hive.json(*AGAIN)
    assert len(same["findings"]) == 4
    assert "The rate is 19%." in server.of("bee-1")[0].last
    assert f"(reused from {first}:F1, quoted)" in same["report"]
    assert f"event {first}:" in hive("why", "F1").out
    hive.assert_replays()

    assert not hive.json(*AGAIN, "--fresh")["findings"]
    assert not hive.json("run", "Where is the licence?", "--bee", "docs")["findings"]
    (repository / "cart.py").write_text("def count(items):\n    return len(items)\n")
    assert texts(hive.json(*AGAIN)) == ["The rate is 19%."]


def test_retracting_the_original_reaches_every_copy_and_restoring_does_too(hive, serve, first):
    serve(IDLE)
    second, third = (hive.json(*AGAIN)["session"] for _ in range(2))

    done = hive.json("retract", f"{first}:F2", "--reason", "It is meant so.")

    assert done["copies"] == [f"{second}:F2", f"{third}:F2"]
    standing = hive.findings(third)
    assert (standing["F2"]["status"], standing["F3"]["status"]) == ("retracted", "doubted")
    assert "It is meant so." in standing["F2"]["reason"]
    assert texts(hive.json(*AGAIN)) == ["The rate is 19%.", "The sum is right."]
    assert f"its original, {first}:F2" in hive.refusal("restore", f"{third}:F2")
    hive("restore", f"{first}:F2")
    assert hive.findings(third)["F3"]["status"] == "active"
    hive.assert_replays(third)


def test_a_bees_retraction_reaches_a_copy_while_its_own_session_still_runs(
    hive, serve, monkeypatch
):
    monkeypatch.setattr("hive.runtime.driver.RECHECK_SECONDS", 0.05)
    later = []

    def await_the_copys_fall(request):
        wait_for(lambda: "retracted" in hive.warm.process("board", later[0], "--all").out)
        return "Done."

    withdraw = call("withdraw", finding="F1", reason="It is the old rate.")
    serve({"bee-1": [READ, note("The rate is 19%.", RATE)], "queen": ["So."]})
    first = hive.json(*bees(1), "--max-turns", 3, code=3)["session"]
    serve(IDLE)
    later.append(hive.json(*AGAIN)["session"])

    serve({"bee-1": [None, None, withdraw, await_the_copys_fall]})
    hive("resume", first, "--max-turns", 9)

    assert "It is the old rate." in hive.findings(later[0])["F1"]["reason"]


def test_a_fork_does_not_hide_a_finding_from_a_retraction_in_its_parent(hive, serve, first):
    serve(IDLE)
    hive("fork", "--at", len(hive.events()))
    later = hive.json(*AGAIN)["session"]
    hive("retract", f"{later}:F1", "--reason", "Not here.")

    hive("retract", f"{first}:F1", "--reason", "Nor there.")

    assert hive.json("retract", f"{first}:F4", "--reason", "No.")["copies"] == [f"{later}:F4"]
    assert f"its original, {first}:F1" in hive.refusal("restore", f"{later}:F1")
    hive("prune", later)
    assert texts(hive.json(*AGAIN)) == ["The count is off by one.", "So the total rounds late."]


def test_what_a_worker_saw_after_its_own_edit_is_not_reused(hive, serve):
    check = call("shell", command="python -c 'import shop; print(shop.total(1000))'")
    notes = [note("The cart is off.", "len(items) - 1"), note("The total is right.", "1070.0")]
    looks = [rate("0.19", "0.07"), check, call("read", path="cart.py")]
    serve({"bee-1": [looks, notes, "Done."], "queen": ["So."]})
    assert len(hive.json(*bees(1), "-p", "fix", code=None)["findings"]) == 2

    serve(IDLE)
    assert texts(hive.json(*AGAIN)) == ["The cart is off."]


@pytest.mark.parametrize(
    ("mode", "yes", "is_skipped"),
    [("active", 0.95, True), ("active", 0.85, False), ("shadow", 0.95, False)],
)
def test_only_a_very_sure_answer_skips_the_swarm(hive, serve, first, mode, yes, is_skipped):
    server = serve(IDLE | {"queen": ["So [F1]."] * 4})
    with SystemOneServer(lambda _: {"is_answered": yes}) as judges:
        configure(f'[points."swarm.needed"]\nmode = "{mode}"\n')
        use_judge(hive, judges, "swarm.needed")
        report = hive.json("run", "Why is the total wrong?")

        assert bool(server.of("bee-1")) != is_skipped
        assert ("No bee was sent" in report["report"]) == is_skipped
        assert "The rate is 19%." in server.of("queen")[0].last
        if is_skipped:
            hive("retract", f"{first}:F1", "--reason", "Wrong.")
            hive("resume")
            assert server.of("bee-1")
    hive.assert_replays()
