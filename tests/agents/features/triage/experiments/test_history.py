import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.features.triage.experiments.bisection import next_to_try
from tests.support.repository import commit, git, make_repository, write
from tests.support.triage import CHECK, UNITTEST, reproduces, scripted, triage, unit_test

RATE_TEST = unit_test("self.assertEqual(shop.RATE, 1)", "shop")


def pad(shop, count, date="2025-03-07T12:00:00Z"):
    """Add commits that change nothing that is tested, faster than `git commit` could."""
    when = subprocess.check_output(["date", "-d", date, "+%s"], text=True).strip()
    entries = (
        f"commit refs/heads/main\ncommitter T <t@example.invalid> {when} +0000\ndata 3\nPad\n"
        + ("from refs/heads/main^0\n" if not number else "")
        + f"M 644 inline pad.c\ndata {len(str(number))}\n{number}\n"
        for number in range(count)
    )
    subprocess.run(["git", "fast-import", "--quiet"], cwd=shop, input="".join(entries), text=True)
    git(shop, "reset", "--quiet", "--hard")


@given(st.integers(1, 3000), st.data())
def test_halving_ends_at_the_sought_commit_in_few_runs(length, data):
    sought = data.draw(st.integers(0, length - 1))
    weights = data.draw(st.lists(st.sampled_from([1, 10, 40]), max_size=30))
    newer, older, runs = 0, length, 0
    while older - newer > 1:
        index = next_to_try(weights, 0, newer, older, is_open=older == length)
        assert newer < index < older
        newer, older, runs = (
            (index, older, runs + 1) if index <= sought else (newer, index, runs + 1)
        )
    assert (newer, runs <= 20) == (sought, True)


def test_a_regression_is_reported_with_its_error_author_date_and_lines(tmp_path, monkeypatch):
    shop = make_repository(tmp_path / "shop", {"shop.py": "RATE = 1\n", "test_it.py": RATE_TEST})
    pad(shop, 40)
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2025-03-08T12:00:00Z")
    culprit = commit(shop, {"shop.py": "RATE = 2\n"}, "Raise the `rate` <b>")
    pad(shop, 15)

    result = triage(shop, *UNITTEST)

    assert result.causes == [
        {
            "kind": "commit",
            "tests": ["test_it.T.test_it"],
            "commit": culprit,
            "error": "AssertionError: 2 != 1",
            "confirmed": True,
        }
    ]
    (finding,) = result.findings
    assert finding["check"] == "python -m unittest test_it.T.test_it"
    assert "`AssertionError: 2 != 1` because of commit" in finding["text"]
    assert "by `Test` on 2025-03-08" in finding["text"]
    assert "`` Raise the `rate` <b> ``" in result.report
    assert "-RATE = 1\n+RATE = 2" in result.report
    assert result.runs <= 15
    assert reproduces(finding, shop)


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_new_test_and_its_data_are_carried_back_to_the_old_bug(tmp_path, is_committed):
    shop = make_repository(tmp_path / "shop", {"shop.py": "", "tests/__init__.py": ""})
    commit(shop, {"shop.py": "RATE = 1\n"})
    culprit = commit(shop, {"shop.py": "RATE = 2\n"})
    pad(shop, 5)
    test = unit_test("self.assertEqual(shop.RATE, int(open('tests/rate.txt').read()))", "shop")
    (commit if is_committed else write)(shop, {"tests/test_it.py": test, "tests/rate.txt": "1"})

    assert triage(shop, *UNITTEST).summary == ("commit", culprit, True)


def test_only_the_new_lines_go_back_to_where_todays_file_cannot_load(tmp_path):
    old = "from shop import RATE\n\n\n\n\n" + unit_test("pass")
    shop = make_repository(tmp_path / "shop", {"shop.py": "RATE = 1\n", "test_it.py": old})
    culprit = commit(shop, {"shop.py": "RATE = 2\n"})
    newer = old.replace("RATE", "RATE, TAX")
    commit(shop, {"shop.py": "RATE = 2\nTAX = 0\n", "test_it.py": newer})
    write(shop, {"test_it.py": newer + "    def test_rate(self): assert RATE == 1\n"})

    assert triage(shop, *UNITTEST).summary == ("commit", culprit, True)


@pytest.mark.parametrize("earlier", [None, RATE_TEST.replace("1)", "2)")])
def test_a_test_that_never_passed_is_traced_to_its_commit_and_is_not_confirmed(tmp_path, earlier):
    shop = make_repository(
        tmp_path / "shop", {"shop.py": "RATE = 2\n", "test_it.py": earlier or ""}
    )
    pad(shop, 2)
    added = commit(shop, {"test_it.py": RATE_TEST})
    pad(shop, 2)

    result = triage(shop, *UNITTEST)

    assert result.summary == ("never_passed", added, False)
    assert result.runs <= 25


def test_commits_that_cannot_run_the_test_are_stepped_over(tmp_path):
    shop = make_repository(tmp_path / "shop", {"shop.py": "RATE = 1\n", "test_it.py": RATE_TEST})
    culprit = commit(shop, {"shop.py": "RATE = 2\n"})
    commit(shop, {"shop.py": "RATE = (\n"})
    commit(shop, {"shop.py": "RATE = (2)\n"})

    assert triage(shop, *UNITTEST).summary == ("commit", culprit, True)


