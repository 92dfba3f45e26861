"""Findings that prove themselves: a note's check, the queen's, and `hive check`."""

import shutil

import pytest

from tests.support.model_server import call
from tests.support.repository import commit, git, write
from tests.support.scripts import RATE, READ, bees, note

COUNT = "python -B -c 'import cart; print(\"count:\", cart.count([1, 2, 3]))'"
SHORT = note("count() is one short.", "count: 2", check=COUNT)
MENDED = {"cart.py": "def count(items):\n    return len(items)\n"}


def grades(hive):
    return [each["grade"] for each in hive.findings().values()]


def test_a_check_that_prints_the_quotes_makes_a_finding_reproduced(hive, serve):
    notes = [SHORT, note("It is 19%.", RATE), note("It is the moon.")]
    serve({"bee-1": [READ, notes], "queen": ["It is short [F1]."]})

    result = hive.json(*bees(1))

    assert [(each["grade"], each["verified"]) for each in result["findings"]] == [
        ("reproduced", True),
        ("quoted", True),
        ("claimed", False),
    ]
    assert "[F1] (bee-1, reproduced) count() is one short." in result["report"]
    assert "It is 19%." not in result["report"]
    assert COUNT in hive("why", "F1").out
    assert "verified" not in hive("board").out + hive("log").out + result["report"]
    hive.assert_replays()


def test_a_failed_check_publishes_nothing_and_returns_the_real_output(hive, serve):
    wrong = note("count() is right.", "count: 3", check=COUNT)
    partly = note("count() is short.", "count: 2", "count: 0", check=COUNT)
    server = serve({"bee-1": [[wrong, partly]]})

    hive(*bees(1))

    assert not hive.findings()
    assert server.of("bee-1")[1].last.count("count: 2\n[exit code 0]") == 2


def test_echoed_or_planted_words_prove_nothing(hive, serve):
    checks = [
        ("echo the cart is broken", ""),
        ("echo dGhlIGNhcnQgaXMgYnJva2Vu | base64 -d", ""),
        ("python -c \"import cart; print('the cart is broken')\"", ""),
        ("cat proof.txt", ""),
        ("cat proof.txt", "edits"),
        ("above", ""),
    ]
    plant = call("shell", command="echo the cart is broken > proof.txt")
    proofs = [
        note("It is broken.", "the cart is broken", check=check, check_in=check_in)
        for check, check_in in checks
    ]
    server = serve({"bee-1": [[plant, call("shell", command="cat proof.txt")], proofs]})

    hive(*bees(1))

    assert not hive.findings()
    assert server.of("bee-1")[2].last.count("Nothing was published") == len(checks)


def test_one_run_of_a_command_that_the_bee_points_at_backs_several_notes(hive, serve):
    both = f"{COUNT}; python -B -c 'import shop; print(shop.total(10), shop.__file__)'"

    def notes(request):
        with_its_own_path = request.last.splitlines()[1]
        return [
            note("count() is one short.", "count: 2", check="above"),
            note("The total has 19% on it.", with_its_own_path, RATE, check=True),
        ]

    serve({"bee-1": [[call("shell", command=both), READ, call("shell", command="ls")], notes]})

    hive(*bees(1))

    assert grades(hive) == ["reproduced", "reproduced"]
    assert [each["data"]["check"]["command"] for each in hive.events("--type", "check")] == [both]
    hive.assert_replays()


def test_a_check_can_need_the_bees_edits_or_another_commit(hive, serve, repository):
    first = git(repository, "rev-parse", "HEAD").strip()
    commit(repository, {"cart.py": "def count(items):\n    return len(items) * 2\n"})
    notes = [
        note("Without the factor it is right.", "count: 3", check=COUNT),
        note("Without the factor it is right.", "count: 3", check=COUNT, check_in="edits"),
        note("Before, it was short.", "count: 2", check=COUNT, check_in="HEAD~1"),
        note("Long ago.", "count: 2", check=COUNT, check_in="--nowhere"),
    ]
    server = serve({"bee-1": [call("shell", command="sed -i 's/ \\* 2//' cart.py"), notes]})

    hive(*bees(1))

    assert grades(hive) == ["reproduced", "reproduced"]
    assert "'--nowhere' could not be checked out" in server.of("bee-1")[2].last
    assert hive.events("--type", "finding.proposed")[1]["data"]["check"]["commit"] == first
    commit(repository, {"other.py": "x = 1\n"})
    assert [each["holds"] for each in hive.json("check")["checks"]] == [True, True]
    write(repository, {"cart.py": "def count(items):\n    return 0\n"})
    assert [each["holds"] for each in hive.json("check", code=1)["checks"]] == [False, True]


