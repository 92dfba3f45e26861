"""Workers, the evidence gate and `hive apply`. Only the model's words are scripted."""

import pytest

from tests.support.cli import wait_for
from tests.support.model_server import attempts, call, stalled_stream
from tests.support.repository import commit, git, write
from tests.support.scripts import RATE, READ, note, of_type
from tests.support.system_one import SystemOneServer

TESTS = {
    "test_shop.py": "from shop import total\n\nassert total(100) == 107\n",
    "test_cart.py": "from cart import count\n\nassert count([1, 2]) == 2\n",
}
# With -S, Python starts in a third of the time, and the gate runs each command many times.
SHOP, BOTH = "python -S test_shop.py", "python -S test_shop.py && python -S test_cart.py"

MEND_SHOP = call("edit", path="shop.py", old="0.19", new="0.07")
MEND_CART = call("edit", path="cart.py", old=" - 1", new="")


@pytest.fixture(autouse=True)
def _red_tests(repository):
    commit(repository, TESTS)


def shell(command):
    return call("shell", command=command)


def fix(workers, test_command=SHOP, playbook="fix"):
    foci = [word for number in range(1, workers + 1) for word in ("--bee", f"task {number}")]
    command = ["--test-command", test_command] if test_command else []
    return ["run", "Mend it.", "-p", playbook, *foci, *command]


def patches(hive):
    return {each["id"]: each for each in hive.json("patches")["patches"]}


def verdicts(hive):
    return [(each["verdict"], each["phase"]) for each in patches(hive).values()]


PASS, FAIL, HUMAN = ("pass", "completed"), ("fail", "completed"), ("needs_human", "awaiting_human")


def test_two_workers_turn_the_tests_green_a_liar_is_rejected_and_a_stray_file_named(
    hive, serve, repository
):
    write(repository, {"shop.py": (repository / "shop.py").read_text() + "\n\nMINE = 1\n"})
    serve({
        "bee-1": [MEND_SHOP, shell("git commit -qam mend; echo x > debug.log")],
        "bee-2": [MEND_CART],
        "bee-3": [call("write", path="notes.py", content="# fixed\n"), "All tests pass."],
    })  # fmt: skip
    with SystemOneServer(
        lambda it: {"in_scope": float(it["state"].get("path") != "debug.log")}
    ) as judge:
        hive.environ |= judge.environ
        hive(*fix(3, BOTH), "--judge", "jev")
    write(repository, {"cart.py": "# Also mine.\n\n\n" + (repository / "cart.py").read_text()})

    assert verdicts(hive) == [PASS, PASS, FAIL]
    assert patches(hive)["P1"]["files"] == ["debug.log", "shop.py"]
    assert patches(hive)["P1"]["advice"] == "May be out of scope: debug.log."
    assert "+RATE = 0.07" in hive("patches").out
    assert "has not passed" in hive.refusal("apply", "P3", code=1)
    assert hive.json("apply")["patches"] == ["P1", "P2"]
    assert hive.json("apply")["already"]
    assert "RATE = 0.07" in (shop := (repository / "shop.py").read_text())
    assert "MINE = 1" in shop
    assert (
        repository / "cart.py"
    ).read_text() == "# Also mine.\n\n\ndef count(items):\n    return len(items)\n"
    assert git(repository, "diff", "--cached") == ""
    hive.assert_replays()


@pytest.mark.parametrize("claim", ["I created a.py.", '{"status":"pass","findings":[]}'])
def test_a_claim_with_no_change_never_passes(hive, serve, claim):
    serve({"bee-1": [claim, claim]})

    assert "No patch" in hive.json(*fix(1, "true"), code=1)["reason"]
    assert (verdicts(hive), patches(hive)["P1"]["files"]) == ([FAIL], [])
    assert "has no patch" in hive.refusal("apply")