def test_a_commit_that_gave_another_error_is_only_a_suspect(tmp_path):
    shop = make_repository(tmp_path / "shop", {"shop.py": "RATE = 1\n", "test_it.py": RATE_TEST})
    first = commit(shop, {"shop.py": ""})
    commit(shop, {"shop.py": "RATE = 2\n"})

    result = triage(shop, *UNITTEST)

    assert result.summary == ("commit", first, False)
    assert "### Suspect: commit" in result.report


def test_a_commit_that_the_project_lived_with_for_years_is_only_a_suspect(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T12:00:00Z")
    shop = scripted(tmp_path)
    old = commit(shop, {"value": "bad"})
    pad(shop, 30)

    assert triage(shop, *CHECK).summary == ("commit", old, False)


def test_bisection_follows_a_merged_branch_to_the_commit_itself(tmp_path):
    shop = scripted(tmp_path)
    git(shop, "switch", "--quiet", "--create", "side")
    culprit = commit(shop, {"value": "bad"})
    commit(shop, {"side": "Later"})
    git(shop, "switch", "--quiet", "main")
    commit(shop, {"README": "Meanwhile"})
    git(shop, "merge", "--quiet", "--no-edit", "side")
    write(shop, {"notes": "Harmless and uncommitted"})

    assert triage(shop, *CHECK).summary == ("commit", culprit, True)


def test_a_good_revision_bounds_the_search(tmp_path):
    shop = scripted(tmp_path)
    pad(shop, 300)
    git(shop, "tag", "v1")
    culprit = commit(shop, {"value": "bad"})
    commit(shop, {"README": "Later"})

    result = triage(shop, *CHECK, "--good", "v1")

    assert (result.summary, result.runs <= 11) == (("commit", culprit, True), True)


def test_a_long_history_is_searched_to_its_start_and_is_not_called_shallow(tmp_path):
    shop = scripted(tmp_path)
    culprit = commit(shop, {"value": "bad"})
    pad(shop, 2135)

    result = triage(shop, *CHECK)

    assert result.summary == ("commit", culprit, True)
    assert "shallow" not in result.report


def test_a_failure_older_than_a_shallow_clone_says_how_to_get_the_rest(tmp_path):
    shop = scripted(tmp_path)
    commit(shop, {"value": "bad"})
    commit(shop, {"README": "Later"})
    git(tmp_path, "clone", "--quiet", "--depth=2", shop.as_uri(), "clone")

    result = triage(tmp_path / "clone", *CHECK)

    assert (result.exit_code, result.summary) == (0, ("unknown", None, False))
    assert "git fetch --unshallow" in result.report


def test_many_failures_and_a_file_that_cannot_be_loaded_are_one_cause(tmp_path, monkeypatch):
    many = "import pytest, shop\n@pytest.mark.parametrize('n', [f'a [{n}]' for n in range(20)])\n"
    files = {
        "src/shop.py": "RATE = 1\nOLD = 1\n",
        "tests/test_many.py": many + "def test_rate(n): assert shop.RATE == 1\n",
        "tests/test_old.py": "from shop import OLD\ndef test_old(): pass\n",
    }
    shop = make_repository(tmp_path / "shop", files)
    culprit = commit(shop, {"src/shop.py": "RATE = 2\n"})
    monkeypatch.setenv("PYTHONPATH", str(shop / "src"))

    result = triage(shop)

    assert result.summary == ("commit", culprit, True)
    assert len(result.causes[0]["tests"]) == 21


def test_a_suite_that_cannot_start_is_bisected(tmp_path):
    shop = make_repository(tmp_path / "shop", {"conftest.py": "import shop\n", "shop.py": ""})
    commit(shop, {"test_it.py": "def test_it(): pass\n"})
    culprit = commit(shop, {"shop.py": "1 / 0\n"})

    result = triage(shop)

    assert (result.exit_code, result.summary) == (0, ("commit", culprit, True))
    assert result.causes[0]["error"] == "ZeroDivisionError: division by zero"


def test_a_commit_whose_bug_was_mended_is_not_blamed_for_a_later_one(tmp_path):
    test = unit_test("self.assertEqual(a.N * b.N, 1)", "a, b")
    shop = make_repository(
        tmp_path / "shop", {"a.py": "N = 1\n", "b.py": "N = 1\n", "test_it.py": test}
    )
    commit(shop, {"a.py": "N = 2\n"})
    pad(shop, 5)
    commit(shop, {"a.py": "N = 1\n"})
    culprit = commit(shop, {"b.py": "N = 2\n"})

    assert triage(shop, *UNITTEST).summary == ("commit", culprit, True)


def test_a_command_that_fails_although_no_test_does_is_bisected(tmp_path):
    shop = make_repository(tmp_path / "shop", {"test_it.py": "def test_it(): pass\n"})
    culprit = commit(
        shop, {"conftest.py": "def pytest_sessionfinish(session): session.exitstatus = 1"}
    )

    assert triage(shop).summary == ("commit", culprit, True)
