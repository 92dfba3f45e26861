"""Other releases and interpreters. The package index is a folder of wheels."""

import os
import subprocess
import sys
import zipfile

import pytest

from agents.features.triage.project.interpreters import installed_pythons, number_of
from agents.features.triage.project.packages import is_in_range
from tests.support.repository import commit, make_repository
from tests.support.triage import triage, unit_test

OWN = f"3.{sys.version_info.minor}"
LATER = {
    series: path
    for series, path in installed_pythons(os.environ).items()
    if number_of(series) >= 12 > number_of(OWN)
}
RELEASES = {"1.0": "quote = 1", "1.1": "quote = 1", "2.0": "quote = 1", "2.1": "", "3.0": ""}
COMMAND = ("--test-command", ".venv/bin/python -m unittest")


def wheel(version):
    info = f"urls-{version}.dist-info"
    return {
        "urls.py": RELEASES[version],
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: urls\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "urls.py,,\n",
    }


@pytest.fixture
def shop_with(tmp_path, monkeypatch):
    """Return a factory of repositories whose last commit started to use a package."""
    (index := tmp_path / "index").mkdir()
    for version in RELEASES:
        with zipfile.ZipFile(index / f"urls-{version}-py3-none-any.whl", "w") as archive:
            for name, text in wheel(version).items():
                archive.writestr(name, text)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2022-08-08T12:00:00Z")

    def shop_with(requirement, installed, code="from urls import quote\n", python=sys.executable):
        files = {".gitignore": ".venv\n", "shop.py": "", "test_it.py": unit_test("pass", "shop")}
        shop = make_repository(tmp_path / "shop", files)
        commit(shop, {"shop.py": code, "requirements.txt": f"\ufeff{requirement}\r\n"})
        subprocess.run([python, "-m", "venv", "--without-pip", shop / ".venv"], check=True)
        if installed:
            (site,) = shop.glob(".venv/lib/*/site-packages")
            zipfile.ZipFile(index / f"urls-{installed}-py3-none-any.whl").extractall(site)
        return shop

    return shop_with


def test_without_leave_to_install_a_package_is_a_suspect_and_no_commit_is_blamed(shop_with):
    result = triage(shop_with("urls>=1.0", "3.0"), *COMMAND)

    assert result.summary == ("dependency", None, False)
    assert "`urls` 3.0 is installed and the project allows `>=1.0`" in result.report
    assert "hive triage --install" in result.report


def test_with_leave_to_install_the_first_bad_release_is_named(shop_with):
    shop = shop_with("urls==1.1", "3.0")

    result = triage(shop, *COMMAND, "--install")

    assert result.summary == ("dependency", None, True)
    assert "`requirements.txt` pins 1.1. The first bad release is 2.1." in result.report
    assert [path.name for path in shop.glob(".venv/lib/*/site-packages/urls-*")] == [
        "urls-3.0.dist-info"
    ]


def test_a_package_that_is_required_but_not_installed_is_named(shop_with):
    result = triage(shop_with("urls<2", None), *COMMAND)

    assert result.summary == ("dependency", None, False)
    assert "`urls` is not installed" in result.report


def test_a_commit_that_misuses_the_pinned_release_is_the_cause(shop_with):
    shop = shop_with("urls==2.0", "2.0", code="from urls import qoute\n")

    assert triage(shop, *COMMAND).causes[0]["kind"] == "commit"


@pytest.mark.skipif(not LATER, reason="it needs Python 3.11 and a later one")
def test_a_module_that_python_has_dropped_is_blamed_on_the_interpreter(shop_with):
    shop = shop_with("", None, code="import imp\n", python=LATER[min(LATER, key=number_of)])

    result = triage(shop, *COMMAND)

    assert result.summary == ("interpreter", None, True)
    assert "on Python 3.11 with the same packages" in result.report


def test_a_project_that_is_not_on_the_path_is_not_blamed_on_the_interpreter(tmp_path):
    files = {"shop.py": "", "tests/test_it.py": "import shop\n\ndef test_it(): pass\n"}
    shop = make_repository(tmp_path / "shop", files)

    result = triage(shop, "--test-command", "pytest")

    assert result.summary == ("variable", None, True)
    assert "with `PYTHONPATH=.`" in result.report


@pytest.mark.parametrize(
    ("version", "declared", "is_allowed"),
    [
        ("1.9.0", "^1.2.3", True),
        ("2.0.0", "^1.2.3", False),
        ("0.3.0", "^0.2.1", False),
        ("1.3.0", "~1.2", False),
        ("1.54.0", "1.40.0", False),
        ("3.1.0", "1.x || >=3", True),
        ("2.1", ">=1.0,<2", False),
        ("2.1", "", True),
        ("2.1.0", "github:someone/fork", True),
    ],
)
def test_ranges_of_pip_poetry_and_npm_are_read(version, declared, is_allowed):
    assert is_in_range(version, declared) == is_allowed
