"""Whole triages of real repositories, through the command line.

Where the runner is beside the point, the suite is a shell script, which runs in milliseconds.
"""

import re
import signal
import socket
import subprocess
from dataclasses import dataclass

import pytest

from hive.cli import demo_repository
from tests.support.cli import Hive, wait_for
from tests.support.repository import commit, git, make_repository, write

HASH = re.compile(r"\b[0-9a-f]{40}\b")
UNCONFINED = ("--permissions", "full")
"""For suites that share a file or a port between workspaces, which the sandbox prevents."""


@pytest.fixture(autouse=True)
def _plain_surroundings(monkeypatch):
    for name in ("TZ", "LC_ALL", "LANG", "PYTHONHASHSEED"):
        monkeypatch.delenv(name, raising=False)


@dataclass
class Triage:
    exit_code: int
    report: str
    causes: list[str]

    def cause_of(self, test):
        (cause,) = [cause for cause in self.causes if test in cause.partition(" fail")[0]]
        return cause


def triage(repository, command=None, *options):
    """Triage, and check what holds for every triage."""
    status = git(repository, "status", "--porcelain", "--ignored", "--branch")
    options += ("--test-command", command) if command else ()
    hive = Hive(repository)
    done = hive("run", "--json", "--judge", "none", *options, code=None)
    hive.assert_replays()
    result = done.json
    for finding in result["findings"]:
        assert (finding["status"], finding["grade"]) == ("active", "quoted"), finding
        assert not finding["guess"], "a first guess is confirmed or retracted"
    assert git(repository, "status", "--porcelain", "--ignored", "--branch") == status
    return Triage(done.code, result["report"], [each["text"] for each in cited(result)])


def cited(result):
    answer = result["report"].partition("## Findings")[0]
    return [each for each in result["findings"] if f"[{each['id']}]" in answer]


def reproduces(cause, repository):
    command = cause.partition("Reproduce: ")[2].strip("` ")
    done = subprocess.run(command, shell=True, cwd=repository, capture_output=True)
    return done.returncode in (1, 2)  # A test failed, or could not be collected.


def scripted(tmp_path, script="test $(cat value) = good\n", **files):
    return make_repository(tmp_path / "café shop", {"check": script, "value": "good", **files})