def test_a_check_needs_the_permission_of_any_command_then_and_later(hive, serve):
    serve({"bee-1": [note("count() is one short.", "count: 2", check=f"rm -rf ../x; {COUNT}")]})
    hive.environ["HIVE_PERMISSIONS"] = "auto"

    [approval] = hive.json(*bees(1), code=3)["approvals"]
    assert "rm -rf" in approval["action"]
    assert not hive.events("--type", "check")
    hive("approve")
    hive("resume")

    assert grades(hive) == ["reproduced"]
    [unasked] = hive.json("check", code=3)["checks"]
    assert unasked["holds"] is None
    assert hive.json("check", "--yes")["checks"][0]["holds"]
    hive.assert_replays()


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs the sandbox")
def test_a_check_with_a_here_document_runs_unasked_and_in_the_sandbox(hive, serve, tmp_path):
    script = f"touch {tmp_path}/out; python -B - <<'EOF'\n"
    script += "import cart\nprint(cart.count('abc'), 'of 3')\nEOF"
    serve({"bee-1": [note("count() is one short.", "2 of 3", check=script)]})
    hive.environ["HIVE_PERMISSIONS"] = "auto"

    hive(*bees(1))

    assert grades(hive) == ["reproduced"]
    assert hive.json("check")["checks"][0]["holds"]
    assert not (tmp_path / "out").exists()


def test_hive_check_doubts_what_todays_files_no_longer_show(hive, serve, repository):
    serve({"bee-1": [[SHORT, note("So totals are low.", builds_on=["F1"])]]})
    session = hive.json(*bees(1))["session"]
    original = (repository / "cart.py").read_text()

    def outcome(code):
        result = hive.json("check", code=code)
        assert result["session"] == session
        [each] = result["checks"]
        return each["finding"], each["holds"], [f["status"] for f in hive.findings().values()]

    assert outcome(0) == ("F1", True, ["active", "active"])
    write(repository, MENDED)
    assert outcome(1) == ("F1", False, ["doubted", "doubted"])
    assert "count: 3" in hive("check", code=1).out
    write(repository, {"cart.py": original})
    assert outcome(0) == ("F1", True, ["active", "active"])
    assert len(hive.json("sessions")["sessions"]) == 1
    assert not git(repository, "status", "--porcelain").strip()
    hive.assert_replays()


def test_a_failed_check_is_not_undone_by_a_bee_that_has_the_old_files(hive, serve, repository):
    on_head = note("count() is one short.", "count: 2", check=COUNT, check_in="HEAD")
    serve({"bee-1": [on_head, "See [F1].", on_head]})
    hive(*bees(1))
    write(repository, MENDED)
    hive("check", code=1)

    hive("resume")

    assert hive.events("--type", "bee.woken")
    assert hive.findings()["F1"]["status"] == "doubted"


def test_a_review_of_another_branch_is_checked_only_there(hive, serve, repository):
    git(repository, "switch", "--quiet", "--create", "topic")
    commit(repository, MENDED)
    git(repository, "switch", "--quiet", "-")
    serve({"bee-1": [note("It now counts all.", "count: 3", check=COUNT)]})
    hive("run", "topic", "-p", "review")

    assert "another branch" in hive.refusal("check")
    git(repository, "switch", "--quiet", "topic")
    assert hive.json("check")["checks"][0]["holds"]


def test_a_finding_whose_check_held_on_todays_files_is_reused(hive, serve, repository):
    serve({"bee-1": [SHORT]})
    first = hive.json(*bees(1))["session"]
    serve({})
    commit(repository, {"other.py": "x = 1\n"})
    assert not hive.json(*bees(1))["findings"]

    hive("check", first)

    assert [each["grade"] for each in hive.json(*bees(1))["findings"]] == ["reproduced"]


def test_the_queen_checks_retracts_and_looks_before_she_reports(hive, serve):
    notes = [
        note("count() is one short.", "len(items) - 1"),
        note("count() is right.", guess=True),
        note("total() adds 7%.", RATE),
    ]
    total = "python -B -c 'import shop; print(\"total:\", shop.total(100))'"
    checks = [
        call("check", finding="F1", check=COUNT, evidence=["count: 2"]),
        call("check", finding="F3", check=total, evidence=["total: 107.0"]),
        call("retract", finding="F2", overturned_by="F1", reason="It gives 2 for three items."),
        call("retract", finding="F1", overturned_by="F3", reason="I feel so."),
        call("grep", pattern="RATE ="),
    ]
    wrong = call("retract", finding="F3", evidence=["total: 119.0"], reason="It adds 19%.")
    server = serve({
        "bee-1": [[READ, call("read", path="cart.py")], notes, "See [F1] [F2] [F3]."],
        "queen": [checks, wrong, "It is one short [F1]."],
    })  # fmt: skip

    report = hive.json(*bees(1))["report"]

    seen = server.of("queen")[1].last
    assert all(each in seen for each in ("total: 119.0", "F1 is reproduced, and stands", RATE))
    assert report.startswith("It is one short [F1].\n\n## Findings\n\n- [F1] (bee-1, reproduced)")
    assert "Retracted: superseded by F1: It gives 2 for three items." in report
    assert "Retracted: queen found it wrong: It adds 19%." in report
    assert "Results in doubt" not in report
    assert not hive.events("--type", "bee.woken")
    hive.assert_replays()
