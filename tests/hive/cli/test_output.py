"""What a run, a report, `why` and `log` print, and the hints that follow."""

import ast
import os
import re
from unittest import mock

import pytest
from rich.text import Text

from hive.cli.markdown import print_markdown
from hive.sessions.project import Project
from hive.text.events import brief, call_summary, verdict_summary
from store.events.bee import ToolReturned
from store.events.finding import CheckRan, FindingCheck
from tests.support.cli import Hive, all_commands
from tests.support.model_server import call
from tests.support.repository import commit
from tests.support.scripts import RATE, READ, Cues, bees, note, until
from tests.support.source import ROOT
from tests.support.terminal import Terminal


def test_a_run_shows_what_to_act_on_and_verbose_adds_the_machinery(hive, serve):
    def run(*flags):
        cues = Cues()
        offered = cues.reply(READ, gives="noted", does=until(hive, "finding.offered"))
        right = note("The **rate** is 19%.", RATE, check="cat shop.py", supersedes="F1")
        told = cues.reply(READ, awaits="noted", does=until(hive, "finding.offered"))
        serve(
            {
                "bee-1": [note("The rate is 7%."), offered, cues.reply(right, awaits="held")],
                "bee-2": [
                    told,
                    cues.reply(READ, gives="held", does=until(hive, "finding.retracted")),
                ],
            }
        )
        return hive(*bees(2), "--fresh", *flags)

    loud, calm = run("--verbose"), run()

    session = hive.json("report")["session"]
    assert "F1 is delivered to bee-2" in loud.err
    assert "bee-2 is corrected: F1 is retracted" in loud.err
    assert not re.search("delivered|corrected|woken", calm.err)
    assert re.findall(".*retracted.*", calm.err) == [
        "F1 is retracted: superseded by F2 (1 bee told)"
    ]
    assert "bee-1 finds F2 (reproduced)" in calm.err
    assert f"{hive.program} why {session}:F2" in calm.err

    assert calm.out.startswith(hive.json("report")["report"])
    assert "## Findings" in calm.out
    assert re.search(r"^Spend: .*bee-2 ", calm.out, re.MULTILINE)
    spend = hive.json("spend")
    assert list(spend["usage_by_actor"]) == ["queen", "bee-1", "bee-2"]
    assert sum(it["turns"] for it in spend["usage_by_actor"].values()) == spend["usage"]["turns"]
    assert hive("spend").out.splitlines()[-1].startswith("total")

    def sections(*flags):
        return re.findall(r"\n\n(\w.*)", hive("why", "F2", *flags).out)

    assert sections() == ["Evidence", "Check", "Relations", "Seen by"]
    assert sections("--verbose")[-1] == "History"
    assert (
        f"`{hive.program} resume {session}` rewrites"
        in hive("retract", f"{session}:F2", "--reason", "x").out
    )

    with Terminal(hive, "report") as terminal:
        assert terminal.exit_code() == 0
        assert "\nRetracted\n" in terminal.text
        assert not re.search(r"##|\*\*", terminal.text)
    with (
        mock.patch.dict(os.environ, COLUMNS="80"),
        mock.patch("hive.cli.history.sys", stdout=mock.Mock(isatty=lambda: True)),
    ):
        assert 70 < max(map(len, hive("log").out.splitlines())) <= 80


def test_a_verdict_is_told_in_words():
    answer = {"in_scope": True, "skills": ["a", "b"], "role": None}
    verdict = {"answer": answer, "sure": True, "judge": "local", "mode": "active", "decision": []}

    assert (
        verdict_summary(verdict)
        == "in_scope yes, skills (a, b), role none (local, active), so none"
    )


