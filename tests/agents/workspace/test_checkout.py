import subprocess
import sys

import pytest

from agents.workspace.git.checkout import Checkout
from store.errors import InputError
from tests.support.repository import git, make_repository


def test_a_checkout_is_found_from_a_folder_inside_it(repository):
    (repository / "deep").mkdir()
    assert Checkout.find(repository / "deep") == Checkout(repository, repository / ".git")


def test_a_linked_worktree_shares_the_common_directory(repository, tmp_path):
    git(repository, "worktree", "add", "--quiet", str(tmp_path / "linked"))
    assert Checkout.find(tmp_path / "linked") == Checkout(tmp_path / "linked", repository / ".git")


def test_an_inherited_git_dir_does_not_choose_the_repository(repository, tmp_path, monkeypatch):
    other = make_repository(tmp_path / "other", {"a": "a"})
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    assert Checkout.find(repository).common_dir == repository / ".git"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("missing", "no folder"), ("plain", "not in a git repository"), ("bare", "bare repository")],
)
def test_a_folder_that_is_no_checkout_is_refused_with_the_cause(tmp_path, name, cause):
    (tmp_path / "plain").mkdir()
    git(tmp_path, "init", "--quiet", "--bare", "bare")
    with pytest.raises(InputError, match=cause):
        Checkout.find(tmp_path / name)


def test_a_missing_git_is_named(repository, monkeypatch):
    monkeypatch.setenv("PATH", str(repository))
    with pytest.raises(InputError, match="Install git"):
        Checkout.find(repository)


def test_finding_a_checkout_imports_no_library():
    code = "import sys; from agents.workspace.git.checkout import Checkout; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"anyio", "pydantic", "psutil", "structlog"} & set(loaded)