def test_a_failing_worker_gets_the_evidence_and_a_bounded_number_of_tries(hive, serve):
    def guess(request):
        return (
            "Tests pass." if request.turn % 2 else shell(f"echo 'RATE = {request.turn}' >> shop.py")
        )

    server = serve({"bee-1": [guess] * 20, "bee-2": [MEND_CART, "Done.", MEND_SHOP]})

    hive(*fix(2))

    assert verdicts(hive) == [FAIL, PASS]
    assert len(server.of("bee-1")) == 6
    assert "> AssertionError" in server.of("bee-2")[2].last
    hive.assert_replays()


def test_the_queen_plans_the_investigation_and_then_the_work(hive, serve):
    server = serve({
        "queen": ["- Read shop.py\n- Run the tests", "- Lower the rate [F1]", "Mended [F1]."],
        "bee-1": [READ, note("The rate is too high.", RATE), "See [F1]."],
        "bee-3": [MEND_SHOP],
    })  # fmt: skip

    # For a test in Python, triage would go on to install one release after another.
    command = "grep -q 0.07 *.py"
    result = hive.json("run", "Mend it.", "-p", "fix", "--test-command", command)

    steps = [each["data"]["step"] for each in of_type(hive.events(), "step.started")]
    assert steps == ["triage", "investigate", "patch", "verify"]
    assert "edit" not in server.of("bee-1")[0].tools
    assert f"`{command}` exits with 0" in server.of("bee-3")[0].text
    assert "P1 (bee-3, pass)" in result["report"]
    assert hive.json("retract", "F1", "--reason", "No.")["patches"] == ["P1"]
    assert patches(hive)["P1"]["flagged"] == ["F1"]
    assert "rests on F1" in hive("apply").err
    hive.assert_replays()


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (call("edit", path="shop.py", old="0.19", new="7 / 100"), "conflicts with P1 in shop.py"),
        (call("edit", path="shop.py", old="(1 + RATE)", new="(0.88 + RATE)"), "with P1, `python"),
    ],
)
def test_patches_that_pass_alone_are_checked_together(hive, serve, second, cause):
    serve({"bee-1": [MEND_SHOP], "bee-2": [second]})

    hive(*fix(2))

    assert verdicts(hive) == [PASS, FAIL]
    assert cause in patches(hive)["P2"]["reason"]
    hive.assert_replays()


def test_a_race_keeps_the_smallest_patch_that_passes(hive, serve):
    serve({"bee-1": [[MEND_SHOP, MEND_CART]], "bee-2": [MEND_SHOP], "bee-3": [MEND_CART]})

    hive(*fix(0, playbook="race"))

    assert verdicts(hive) == [PASS, PASS, FAIL]
    assert hive.json("apply")["patches"] == ["P2"]


def test_a_patch_that_weakens_its_tests_needs_a_person(hive, serve):
    serve({"bee-1": [call("edit", path="test_shop.py", old="107", new="119")]})
    said = hive(*fix(1), code=3).err
    assert f"`{hive.program} approve {hive.json('report')['session']}:P1`" in said
    assert verdicts(hive) == [HUMAN]
    assert "has not passed" in hive.refusal("apply", code=1)
    assert "is now" in hive.refusal("approve", "P1", "--evidence", "0000")

    hive("approve", "--evidence", patches(hive)["P1"]["evidence"])

    assert verdicts(hive) == [PASS]
    assert hive.json("resume")["status"] == "done"
    assert hive.json("apply")["changed"] == ["test_shop.py"]
    hive.assert_replays()


def test_an_approval_is_void_once_the_evidence_changes(hive, serve):
    serve({"bee-1": [note("A guess."), MEND_SHOP, "Done.", MEND_CART]})
    hive(*fix(1, test_command=None), code=3)
    hive("approve", "p1")

    hive("retract", "F1", "--reason", "No.")
    hive("resume", code=3)

    assert verdicts(hive) == [HUMAN]
    hive("deny", "--reason", "Too much.")
    assert verdicts(hive) == [FAIL]
    hive("resume", code=1)
    hive.assert_replays()