def test_retracting_in_a_triage_does_not_send_the_user_to_resume(hive, repository):
    commit(repository, {"broken": ""})
    hive.environ["HIVE_JUDGE"] = "none"
    session = hive.json("triage", "--test-command", "test ! -e broken")["session"]

    said = hive("retract", "F1", "--reason", "It is meant.").out

    assert f"`{hive.program} report {session}`" in said
    assert "resume" not in said
    store = Project.find(repository).store
    elsewhere = Hive(repository.parent, store=store)
    assert f"`{elsewhere.program} log " in elsewhere.refusal("show", "x")


def test_rendered_text_loses_nothing_and_controls_nothing(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    kept = ["__init__.py", "2**20 or 2**30", "a/*/b/*/c", r"^\.\d+", "List<Item>", "[red]x[/red]"]
    kept += ["[F1]: wrong", r"\x1b]0;owned\x07", r"\u202e", "(https://evil.test)"]
    command = "pytest " + " ".join(f"tests/test_{number}.py" for number in range(20))
    text = "\n\n".join([*kept[:7], "\x1b]0;owned\x07 &#x202e;", "[bank.test](https://evil.test)"])

    print_markdown(f"# Title\n\n**Bold.**\n\n{text}\n\n```sh\n{command}\n```\n\n- a\n  b")

    printed = capsys.readouterr().out
    shown = Text.from_ansi(printed).plain
    assert "\x1b[1mBold.\x1b[0m" in printed
    assert "\x1b" not in re.sub(r"\x1b\[[\d;]*m", "", printed)
    assert [each for each in [*kept, command, "a\n   b"] if each not in shown] == []


def test_a_report_shows_a_waiting_command_with_all_its_marks(hive, serve, capsys):
    command = "rm -rf *old* `cat list`"
    serve({"bee-1": [call("shell", command=command)]})
    done = hive(*bees(1), "--permissions", "ask", "--json", code=3)

    print_markdown(done.json["report"])

    assert command in capsys.readouterr().out
    assert f"`{hive.program} approve {done.json['session']}:A1`" in done.err.splitlines()[-1]


NOISE = "collecting a great many things\n" * 200


@pytest.mark.parametrize(
    ("data", "result"),
    [
        (
            ToolReturned(tool="shell", text=f"{NOISE}=== 3 failed in 1s ===\n[exit code 1]"),
            r"shell: \[exit code 1\] .*3 failed in 1s$",
        ),
        (
            ToolReturned(tool="run_tests", text=f"$ pytest {'x' * 300}\n1 run: 2 failed\n{NOISE}"),
            "run_tests: 1 run: 2 failed",
        ),
        (
            CheckRan(check=FindingCheck(command="x " * 300), output=f"{NOISE}7%\n[exit code 0]"),
            r": \[exit code 0\] .*7%$",
        ),
    ],
)
def test_a_long_line_of_the_log_keeps_its_result(data, result):
    assert len(line := brief(data, 120)) <= 120
    assert re.search(result, line)


def test_a_switch_of_a_call_does_not_read_as_a_part_of_its_command():
    arguments = {"command": "pytest -q", "network": True}
    assert call_summary("shell", arguments) == "shell pytest -q network=true"


def test_every_hint_of_a_command_that_works_on_a_session_names_one():
    names = [
        path
        for path, command in all_commands().items()
        if any(each.name == "session" for each in command.params)
    ]
    # The hints for these are about a new session, or about none in particular.
    sessionless = {"chat", "export", "judge label"}
    hint = re.compile(
        rf"`(?:hive|{{program\(\)}}) ({'|'.join(set(names) - sessionless)})\b[^`{{]*`"
    )
    bare = []
    for package in ("agents", "hive", "store"):
        for file in (ROOT / package).rglob("*.py"):
            if "inspector" in file.parts or not hint.search(source := file.read_text()):
                continue
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Raise | ast.Return | ast.Yield) or _prints(node):
                    bare += [(file.name, it[0]) for it in hint.finditer(ast.unparse(node))]
    assert bare == []


def _prints(node):
    return isinstance(node, ast.Call) and re.search("print|warn|write", ast.unparse(node.func))
