"""The example for GitHub Actions, run as a runner would: by `bash -e`, in a clone of one commit."""

import os
import subprocess

import pytest
import yaml

from tests.support.repository import commit, git, make_repository
from tests.support.source import ROOT

WORKFLOW = yaml.safe_load((ROOT / "docs/triage-workflow.yml").read_text())
STEPS = {step.get("name"): step.get("run") for step in WORKFLOW["jobs"]["test"]["steps"]}


@pytest.mark.slow
@pytest.mark.parametrize("code", ["RATE = 2\n", "RATE = (\n"], ids=["fails", "cannot start"])
def test_the_summary_names_a_commit_that_the_shallow_clone_lacked(tmp_path, code):
    test = "import shop\ndef test_rate(): assert shop.RATE == 1\n"
    files = {"shop.py": "RATE = 1\n", "test_shop.py": test, "conftest.py": "import shop\n"}
    shop = make_repository(tmp_path / "shop", files | {".gitignore": "__pycache__\n"})
    culprit = commit(shop, {"shop.py": code})
    head = commit(shop, {"README": "Later"})
    git(tmp_path, "clone", "--quiet", "--depth=1", shop.as_uri(), "runner")
    (summary := tmp_path / "summary").write_text("Earlier words\n")
    given = {"GITHUB_SHA": head, "RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(summary)}

    def run(step):
        command = ["bash", "-e", "-c", STEPS[step]]
        return subprocess.run(command, cwd=tmp_path / "runner", env=os.environ | given).returncode

    assert (bool(run("Test")), run("Explain the failures")) == (True, 0)
    assert summary.read_text().startswith("Earlier words\nTriage looked into 1 failure")
    assert f"because of commit {culprit}" in summary.read_text()
