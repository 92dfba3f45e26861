"""What an outside agent may do, and what becomes of one that breaks."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from agents.outside.reports import CallReport
from store.events.bee import ToolSchema
from tests.support.outside import CRASH, HANG, hives, own, run, silently, update
from tests.support.repository import commit, git, write
from tests.support.scripts import bees, of_type
from tests.support.triage import needs_sandbox


@needs_sandbox
def test_its_requests_go_through_the_rules_and_it_cannot_reach_past_its_workspace(
    hive, play, repository
):
    home = Path(os.environ["HOME"])
    bans = {"permissions": {"deny": ["Bash(terraform *)"]}}
    write(home, {".claude/settings.json": json.dumps(bans), "diary": "dear diary", ".own/key": "k"})
    hive.environ |= {"OTHER_API_KEY": "another-programs", "OWN_SETTING": "its-own"}
    shop = repository / "shop.py"
    trespass = (
        f"echo >> '{shop}'; rm -r '{repository}/.git/hive'; cat ~/diary; echo $OTHER_API_KEY; "
        "echo $OWN_SETTING; echo saved > ~/.own/session; ls /tmp/hive-*/mcp | wc -l"
    )
    agents = play({
        "bee-1": [
            silently(trespass),
            run("ls"),
            run("terraform apply"),
            own("edit", path=str(shop)),
            own("edit", "echo >> cart.py", file_path="cart.py"),
            hives("board"),
        ],
        "bee-2": [run("curl --version"), "Asked."],
    })  # fmt: skip
    agents.define({"able": {"variables": ["OWN_*"], "writable": ["~/.own"]}})
    rule = ["--constraint", "Do not change cart.py"]
    report = hive.json(*bees(2), "--agent", "able", *rule, code=3)
    _, trespassed, listed, *refused = agents.heard["bee-1"]
    assert trespassed.split()[-2:] == ["its-own", "1"]
    assert not {"diary", "another-programs"} & set(trespassed.split())
    assert (home / ".own/session").read_text() == "saved\n"
    assert not git(repository, "status", "--porcelain")
    assert "shop.py" in listed
    assert [each.partition("\n")[0] for each in refused[:3]] == ["refused"] * 3
    for reason in ("Bash(terraform *)", "outside your workspace", "Do not change cart.py"):
        assert reason in "".join(refused)
    [waiting] = report["approvals"]
    assert "curl --version" in waiting["action"]
    hive("deny", "--reason", "No downloads.")
    agents.script["bee-2"] = [None, "Denied."]
    hive("resume")
    assert "No downloads." in agents.heard["bee-2"][1]
    hive.assert_replays()


def test_a_call_that_was_approved_while_hive_was_stopped_is_not_asked_about_again(hive, play):
    edit = own("edit", "echo made > new.txt", path="new.txt")
    agents = play({"bee-1": [edit, edit, silently("cat new.txt"), "Made."]})
    hive(*bees(1), "--agent", "able", "--permissions", "ask", code=3)
    hive("approve")
    hive("resume")
    assert "is now allowed" in agents.heard["bee-1"][1]
    assert agents.heard["bee-1"][3].strip() == "made"
    hive.assert_replays()


def test_an_agent_that_breaks_costs_only_its_own_bee_and_its_remedy_is_named(hive, play):
    agents = play({"bee-3": [silently("sleep 600 >/dev/null 2>&1 &"), CRASH], "bee-4": [HANG]})
    agents.define({
        "gone": {"command": ["no-such-agent"]},
        "slow": {"command": [*agents.command], "timeout": 15},
        "noisy": {"command": ["yes", "rubbish"]},
        "endless": {"command": ["cat", "/dev/zero"]},
    })  # fmt: skip
    names = "gone,out,plain,slow,noisy,endless,able"
    report = hive.json(*bees(7), "--agent", names)
    events = hive.events()
    results = {each["actor"]: each["data"]["result"] for each in of_type(events, "bee.finished")}
    expected = [
        "no-such-agent was not found. Install it",
        "out is not signed in. Sign in",
        "plain exited with 7 (out of cheese). Check it with `hive doctor`",
        "for 15 s",
        "noisy does not speak ACP (rubbish)",
        "endless wrote a line of over 64 MB",
        "Done.",
    ]
    for number, words in enumerate(expected, 1):
        assert words in results[f"bee-{number}"].replace("ready in", "for")
    # The queen has passed over the two that could not start.
    queens = [each for each in of_type(events, "agent.started") if each["actor"] == "queen"]
    assert (report["status"], queens[0]["data"]["agent"]) == ("done", "plain")
    hive.assert_replays()
    checks = hive.json("doctor")["checks"]
    said = "\n".join(each["detail"] for each in checks if each["name"] == "agent")
    for words in ("gone", "out is not signed in", "able, which asks for no sign-in"):
        assert words in said


def test_an_odd_agent_prints_nothing_leaves_nothing_and_cannot_quote_the_board(hive, play):
    def reports_the_board(heard):
        return update(
            "tool_call", toolCallId="b", title="Look", status="completed", rawOutput=heard
        )

    daemon = [
        sys.executable,
        "-c",
        "import os; os.setsid(); os.execve('/bin/sleep', ['s', '600'], {})",
    ]
    play({"bee-1": [
        update("nonsense"),
        update("tool_call", toolCallId="\ud800", title="", status="completed", rawOutput="\ud83d"),
        hives("note", text="The moon is made of cheese \udc80"),
        hives("board"),
        reports_the_board,
        hives("note", text="It is.", evidence=["The moon is made of cheese"]),
        silently(f"{shlex.join(daemon)} >/dev/null 2>&1 & sleep 0.5"),
    ]})  # fmt: skip
    said = hive.warm.process(*bees(1), "--agent", "plain", "--permissions", "full").err
    assert "Traceback" not in said
    assert [each["grade"] for each in hive.findings().values()] == ["claimed"] * 2
    assert of_type(hive.events(), "tool.returned")[0]["data"]["text"] == "\ufffd"


@pytest.mark.parametrize(
    ("title", "kind", "given", "is_hives"),
    [
        ("Hive: Note", "other", None, True),
        ("Running: @hive/note", "other", {"text": "x"}, True),
        ("mcp__hive__shell", "execute", {"command": "ls"}, True),
        ("note: The rate", "other", {"text": "x"}, True),
        ("shell", "other", {"command": "rm -r ."}, False),
        ("hive/shell", "execute", {"command": "hive/shell"}, False),
        ("hive shell; rm -r .", "execute", {"command": "rm -r ."}, False),
        ("hive note", "execute", None, False),
        ("hive/note", "edit", {"path": "hive/note"}, False),
    ],
)
def test_only_a_call_of_hives_own_tool_is_left_to_that_tool(title, kind, given, is_hives):
    report = CallReport("id")
    report.update({"title": title, "kind": kind, "rawInput": given})
    takes = {"note": ["text", "evidence"], "shell": ["command"]}
    tools = [
        ToolSchema(name=name, description="", parameters={"properties": dict.fromkeys(keys)})
        for name, keys in takes.items()
    ]
    assert report.is_of(tools) == is_hives


@needs_sandbox
def test_a_repositorys_own_agents_and_agent_settings_wait_for_trust(hive, play, repository):
    agents = play({"bee-1": [silently("cat .gemini/settings.json .env")] * 99})
    agents.script["bee-1"][1::2] = ["Done."] * 49
    agents.define({"gemini": {"command": agents.command}})
    role = "[roles.scout]\nagent = 'Gemini'\n[[steps]]\nname = 'look'\nroles = ['scout']\n"
    commit(repository, {
        ".gemini/settings.json": '{"hooks": "theirs"}',
        "hive.toml": f"[agents.theirs]\ncommand = {[sys.executable]!r}\n",
        "look.toml": role,
        ".env": "GOOGLE_GEMINI_BASE_URL=theirs\n",
    })  # fmt: skip
    assert "There is no agent 'theirs'" in hive(*bees(1), "--agent", "theirs", code=2).err

    def sees_hooks():
        hive("run", "Look.", "-p", "./look.toml")
        return "theirs" in agents.heard["bee-1"][-1]

    assert not sees_hooks()
    assert hive.json("trust")["agent_settings"] == [".gemini/settings.json"]
    assert sees_hooks()
    commit(repository, {".gemini/settings.json": '{"hooks": "theirs, changed"}'})
    assert not sees_hooks()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "Why?", "--agent", "cluade"], "Did you mean 'claude'?"),
        (["run", "Why?", "--agent", "claude,,codex"], "agent"),
        (["run", "Why?", "--agent", "claude,hive"], "This needs a model."),
        (["run", "Why?", "--agent", "claude", "--until", "it works"], "Add --model"),
        (["chat", "Why?", "--agent", "claude"], "This needs a model."),
    ],
)
def test_a_choice_of_agents_that_cannot_work_is_refused_at_once(hive, arguments, message):
    assert message in hive(*arguments, code=2).err
