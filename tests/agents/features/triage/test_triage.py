"""The `triage` command as a whole: its options, its report, and its place among the others."""

import re
import signal
import subprocess
import sys

import pytest

from agents.features.triage.names import named_tests
from hive.cli import demo_repository
from hive.sessions.results import DemoReport
from tests.support.cli import Hive, wait_for
from tests.support.repository import commit, git, make_repository, write
from tests.support.triage import (
    CHECK,
    UNCONFINED,
    UNITTEST,
    checked,
    reproduces,
    scripted,
    triage,
    unit_test,
)

TWO_TESTS = """import unittest, shop
class T(unittest.TestCase):
    def test_rate(self): self.assertEqual(shop.RATE, 1)
    def test_rate_is_there(self): shop.OTHER
"""


@pytest.fixture
def broken(tmp_path):
    shop = scripted(tmp_path, "test $(cat value) = good || { echo 'Error: bad value'; exit 1; }\n")
    commit(shop, {"value": "bad"})
    return Hive(shop, {"HIVE_JUDGE": "none"})


def test_the_sample_has_four_causes_and_one_wrong_guess_is_retracted(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    demo_repository.build(untouched := tmp_path / "untouched")
    hive = Hive(shop := tmp_path / "shop")

    done = Hive(tmp_path)("demo", "shop", "--json", "--judge", "none")

    result = checked(hive, done)
    assert done.json.keys() == DemoReport.__required_keys__
    status = ("status", "--porcelain", "--ignored", "--branch")
    assert git(shop, *status) == git(untouched, *status)
    kinds = {
        name: result.finding_of(name)["cause"]["kind"]
        for name in ("test_invoice_date", "test_gross", "test_count", "test_shipping")
    }
    assert list(kinds.values()) == ["variable", "pollution", "uncommitted", "commit"]
    assert [x["commit"] for x in result.causes if x["commit"]] == [git(shop, "rev-parse", "HEAD~")]
    assert all(each["cause"]["confirmed"] and reproduces(each, shop) for each in result.findings)
    assert not any(word in result.report for word in ("bee", "token", "guess", "retract"))
    board = hive.findings()
    (guess,) = [each for each in board.values() if each["status"] == "retracted"]
    assert guess["cause"]["commit"] == git(shop, "rev-parse", "HEAD~3")
    assert guess["superseded_by"] == result.finding_of("test_invoice_date")["id"]
    corrections = [event["data"] for event in hive.events("--type", "correction.delivered")]
    assert (guess["id"], guess["bee"]) in [(each["finding"], each["to"]) for each in corrections]

    hive("retract", guess["superseded_by"], "--reason", "We run in UTC")

    assert hive.findings()[guess["id"]]["status"] == "retracted"
    report = hive.json("report")["report"]
    assert report.startswith("Triage looked into 4 failures and found 3 causes.")
    assert "time zone" not in report


def test_a_triage_that_is_killed_twice_resumes_to_the_same_cause(tmp_path):
    runs = tmp_path / "runs"
    runs.touch()
    shop = scripted(tmp_path, f"echo >> {runs}; sleep 0.1; test $(cat value) = good\n")
    culprit = commit(shop, {"value": "bad"})
    commit(shop, {"README": "Later"})
    hive = Hive(shop)

    for command, after in ((["run", *CHECK, "--judge", "none", *UNCONFINED], 2), (["resume"], 6)):
        with hive.warm.start(*command) as process:
            wait_for(lambda after=after: runs.stat().st_size >= after)
            process.kill()
        assert process.returncode == -signal.SIGKILL

    (finding,) = hive.json("resume")["findings"]
    assert (finding["cause"]["commit"], finding["grade"]) == (culprit, "reproduced")
    hive.assert_replays()


def test_a_failure_gives_progress_a_summary_and_an_exit_code_and_its_check_holds_until_mended(
    broken, tmp_path
):
    done = broken("triage", *CHECK, "--summary", tmp_path / "s.md", "--exit-code", code=1)

    assert "Run the suite\n" in done.err
    assert "Control run just before that commit\n" in done.err
    assert not re.search(r"\bbees?\b", done.err + done.out)
    assert "token" not in done.out
    assert (tmp_path / "s.md").read_text() == f"{broken.json('report')['report']}\n"
    assert broken.json("check", "--yes")["checks"][0]["holds"]

    write(broken.folder, {"value": "good"})

    assert not broken.json("check", "--yes", code=1)["checks"][0]["holds"]
    assert "**Now doubted: its check no longer shows" in broken.json("report")["report"]
    broken("triage", *CHECK, "--exit-code", code=0)


def test_a_spent_budget_reports_what_was_ruled_out_and_can_be_resumed(tmp_path):
    shop = make_repository(tmp_path / "shop", {"test_it.py": TWO_TESTS, "shop.py": "OTHER = 0\n"})
    commit(shop, {"shop.py": "RATE, OTHER = 1, 0\n"})
    culprit = commit(shop, {"shop.py": "RATE, OTHER = 2, 0\n"})
    hive = Hive(shop, {"HIVE_JUDGE": "none"})

    report = hive.json("triage", *UNITTEST, "--max-turns", 6, code=3)["report"]

    assert report.count("The budget ran out") == 1
    assert "`AssertionError: 2 != 1`. Ruled out: other tests (it fails alone)." in report
    (finding,) = hive.json("resume", "--max-turns", 100)["findings"]
    assert finding["cause"]["commit"] == culprit


@pytest.mark.parametrize("name", ["test_rate", "tests/test_it.py::T::test_rate", "T.test_rate"])
def test_a_test_may_be_named_in_several_ways(name):
    tests = ["tests.test_it.T.test_rate", "tests.test_it.T.test_rate_is_there"]
    assert named_tests([name], tests, "") == {tests[0]: name}


def test_a_named_test_is_the_only_one_explained(tmp_path):
    files = {"tests/test_it.py": TWO_TESTS, "shop.py": "RATE = 1\n", "tests/__init__.py": ""}
    shop = make_repository(tmp_path / "shop", files)
    commit(shop, {"shop.py": "RATE = 2\n"})
    (cause,) = triage(shop, "tests/test_it.py::T::test_rate", *UNITTEST).causes
    assert cause["tests"] == ["tests.test_it.T.test_rate"]


def test_a_junit_report_from_elsewhere_says_which_tests_to_explain(tmp_path):
    zone = unit_test("self.assertEqual(time.localtime(0).tm_hour, 0)", "time")
    shop = make_repository(tmp_path / "shop", {"test_zone.py": zone, "test_other.py": TWO_TESTS})
    junit = ["--junitxml", tmp_path / "ci.xml", "-p", "no:cacheprovider", "test_zone.py"]
    in_tokyo = ["env", "TZ=Asia/Tokyo", sys.executable, "-B", "-m", "pytest", *junit]
    subprocess.run(in_tokyo, cwd=shop, capture_output=True)

    result = triage(
        shop, "--junit", tmp_path / "ci.xml", "--test-command", "TZ=UTC python -m unittest"
    )

    assert result.summary == ("variable", None, True)
    assert result.causes[0]["tests"] == ["test_zone.T.test_it"]


def test_bad_input_is_refused_before_anything_runs(broken):
    write(broken.folder, {"cut.xml": "<testsuite><testcase", "pom.xml": "<project/>"})
    for options, words in [
        (["--good", "v9"], "--good 'v9' names no commit"),
        (["--good=--all"], "names no commit"),
        (["--junit", "nothing.xml"], "cannot be read"),
        (["--junit", "cut.xml"], "is not a JUnit report: it is not valid XML"),
        (["--junit", "pom.xml"], "no <testsuites>"),
        (["--summary", "nowhere/s.md"], "cannot be written"),
    ]:
        assert words in broken.refusal("triage", *options)
    assert broken.json("sessions")["sessions"] == []


def test_an_unknown_test_is_bad_input(tmp_path):
    shop = make_repository(tmp_path / "shop", {"test_it.py": unit_test("pass")})
    done = Hive(shop)("triage", "test_nothing", *UNITTEST, "--judge", "none", code=2)
    assert "There is no test `test_nothing` among those that `python -m unittest` runs" in done.err
