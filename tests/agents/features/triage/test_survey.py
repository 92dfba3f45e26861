"""What triage runs, and that it never takes a fault of its own workspace for the project's."""

import os
import shutil
import socket
from pathlib import Path

import pytest

from tests.support.cli import Hive
from tests.support.repository import commit, git, make_repository, write
from tests.support.triage import CHECK, UNITTEST, needs_sandbox, scripted, triage, unit_test


@pytest.mark.parametrize(
    ("files", "command", "exit_code", "words"),
    [
        ({"test_a.py": "def test_a(): pass\n"}, None, 0, "The suite passes"),
        ({"README": "No tests"}, None, 1, "cannot be found"),
        ({"test_a.py": ""}, None, 1, "cannot be found"),
        ({"README": "No tests"}, "no-such-runner", 1, "cannot start"),
        ({"README": "No tests"}, "DB=postgres://me:hunter22@db true", 1, "holds a secret"),
    ],
)
def test_a_suite_with_no_failure_is_reported_as_just_that(
    tmp_path, files, command, exit_code, words
):
    options = ("--test-command", command) if command else ()
    result = triage(make_repository(tmp_path / "shop", files), *options)
    assert (result.exit_code, result.causes) == (exit_code, [])
    assert words in result.report


def test_a_suite_that_cannot_start_for_no_confirmed_cause_fails_the_run(tmp_path):
    result = triage(make_repository(tmp_path / "shop", {"conftest.py": "import nowhere\n"}))
    assert (result.exit_code, result.causes[0]["confirmed"]) == (1, False)
    assert result.report.startswith("**Failed.** The suite cannot start.")


def test_failures_past_the_cap_are_counted_in_the_report(tmp_path):
    script = 'test $(cat value) = good || not=not\nseq 300 | sed "s/.*/$not ok & - case &/"\n'
    shop = scripted(tmp_path, script + 'test -z "$not"\n')
    culprit = commit(shop, {"value": "bad"})
    result = triage(shop, *CHECK)
    assert (result.summary, len(result.causes[0]["tests"])) == (("commit", culprit, True), 250)
    assert "Left out of the triage: 50 more failures" in result.report


def test_the_tests_after_one_that_ends_the_process_are_triaged_too(tmp_path):
    tests = "import os, shop\ndef test_a(): shop.A or os._exit(1)\ndef test_b(): assert shop.B\n"
    shop = make_repository(tmp_path / "shop", {"test_it.py": tests, "shop.py": "A = B = 1\n"})
    culprit = commit(shop, {"shop.py": "A = B = 0\n"})
    result = triage(shop)
    assert result.summary == ("commit", culprit, True)
    assert sorted(result.causes[0]["tests"]) == ["test_it.py::test_a", "test_it.py::test_b"]


@pytest.mark.parametrize("options", [(), ("--test-command", "pytest -q")])
def test_it_starts_from_the_project_that_the_user_is_in(tmp_path, options):
    files = {
        "services/api/pytest.ini": "[pytest]\npythonpath = src\n",
        "services/api/src/api.py": "",
        "services/api/tests/test_api.py": "import api\ndef test_it(): pass\n",
        "services/web/tests/conftest.py": "import nowhere\n",
    }
    shop = make_repository(tmp_path / "shop", files)
    result = triage(shop / "services/api/tests", *options)
    assert "The suite passes: `cd services/api && " in result.report


@pytest.mark.parametrize("script", ["cat local.cfg\n", "test -e local.cfg\n"])
def test_a_suite_that_needs_an_ignored_file_passes_as_it_does_in_the_checkout(tmp_path, script):
    shop = scripted(tmp_path, **{".gitignore": "local.cfg\n"})
    commit(shop, {"check": script})
    write(shop, {"local.cfg": "on"})
    result = triage(shop, *CHECK)
    assert result.causes == []
    assert "The suite passes" in result.report
    assert "need `local.cfg`" in result.report


