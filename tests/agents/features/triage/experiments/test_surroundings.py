"""Causes outside the code. In each, a commit made the test depend on it, and is not blamed."""

import shutil
import socket

import pytest

from tests.support.repository import commit, make_repository
from tests.support.triage import CHECK, UNITTEST, reproduces, scripted, triage, unit_test


def made_to(tmp_path, body, imports="os", **files):
    """Return a repository whose test passed until its last commit had the code do `body`."""
    test = unit_test("shop.work()", "shop")
    shop = make_repository(tmp_path / "shop", {"shop.py": "def work(): pass\n", "test_it.py": test})
    commit(shop, {"shop.py": f"import {imports}\ndef work(): {body}\n", **files})
    return shop


def test_a_failure_under_some_hash_seeds_is_not_called_flaky(tmp_path):
    shop = scripted(tmp_path, """python -Sc "raise SystemExit(list({'a', 'b'}) != ['b', 'a'])"\n""")
    result = triage(shop, *CHECK)
    assert result.summary == ("variable", None, True)
    assert "(`PYTHONHASHSEED`)" in result.report
    assert reproduces(result.findings[0], shop)


def test_the_users_locale_outranks_the_commit_that_exposed_it(tmp_path, monkeypatch):
    shop = scripted(tmp_path)
    commit(shop, {"check": 'test "$LC_ALL" != POSIX\n'})
    monkeypatch.setenv("LC_ALL", "POSIX")
    result = triage(shop, *CHECK)
    assert result.summary == ("variable", None, True)
    assert result.findings[0]["check"] == "LC_ALL=POSIX sh check"


@pytest.mark.parametrize(
    ("body", "files", "control"),
    [
        ("os.environ['SHOP_URL']", {}, "SHOP_URL=1"),
        ("assert os.getenv('SHOP_MODE') in ['eu']", {".env.example": "SHOP_MODE=eu\r\n"}, "=eu"),
    ],
)
def test_an_unset_variable_is_confirmed_by_setting_it(tmp_path, body, files, control):
    result = triage(made_to(tmp_path, body, **files), *UNITTEST)
    assert result.summary == ("variable", None, True)
    assert control in result.report


def test_a_variable_whose_value_is_not_known_stays_a_suspect(tmp_path):
    result = triage(made_to(tmp_path, "os.environ['SHOP_URL'].split(':')[1]"), *UNITTEST)
    assert result.summary == ("variable", None, False)
    assert "gets as far as `IndexError" in result.report


@pytest.mark.parametrize(
    ("body", "passing"),
    [
        ("assert datetime.date.today() == datetime.date(2024, 3, 1)", "2024-03-01"),
        ("assert datetime.datetime.now().year < 2022, 'expired'", "2021-06-15"),
    ],
)
def test_the_clock_is_named_with_a_date_that_passes(tmp_path, body, passing):
    result = triage(made_to(tmp_path, body, "datetime"), *UNITTEST)
    assert result.summary == ("clock", None, True)
    assert f"with the clock set to {passing}" in result.report


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_the_clock_of_node_is_set_too(tmp_path):
    test = """require("node:test")("coupon", () => {
      require("assert").ok(new Date() < new Date("2023-05-05"))
    })"""
    shop = make_repository(tmp_path / "shop", {"a.test.js": test})
    assert triage(shop, "--test-command", "node --test").summary == ("clock", None, True)


def test_a_missing_server_is_confirmed_by_a_stand_in(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    body = f"socket.create_connection(('127.0.0.1', {port})).close()"
    result = triage(made_to(tmp_path, body, "socket"), *UNITTEST)
    assert result.summary == ("service", None, True)
    assert f"`localhost:{port}`" in result.report


@pytest.mark.parametrize(
    ("body", "files", "is_confirmed"),
    [
        ("assert open('data/rates.csv').read()", {"data/rates.example.csv": "1"}, True),
        ("assert open('data/rates.csv').read()", {}, False),
        ("subprocess.run(['no-such-converter'])", {}, True),
        ("""assert __import__('shutil').which('draw'), '"draw" not found in path.'""", {}, True),
    ],
)
def test_a_missing_file_or_program_is_supplied(tmp_path, body, files, is_confirmed):
    result = triage(made_to(tmp_path, body, "subprocess", **files), *UNITTEST)
    assert result.summary == ("missing_file", None, is_confirmed)


def test_a_file_that_a_commit_deleted_is_blamed_on_that_commit(tmp_path):
    shop = made_to(tmp_path, "open('rates.csv').close()", **{"rates.csv": "1"})
    (shop / "rates.csv").unlink()
    culprit = commit(shop, {})
    assert triage(shop, *UNITTEST).summary == ("commit", culprit, True)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("os.environ['HOME']", "os.environ['HOEM']"),
        ("subprocess.run(['true'])", "subprocess.run(['no-such-converter'])"),
    ],
)
def test_a_commit_that_only_put_in_another_name_is_the_cause(tmp_path, right, wrong):
    shop = made_to(tmp_path, right, "os, subprocess")
    culprit = commit(shop, {"shop.py": (shop / "shop.py").read_text().replace(right, wrong)})
    assert triage(shop, *UNITTEST).summary == ("commit", culprit, True)