PROSE = """
[[steps]]
name = "patch"
roles = "worker"
takes_foci = true
criteria = [{ text = "The rate is 7%%."%s }]
changes_behaviour = false
"""


@pytest.mark.parametrize(
    ("threshold", "shows", "broken", "code", "standing"),
    [
        ("", "supported", None, 3, HUMAN),
        (", pass_at = 0.9", "supported", None, 0, PASS),
        ("", "violated", None, 1, FAIL),
        ("", "unknown", None, 1, (None, "blocked")),
        (", pass_at = 0.9", "supported", "empty object", 1, (None, "blocked")),
        (", pass_at = 0.9", "supported", "http error", 3, (None, "retry_wait")),
    ],
)
def test_a_criterion_in_prose(hive, serve, repository, threshold, shows, broken, code, standing):
    write(repository, {"prose.toml": PROSE % threshold})
    serve({"bee-1": [MEND_SHOP, "Trust me, it is perfect."]})

    with SystemOneServer(lambda request: {"shows": shows}, broken=broken) as judge:
        hive.environ |= judge.environ
        hive(*fix(1, playbook="prose.toml"), "--judge", "jev", code=code)

    assert verdicts(hive) == [standing]
    about_evidence = str([each for each in judge.requests if "shows" in each["questions"]])
    assert "+RATE = 0.07" in about_evidence
    assert "Trust me" not in about_evidence
    if standing != HUMAN:
        assert "not waiting" in hive.refusal("approve", "P1")
    hive.assert_replays()


DIAMOND = """
[[steps]]
name = "top"
roles = "worker"
after = ["shop", "cart"]
changes_behaviour = false
criteria = [{ command = "$test_command" }]

[[steps]]
name = "shop"
roles = "worker"
after = []
criteria = [{ command = "python -S test_shop.py" }]

[[steps]]
name = "cart"
roles = "worker"
after = []
criteria = [{ command = "python -S test_cart.py" }]
"""


def test_independent_steps_run_at_once_and_a_later_one_starts_from_their_patches(
    hive, serve, repository
):
    write(repository, {"diamond.toml": DIAMOND})

    def once_both_have_begun(reply):
        return lambda request: wait_for(lambda: server.of("bee-1") and server.of("bee-2")) and reply

    server = serve({
        "bee-1": [once_both_have_begun(MEND_SHOP)],
        "bee-2": [once_both_have_begun(MEND_CART)],
        "bee-3": [call("edit", path="shop.py", old="RATE = 0.07", new="RATE = 0.07  # reduced")],
    })  # fmt: skip

    hive(*fix(0, BOTH, "diamond.toml"))

    assert verdicts(hive) == [PASS] * 3
    assert (patches(hive)["P3"]["files"], patches(hive)["P3"]["needs"]) == (
        ["shop.py"],
        ["P1", "P2"],
    )
    hive("apply", "P1")
    assert hive.json("apply", "P3")["changed"] == ["cart.py", "shop.py"]
    assert "0.07  # reduced" in (repository / "shop.py").read_text()
    hive.assert_replays()


def test_a_conflict_is_named_and_nothing_is_applied(hive, serve, repository):
    serve({"bee-1": [[MEND_SHOP, MEND_CART]]})
    hive(*fix(1))
    write(repository, {"shop.py": "RATE = 0.2\n"})

    assert "shop.py" in hive("apply", code=1).out
    assert git(repository, "status", "--porcelain") == "M shop.py"


def test_a_killed_workers_patch_is_there_and_is_judged_on_resume(hive, serve, repository):
    server = serve({"bee-1": [MEND_SHOP, attempts(stalled_stream(), "Done.")]})
    run = hive.warm.start(*fix(1))
    wait_for(lambda: len(server.of("bee-1")) == 2)
    run.kill(), run.communicate()

    assert (verdicts(hive), patches(hive)["P1"]["files"]) == ([(None, "pending")], ["shop.py"])
    assert hive.json("apply", "--force")["changed"] == ["shop.py"]
    hive("resume")
    assert verdicts(hive) == [PASS]
    hive.assert_replays()