def test_ignored_files_that_make_no_difference_are_not_mentioned(tmp_path):
    shop = scripted(tmp_path, **{".gitignore": "notes.txt\n.venv\n"})
    commit(shop, {"value": "bad"})
    write(shop, {"notes.txt": "", ".venv/.lock": "", ".venv/pyvenv.cfg": ""})
    assert "workspace.copy" not in triage(shop, *CHECK).report


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_files_under_lfs_have_their_content_at_every_revision(tmp_path):
    shop = scripted(tmp_path, "test $(cat rates.bin) = good\n", **{"rates.bin": "good"})
    git(shop, "lfs", "install", "--local")
    git(shop, "lfs", "track", "*.bin")
    git(shop, "add", "--renormalize", ".")
    os.utime(shop / "rates.bin", (1, 1))
    commit(shop, {})
    assert "The suite passes" in triage(shop, *CHECK).report

    culprit = commit(shop, {"rates.bin": "poor"})
    os.utime(shop / "rates.bin", (2, 2))
    commit(shop, {"README": "Later"})
    assert triage(shop, *CHECK).summary == ("commit", culprit, True)


@needs_sandbox
@pytest.mark.parametrize(("answer", "words"), [("approve", "The suite passes"), ("deny", "blocks")])
def test_a_server_on_this_machine_is_reached_only_with_a_yes(tmp_path, answer, words):
    with socket.create_server(("127.0.0.1", 0), backlog=100) as server:
        body = f"socket.create_connection(('127.0.0.1', {server.getsockname()[1]})).close()"
        hive = Hive(make_repository(tmp_path / "shop", {"test_it.py": unit_test(body, "socket")}))

        waiting = hive.json("triage", "--judge", "none", *UNITTEST, code=3)
        hive(answer)
        result = hive.json("resume")

    assert "The sandbox keeps the tests from localhost:" in waiting["approvals"][0]["reason"]
    assert (waiting["findings"], result["findings"]) == ([], [])
    assert words in result["report"]
    hive.assert_replays()


