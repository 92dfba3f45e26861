"""The registry is the only shared code that names a feature."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from agents.registry import FOLDERS, TOOLS, by_name
from tests.support.scripts import RATE, READ, bees, note
from tests.support.source import ROOT, copy_source


def test_every_feature_folder_is_registered():
    """import-linter passes over a folder that has no `__init__.py`."""
    for file in ("feature.py", "__init__.py"):
        assert set(FOLDERS) == {x.parent.name for x in ROOT.glob(f"agents/features/*/{file}")}


def test_a_name_cannot_be_declared_twice():
    with pytest.raises(ValueError, match="'read' is declared twice"):
        by_name([TOOLS, {"read": None}])


def test_the_built_in_roles_list_only_tools_that_exist():
    roles = [tomllib.loads(file.read_text()) for file in ROOT.glob("playbooks/roles/*.toml")]

    assert {tool for role in roles for tool in role.get("tools", ())} <= TOOLS.keys()


def test_hive_works_without_the_lessons_folders_and_their_line(hive, serve, tmp_path):
    copy_source(source := tmp_path / "source")
    for folder in ("agents/features/lessons", "store/lessons"):
        shutil.rmtree(source / folder)
    registry = source / "agents/registry.py"
    registry.write_text(registry.read_text().replace('    "lessons",\n', ""))
    serve({"bee-1": [READ, note("It is 19%.", RATE), "Done."]})

    def run(*arguments):
        program = "from hive.cli.main import main; main()"
        command = [sys.executable, "-c", program, "-C", hive.folder, *arguments, "--json"]
        environ = os.environ | hive.environ
        return json.loads(subprocess.check_output(command, cwd=source, env=environ))

    assert run(*bees(1))["status"] == "done"
    assert run("retract", "F1", "--reason", "Wrong.")["status"] == "retracted"
    assert run("replay")["identical"]
    assert run("verify")["ok"]
    [spawned] = hive.events("--type", "bee.spawned")
    assert "remember" not in [tool["name"] for tool in spawned["data"]["tools"]]