def test_the_sample_has_four_causes_and_a_bee_is_corrected(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    demo_repository.build(shop := tmp_path / "shop")

    result = triage(shop, demo_repository.TEST_COMMAND)

    assert (result.exit_code, len(result.causes)) == (0, 4)
    assert "(`TZ`)" in result.cause_of("test_invoice_date")
    assert "test_exports_are_tax_free" in result.cause_of("test_gross_adds_tax")
    assert "uncommitted changes to `shop/cart.py`" in result.cause_of("test_count")
    assert HASH.findall(" ".join(result.causes)) == [git(shop, "rev-parse", "HEAD~")]
    assert all(reproduces(cause, shop) for cause in result.causes)
    hive = Hive(shop)
    board = hive.findings()
    (guess,) = [each for each in board.values() if git(shop, "rev-parse", "HEAD~3") in each["text"]]
    assert board[guess["superseded_by"]]["text"] == result.cause_of("test_invoice_date")
    assert [each for each in board.values() if each["status"] == "retracted"] == [guess]
    corrections = [event["data"] for event in hive.events("--type", "correction.delivered")]
    assert (guess["id"], guess["bee"]) in [(each["finding"], each["to"]) for each in corrections]


def test_a_triage_that_is_killed_twice_resumes_to_the_same_cause(tmp_path):
    runs = tmp_path / "runs"
    runs.touch()
    shop = scripted(tmp_path, f"echo >> {runs}; sleep 0.05; test $(cat value) = good\n")
    culprit = commit(shop, {"value": "bad"})
    commit(shop, {"README": "Later"})
    hive = Hive(shop)

    for command, after in (
        (["run", "--test-command", "sh check", "--judge", "none", *UNCONFINED], 8),
        (["resume"], 24),
    ):
        with hive.start(*command) as process:
            wait_for(lambda after=after: runs.stat().st_size >= after)
            process.kill()
        assert process.returncode == -signal.SIGKILL

    (cause,) = cited(hive.json("resume"))
    assert (cause["status"], cause["verified"]) == ("active", True)
    assert HASH.findall(cause["text"]) == [culprit]
    hive.assert_replays()


def test_many_failures_and_a_file_that_cannot_be_loaded_are_one_cause(tmp_path, monkeypatch):
    many = "import pytest, shop\n@pytest.mark.parametrize('n', [f'a [{n}]' for n in range(20)])\n"
    files = {
        "src/shop.py": "RATE = 1\nOLD = 1\n",
        "tests/test_many.py": many + "def test_rate(n): assert shop.RATE == 1\n",
        "tests/test_old.py": "from shop import OLD\ndef test_old(): pass\n",
    }
    shop = make_repository(tmp_path / "shop", files)
    culprit = commit(shop, {"src/shop.py": "RATE = 2\n"})
    commit(shop, {"README": "Later"})
    monkeypatch.setenv("PYTHONPATH", str(shop / "src"))

    result = triage(shop)

    (cause,) = result.causes
    assert HASH.findall(cause) == [culprit]
    assert "`tests/test_old.py`" in cause
    assert reproduces(cause, shop)


def test_failures_past_the_cap_are_counted_in_the_report(tmp_path):
    script = "test $(cat value) = good && exit\nseq 300 | sed 's/.*/not ok & - value &/'; exit 1\n"
    shop = scripted(tmp_path, script)
    culprit = commit(shop, {"value": "bad"})
    result = triage(shop, "sh check")
    (cause,) = result.causes
    assert f"and 238 more fail because of commit {culprit}" in cause
    assert "Left out of the triage: 50 more failures" in result.report


def test_pollution_is_traced_through_files_classes_and_imports(tmp_path):
    files = {
        ".gitignore": "*.lock\n",
        "Makefile": "test:\n\tpython -m pytest -q -x .\n",
        "test_a.py": "import os, unittest\nclass T(unittest.TestCase):\n"
        "    def test_harmless(self): pass\n"
        "    def test_locks(self): open('db.lock', 'w').close()\n"
        "    def test_opens(self): assert not os.path.exists('db.lock')\n"
        "def test_mode(): assert 'MODE' not in os.environ\n",
        "test_z.py": "import os\nos.environ['MODE'] = 'z'\ndef test_z(): pass\n",
    }
    result = triage(make_repository(tmp_path / "shop", files), "make test")
    assert "pollution by `test_a.py::T::test_locks`" in result.cause_of("test_opens")
    assert "pollution by importing `test_z.py`" in result.cause_of("test_mode")


def test_the_tests_after_one_that_ends_the_process_are_triaged_too(tmp_path):
    tests = "import os, shop\ndef test_a(): shop.A or os._exit(1)\ndef test_b(): assert shop.B\n"
    shop = make_repository(tmp_path / "shop", {"test_it.py": tests, "shop.py": "A = B = 1\n"})
    culprit = commit(shop, {"shop.py": "A = B = 0\n"})
    (cause,) = triage(shop).causes
    assert f"::test_a` and `test_it.py::test_b` fail because of commit {culprit}" in cause


def test_a_failure_under_some_hash_seeds_is_not_called_flaky(tmp_path):
    shop = scripted(tmp_path, """python -Sc "raise SystemExit(list({'a', 'b'}) != ['b', 'a'])"\n""")
    (cause,) = triage(shop, "sh check").causes
    assert "(`PYTHONHASHSEED`)" in cause
    assert reproduces(cause, shop)


def test_the_users_locale_outranks_the_commit_that_exposed_it(tmp_path, monkeypatch):
    shop = scripted(tmp_path)
    commit(shop, {"check": 'test "$LC_ALL" != POSIX\n'})
    monkeypatch.setenv("LC_ALL", "POSIX")
    (cause,) = triage(shop, "sh check").causes
    assert "(`LC_ALL`)" in cause
    assert "Reproduce: `LC_ALL=POSIX sh check`" in cause


def test_a_flaky_test_is_blamed_on_no_commit_or_variable(tmp_path):
    shop, file = scripted(tmp_path), tmp_path / "count"
    commit(shop, {"check": f"echo >> {file}; test $(( $(wc -l < {file}) % 3 )) = 0\n"})
    (cause,) = triage(shop, "sh check", *UNCONFINED).causes
    assert "flaky" in cause
    assert not HASH.search(cause)


def test_a_flaky_result_retracts_a_bisection(tmp_path):
    shop = scripted(tmp_path)
    commit(shop, {"check": "echo >> count; test $(wc -l < count) -eq 2\n"})
    (cause,) = triage(shop, "sh check").causes
    board = Hive(shop).findings()
    (bisection,) = [each for each in board.values() if HASH.search(each["text"])]
    assert board[bisection["superseded_by"]]["text"] == cause
    assert "flaky" in cause


def test_runs_that_share_a_port_do_not_mislead(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); time.sleep(.1)"
    shop = scripted(tmp_path, f'python -Sc "{serve}" 2>/dev/null && test $(cat value) = good\n')
    for number in range(3):
        commit(shop, {"README": str(number)})
    culprit = commit(shop, {"value": "bad"})
    commit(shop, {"README": "Later"})
    (cause,) = triage(shop, "sh check", *UNCONFINED).causes
    assert HASH.findall(cause) == [culprit]


def test_bisection_follows_a_merged_branch_to_the_commit_itself(tmp_path):
    shop = scripted(tmp_path)
    git(shop, "switch", "--quiet", "--create", "side")
    culprit = commit(shop, {"value": "bad"})
    commit(shop, {"side": "Later"})
    git(shop, "switch", "--quiet", "main")
    commit(shop, {"README": "Meanwhile"})
    git(shop, "merge", "--quiet", "--no-edit", "side")
    write(shop, {"notes": "Harmless and uncommitted"})
    (cause,) = triage(shop, "sh check").causes
    assert HASH.findall(cause) == [culprit]


def test_a_failure_older_than_a_shallow_clone_has_no_cause(tmp_path):
    shop = scripted(tmp_path)
    commit(shop, {"value": "bad"})
    commit(shop, {"README": "Later"})
    git(tmp_path, "clone", "--quiet", "--depth=2", shop.as_uri(), "clone")
    result = triage(tmp_path / "clone", "sh check")
    (cause,) = result.causes
    assert result.exit_code == 0
    assert "did not find" in cause
    assert "shallow" in cause


@pytest.mark.parametrize("script", ["cat local.cfg\n", "test -e local.cfg\n"])
def test_the_lack_of_an_ignored_file_is_not_blamed_on_the_code(tmp_path, script):
    shop = scripted(tmp_path, **{".gitignore": "local.cfg\n"})
    commit(shop, {"check": script})
    write(shop, {"local.cfg": "on"})
    (cause,) = triage(shop, "sh check").causes
    assert "`local.cfg`" in cause
    assert "`workspace.copy`" in cause
    assert not HASH.search(cause)


@pytest.mark.parametrize(
    ("files", "command", "exit_code", "words"),
    [
        ({"test_a.py": "def test_a(): pass\n"}, None, 0, "The suite passes"),
        ({"README": "No tests"}, None, 1, "cannot be found"),
        ({"test_a.py": ""}, None, 1, "cannot be found"),
        ({"conftest.py": "import nowhere\n"}, None, 1, "cannot start"),
        ({"README": "No tests"}, "no-such-runner", 1, "cannot start"),
        ({"README": "No tests"}, "DB=postgres://me:hunter22@db true", 1, "holds a secret"),
    ],
)
def test_a_suite_with_no_failure_is_reported_as_just_that(
    tmp_path, files, command, exit_code, words
):
    result = triage(make_repository(tmp_path / "shop", files), command)
    assert (result.exit_code, result.causes) == (exit_code, [])
    assert words in result.report