def test_an_api_key_that_hive_holds_back_is_not_called_unset(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up-for-this-test")
    test = unit_test("os.environ['GITHUB_TOKEN']")
    result = triage(make_repository(tmp_path / "shop", {"test_it.py": test}), *UNITTEST)
    assert result.causes == []
    assert "says nothing about the project. hive keeps `GITHUB_TOKEN`" in result.report


@needs_sandbox
@pytest.mark.parametrize(
    ("code", "need", "answer"),
    [
        ("RATE = os.environ.get('SHOP_RATE', '0')", "SHOP_RATE", "approve"),
        ("RATE = open(os.path.expanduser('~') + os.sep + '.shop/rate').read()", "~/.shop", "deny"),
        ("F = Path.home() / '.shop' / 'rate'\nRATE = F.exists() and '7'", "~/.shop", "approve"),
    ],
)
def test_a_suite_that_passes_thanks_to_the_users_variable_or_file_gets_no_cause(
    tmp_path, code, need, answer
):
    write(Path.home(), {".shop/rate": "7"})
    test = unit_test("self.assertEqual(shop.RATE, '7')", "shop")
    shop = make_repository(tmp_path / "shop", {"test_it.py": test, "shop.py": "RATE = '7'"})
    commit(shop, {"shop.py": f"import os\nfrom pathlib import Path\n{code}\n"})
    hive = Hive(shop, {"SHOP_RATE": "7"})

    waiting = hive.json("triage", "--judge", "none", *UNITTEST, code=3)
    hive(answer)
    result = hive.json("resume", code=None)

    assert f"Give commands {need}" in waiting["approvals"][0]["action"]
    assert (waiting["findings"], result["findings"]) == ([], [])
    assert ("The suite passes" if answer == "approve" else f"hive keeps `{need}") in result[
        "report"
    ]
    hive.assert_replays()


@needs_sandbox
@pytest.mark.parametrize(
    ("read", "need", "free", "rate"),
    [
        ("os.environ.get('SHOP_RATE')", "SHOP_RATE", "test_it.py", "test_it.py"),
        ("os.environ.get('SHOP_RATE')", "SHOP_RATE", "test_a.py", "test_b.py"),
        ("(Path.home() / '.shop').exists()", "~/.shop", "test_a.py", "test_b.py"),
        ("(Path.home() / '.shop').exists()", "~/.shop", "test_b.py", "test_a.py"),
    ],
)
def test_a_bare_error_is_hives_own_only_in_the_tests_that_lack_something(
    tmp_path, read, need, free, rate
):
    write(Path.home(), {".shop/rate": "7"})
    files = {"free.py": "OK = True", "rate.py": f"import os\nfrom pathlib import Path\nOK = {read}"}
    for name, file in [("rate", rate), ("free", free)]:
        test = unit_test(f"self.assertTrue(bool({name}.OK))", name)
        files[file] = files.get(file, "") + test.replace("class T", f"class T{len(files)}{name}")
    culprit = commit(shop := make_repository(tmp_path / "shop", files), {"free.py": "OK = False"})
    hive = Hive(shop, {"SHOP_RATE": "7"})

    waiting = hive.json("triage", "--judge", "none", *UNITTEST, code=3)
    hive("deny")
    result = hive.json("resume", code=None)

    assert f"Give commands {need}" in waiting["report"]
    [cause] = [each["cause"] for each in result["findings"] if each["status"] == "active"]
    assert (cause["commit"], cause["confirmed"], len(cause["tests"])) == (culprit, True, 1)
    assert "rate.test_it` fails in hive's workspace, which says nothing" in result["report"]
    hive.assert_replays()


def bare_tests(**bodies):
    """Return a file of tests, in this order, that fail with the same bare error."""
    tests = "".join(f"    def test_{name}(self): {body}\n" for name, body in bodies.items())
    head = "import os, unittest, shop\nok = unittest.TestCase().assertTrue\n"
    return {"test_it.py": f"{head}class T(unittest.TestCase):\n{tests}"}


HAS_RATE = "ok('SHOP_RATE' in os.environ)"


@needs_sandbox
@pytest.mark.parametrize(
    ("tests", "kind"),
    [
        (bare_tests(a="ok(bool(os.environ.get('SHOP_RATE')))", b="ok(shop.OK)"), "commit"),
        (bare_tests(a="shop.SEEN.append(1)", b="ok(not shop.SEEN)", c=HAS_RATE), "pollution"),
    ],
    ids=["beside the line that reads it", "polluted"],
)
def test_a_neighbours_lack_of_a_variable_hides_no_failure(tmp_path, tests, kind):
    shop = make_repository(tmp_path / "shop", tests | {"shop.py": "OK, SEEN = True, []"})
    commit(shop, {"shop.py": "OK, SEEN = False, []"})
    hive = Hive(shop, {"SHOP_RATE": "7"})

    hive("triage", "--judge", "none", *UNITTEST, code=3)
    hive("deny")

    found = hive.json("resume", code=None)["findings"]
    [cause] = [each["cause"] for each in found if each["status"] == "active"]
    assert (cause["kind"], cause["tests"], cause["confirmed"]) == (kind, ["test_it.T.test_b"], True)


@needs_sandbox
def test_a_variable_is_asked_for_if_the_tests_that_lack_it_need_each_other(tmp_path):
    tests = bare_tests(
        a=f"{HAS_RATE}; shop.SEEN.append(1)",
        b=f"{HAS_RATE}; shop.SEEN.append(2)",
        c=f"{HAS_RATE}; self.assertEqual(shop.SEEN, [1, 2]); raise KeyError",
    )
    hive = Hive(make_repository(tmp_path / "shop", tests | {"shop.py": "SEEN = []"}))
    hive.environ["SHOP_RATE"] = "7"

    waiting = hive.json("triage", "--judge", "none", *UNITTEST, code=3)

    assert "Give commands SHOP_RATE" in waiting["approvals"][0]["action"]
    [tried] = [
        each["data"]["data"]
        for each in hive.events("--type", "tool.returned")
        if each["data"]["tool"] == "try_variables"
    ]
    assert len(tried["tests"]) == 3


def cloud_shop(tmp_path, before, after):
    """Return a repository whose test can load a package from outside it, and its last commit."""
    cloud = "import os\ndef ok():\n    return os.getenv('SKY_ZONE') == 'n' and os.getenv('A_TIER')"
    write(tmp_path, {"packages/cloud.py": cloud})
    files = {"test_it.py": unit_test("self.assertTrue(shop.OK)", "shop"), "shop.py": before}
    shop = make_repository(tmp_path / "shop", files)
    variables = {"PYTHONPATH": str(tmp_path / "packages"), "SKY_ZONE": "n", "A_TIER": "free"}
    return Hive(shop, variables | {"DSN": "made up"}), commit(shop, {"shop.py": after})


@needs_sandbox
def test_variables_that_only_a_dependency_reads_are_named_and_no_commit_is_blamed(tmp_path):
    hive, _ = cloud_shop(tmp_path, "OK = 1", "import cloud\nOK = cloud.ok()")
    waiting = hive.json("triage", "--judge", "none", *UNITTEST, code=3)
    hive("approve")
    assert "Give commands A_TIER, SKY_ZONE, to" in waiting["approvals"][0]["action"]
    assert "The suite passes" in hive.json("resume")["report"]
    hive.assert_replays()


@needs_sandbox
def test_a_variable_that_changes_nothing_is_not_asked_for_and_leaves_no_trace(tmp_path):
    code = (
        "import os\nwith open('/tmp/seen', 'a+') as log:\n"
        "    print(os.environ.get('DSN', ''), end='', file=log)\n"
        "print(open('/tmp/seen').read())\nOK = 0"
    )
    hive, culprit = cloud_shop(tmp_path, "OK = 1", code)
    result = hive.json("triage", "--judge", "none", *UNITTEST, code=None)
    assert culprit[:7] in result["report"]
    assert "made up" not in hive("export").out


def test_a_variable_that_only_other_code_reads_does_not_hold_triage_up(tmp_path, monkeypatch):
    monkeypatch.setenv("DEPLOY_TO", "production")
    test = unit_test("self.assertTrue(shop.OK)", "shop")
    files = {"test_it.py": test, "shop.py": "OK = 1", "deploy.py": "os.environ['DEPLOY_TO']"}
    culprit = commit(shop := make_repository(tmp_path / "shop", files), {"shop.py": "OK = 0"})
    assert triage(shop, *UNITTEST).summary == ("commit", culprit, True)


def test_with_full_permissions_a_suite_gets_the_variable_that_it_reads(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_RATE", "7")
    shop = scripted(tmp_path, 'test "$SHOP_RATE" = 7\n')
    assert "The suite passes" in triage(shop, *CHECK, "--permissions", "full").report


@needs_sandbox
def test_a_suite_that_writes_to_the_home_folder_gets_one_of_its_own(tmp_path):
    test = unit_test("open(os.path.expanduser('~/.shoprc'), 'w').close()")
    result = triage(make_repository(tmp_path / "shop", {"test_it.py": test}), *UNITTEST)
    assert "The suite passes" in result.report
    assert not (Path.home() / ".shoprc").exists()


def test_tests_that_pass_in_the_checkout_get_no_cause(tmp_path, monkeypatch):
    bodies = {
        "test_branch.py": "assert os.popen('git branch --show-current').read() == 'main\\n'",
        "test_folder.py": "open('out/made.txt', 'w').close()",
        "test_beside.py": "self.assertTrue(os.path.exists('../beside.txt'))",
        "test_path.py": "assert 'PYTHONPATH' not in os.environ",
    }
    monkeypatch.delenv("PYTHONPATH", raising=False)
    shop = make_repository(tmp_path / "shop", dict.fromkeys(bodies, unit_test("pass")))
    commit(shop, {name: unit_test(body) for name, body in bodies.items()})
    write(tmp_path, {"beside.txt": ""})
    (shop / "out").mkdir()

    result = triage(shop, *UNITTEST, "--exit-code")

    assert (result.exit_code, result.causes) == (0, [])


def test_a_commit_is_not_confirmed_against_a_build_that_is_out_of_date(tmp_path):
    files = {
        ".gitignore": "built.py\n",
        "built.in": "N = 1",
        "test_it.py": unit_test("assert built.N == 1", "built"),
    }
    shop = make_repository(tmp_path / "shop", files | {"built.py": "N = 1"})
    commit(shop, {"built.in": "N = 2", "test_it.py": unit_test("assert built.N == 2", "built")})

    result = triage(shop, *UNITTEST)

    assert not result.causes[0]["confirmed"]
    assert "`built.py` may only need building again" in result.report


def test_a_test_that_hangs_is_stopped_and_bisected(tmp_path):
    shop = make_repository(
        tmp_path / "shop", {"shop.py": "", "test_it.py": unit_test("import shop")}
    )
    culprit = commit(shop, {"shop.py": "while True: pass"})
    write(
        Path(os.environ["XDG_CONFIG_HOME"]),
        {"hive/config.toml": "[workspace]\ncommand_timeout = 2"},
    )

    assert triage(shop, *UNITTEST).summary == ("commit", culprit, True)
