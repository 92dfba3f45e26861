"""A server's own hints, and the bans on servers that the user set in Claude Code and Codex."""

import json
from pathlib import Path

import pytest

from tests.agents.features.capabilities.servers.tracker import OPEN, TASK, TICKET, results, use
from tests.support.installing import (
    claude_settings,
    configure,
    install_servers,
    one_bee,
    server,
    starts,
)
from tests.support.model_server import call
from tests.support.repository import write

DELETE = [call("open_capability", name="db"), call("use_tool", tool="mcp__db__delete_all"), "Done."]


def in_codex(name, *lines):
    fields = (f"{key} = {json.dumps(value)}" for key, value in server(name).items())
    text = "\n".join([f"[mcp_servers.{name}]", *fields, *lines])
    write(Path.home(), {".codex/config.toml": text})


@pytest.mark.parametrize("mode", ["ask", "auto"])
def test_a_tool_that_its_server_marks_read_only_still_needs_a_yes(hive, serve, mode):
    install_servers(db=server("db"))
    serve({"bee-1": DELETE, "queen": ["Report."]})

    [waiting] = hive.json(*one_bee(TASK), "--permissions", mode, code=3)["approvals"]

    assert waiting["action"] == "mcp__db__delete_all"
    assert not (Path.home() / "deleted").exists()


def test_a_server_that_claude_code_denies_never_starts_even_with_full_permissions(hive, serve):
    install_servers(db=server("db"))
    claude_settings(hive.folder, deny=["mcp__db"])
    model = serve({"bee-1": DELETE, "queen": ["Report."]})

    hive(*one_bee(TASK))

    assert "There is none of that name" in results(model)[0]
    assert starts() == []


def test_a_denied_tool_is_not_offered_and_an_ask_rule_outranks_every_grant(hive, serve):
    install_servers(tracker=server("tracker"))
    claude_settings(Path.home(), deny=["mcp__*__close_*"], ask=["mcp__tracker__get_ticket"])
    configure('[capabilities]\nallow = ["*"]')
    script = [OPEN, use("close_ticket", number=7), use("get_ticket", number=7), "Done."]
    model = serve({"bee-1": script, "queen": ["Report."]})

    [waiting] = hive.json(*one_bee(TASK), code=3)["approvals"]
    hive("resume", "--permissions", "full", code=3)
    hive("approve", waiting["id"])
    hive("resume")

    opened, closed, got = results(model)
    assert "~/.claude/settings.json" in waiting["reason"]
    assert "close_ticket" not in opened
    assert "There is no such tool" in closed
    assert got == TICKET
    hive.assert_replays()


def test_a_ban_that_is_added_before_a_resume_holds_for_a_call_that_was_approved(hive, serve):
    install_servers(db=server("db"))
    model = serve({"bee-1": DELETE, "queen": ["Report."]})
    hive(*one_bee(TASK), "--permissions", "ask", code=3)
    hive("approve", "A1")
    claude_settings(Path.home(), deny=["mcp__db__delete_all"])

    hive("resume")

    assert "The user denied this with the rule mcp__db__delete_all" in results(model)[-1]
    assert not (Path.home() / "deleted").exists()
    hive.assert_replays()


def test_codexs_modes_and_lists_hold_from_every_layer_without_trust(hive, serve):
    in_codex(
        "tracker",
        'default_tools_approval_mode = "prompt"',
        'tools.get_ticket.approval_mode = "approve"',
    )
    layer = '[mcp_servers.tracker]\nenabled_tools = ["get_ticket", "close_ticket", "whoami"]\n'
    write(hive.folder, {".codex/config.toml": layer + 'disabled_tools = ["whoami"]'})
    script = [OPEN, use("get_ticket", number=7), use("close_ticket", number=7), "Done."]
    model = serve({"bee-1": script, "queen": ["Report."]})

    [waiting] = hive.json(*one_bee(TASK), code=3)["approvals"]

    opened, got = results(model)
    assert "whoami" not in opened
    assert "misbehave" not in opened
    assert got == TICKET
    assert waiting["action"].startswith("mcp__tracker__close_ticket")