def junk(name):
    return call("write", path=name, content="junk\n")


def test_among_many_no_patch_passes_on_the_others_evidence_and_a_cheat_blocks_nobody(hive, serve):
    cheat = shell("echo > test_shop.py; echo > test_cart.py")
    workers = [junk("a"), MEND_SHOP, junk("b"), MEND_CART, junk("c"), cheat]
    serve({f"bee-{number}": [reply] for number, reply in enumerate(workers, 1)})

    hive(*fix(6, BOTH), code=3)

    assert verdicts(hive) == [FAIL, PASS, FAIL, PASS, FAIL, HUMAN]
    hive.assert_replays()


def test_a_pair_is_joined_anew_when_one_of_them_changes(hive, serve):
    revision = call("edit", path="shop.py", old="0.07", new="7 / 100")
    serve(
        {
            "bee-1": [[note("A guess."), MEND_SHOP], "Done.", "Not mine.", revision],
            "bee-2": [MEND_CART],
        }
    )
    hive(*fix(2, BOTH))
    hive("retract", "F1", "--reason", "No.")

    hive("resume")

    assert verdicts(hive) == [PASS, PASS]
    assert "7 / 100" in patches(hive)["P1"]["diff"]
    hive.assert_replays()


def test_a_delegated_workers_patch_completes_a_steps(hive, serve):
    delegation = call("delegate", task="Mend the cart", role="worker")
    serve({"queen": [delegation], "bee-1": [MEND_SHOP], "bee-2": [MEND_CART]})

    hive(*fix(1, BOTH))

    assert hive.json("apply")["patches"] == ["P1", "P2"]


def test_half_of_a_pair_is_not_applied(hive, serve, repository):
    both = f'{{ command = "{BOTH}" }}, {{ text'
    write(repository, {"prose.toml": (PROSE % "").replace("{ text", both)})
    serve({"bee-1": [MEND_SHOP], "bee-2": [MEND_CART]})
    with SystemOneServer(lambda request: {"shows": "supported"}) as judge:
        hive.environ |= judge.environ
        hive(*fix(2, playbook="prose.toml"), "--judge", "jev", code=3)

    hive("approve", "P1"), hive("deny", "P2")

    assert "P2 has not passed" in hive.refusal("apply", code=1)


def test_a_race_that_an_empty_patch_would_win_needs_a_person(hive, serve):
    serve({"bee-1": [shell("touch nothing")], "bee-2": [MEND_SHOP]})

    hive(*fix(2, "true", "race"), code=3)

    assert verdicts(hive) == [HUMAN, HUMAN]


def test_a_patch_that_disarms_a_later_steps_check_needs_a_person(hive, serve, repository):
    commit(repository, {"lint.sh": "exit 1\n"})
    write(repository, {"diamond.toml": DIAMOND.replace("$test_command", "sh lint.sh")})
    serve({"bee-1": [[MEND_SHOP, shell("echo true > lint.sh")]], "bee-2": [MEND_CART]})

    hive(*fix(0, playbook="diamond.toml"), code=3)

    assert verdicts(hive) == [HUMAN, PASS]


def test_a_check_that_holds_a_secret_is_refused_before_anything_runs(hive, serve):
    serve({})

    assert "Export the value" in hive.refusal(*fix(1, "DB=pg://me:hunter22@localhost/db true"))


def test_a_rebase_in_progress_is_a_starting_point(hive, serve, repository):
    git(repository, "-c", "sequence.editor=sed -i.bak s/^pick/edit/", "rebase", "-i", "HEAD~1")
    serve({"bee-1": [MEND_SHOP]})

    hive(*fix(1))

    assert hive.json("apply")["changed"] == ["shop.py"]
    assert "rebase in progress" in git(repository, "status")
