from pathlib import Path

import pytest

from agents.features.capabilities.servers.definition import expand_variables, keys_in
from agents.features.capabilities.settings import ServerSettings
from store.masking import Masker

KEY = "q7Lw2Zr9Xc4Vb8Nm3Kd6"


def masked(text, **fields):
    settings = ServerSettings(**({} if "url" in fields else {"command": "x"}), **fields)
    return Masker(secrets=keys_in(settings)).mask(text)


@pytest.mark.parametrize(
    "fields",
    [
        {"env": {"ACCOUNT": KEY}},
        {"args": ["-y", "docs", "--api-key", KEY]},
        {"args": [f"--access-token={KEY}"]},
        {"args": ["run", "-e", f"TRACKER_TOKEN={KEY}"]},
        {"args": ["--header", f"Authorization: Bearer {KEY}"]},
        {"args": [f"https://tracker.example/s/{KEY}/mcp"]},
        {"url": f"https://tracker.example/s/{KEY}/mcp"},
        {"url": f"https://tracker.example/mcp?a=1&id={KEY}"},
    ],
)
def test_a_key_is_masked_wherever_the_definition_has_it(fields):
    assert KEY not in masked(f"I got {KEY} from you", **fields)


@pytest.mark.parametrize(
    "name", ["claude-sonnet-4-20250514", "shop_development_2", "project-123456789012"]
)
def test_a_name_that_code_may_also_hold_is_not_taken_for_a_key(name):
    assert masked(name, env={"WHICH": name}, args=["--which", name]) == name


def test_the_variables_of_each_program_are_filled_in():
    args = ["${workspaceFolderBasename}${/}${env:A}", "${CLAUDE_PROJECT_DIR}", "${B:-b}", "~/far"]

    filled = expand_variables(
        ServerSettings(command="~/run", args=args), Path("/my/shop"), {"A": "a"}
    )

    assert filled.command == str(Path.home() / "run")
    assert filled.args == ("shop/a", "/my/shop", "b", "~/far")
