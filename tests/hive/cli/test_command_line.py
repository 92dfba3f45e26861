"""Errors, help, start-up and the terminal."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import click
import pytest

from tests.support.cli import Hive, all_commands
from tests.support.repository import git, write
from tests.support.scripts import RATE, READ, bees, note


def test_a_folder_that_is_no_repository_or_has_no_commit_is_named(tmp_path):
    assert "not in a git repository" in Hive(tmp_path).refusal("run")
    assert "no folder" in Hive(tmp_path / "nowhere").refusal("sessions")
    git(tmp_path, "init", "--quiet")
    assert "no commit" in Hive(tmp_path).refusal("run")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "Why?"], "--model"),
        (["run", "Why?", "--model", "anthropic:claude-sonnet-4-5"], "ANTHROPIC_API_KEY"),
        (["run", "Why?", "--model", "antropic:x"], "anthropic"),
        (["run", "Why?", "--model", "foo"], "The model 'foo' is not of the form PROVIDER:NAME"),
        (["run", "Why?", "--judge", "llm:foo"], "llm:PROVIDER:NAME"),
        (["run", "--judge", "jev"], "TYPESAFE_API_KEY"),
        (["run", "-p", "investigate"], "needs a goal"),
        (["run", "-p", "nothing"], "triage"),
        (["run", "-p", "triage", "--bee", "x"], "--bee"),
        (["run", "--max-turns", "0"], "--max-turns"),
        (["run", "--max-time", "soon"], "span of time"),
        (["run", "--max-cost", "nan"], "max_cost"),
        (["rum"], "'run'"),
        (["judge", "lst"], "'list'"),
        (["report"], "no session"),
        (["prune", "--older-than", "old"], "span of time"),
        (["import", "absent.jsonl"], "absent.jsonl"),
        (["--store", "shop.py", "sessions"], "not a hive store"),
        (["--store", ".", "sessions"], "not a hive store"),
    ],
)
def test_bad_usage_is_refused_with_its_cause_and_starts_no_session(hive, arguments, cause):
    assert cause in hive.refusal(*arguments)
    assert hive.json("sessions") == {"sessions": []}


def test_an_unknown_session_finding_or_event_is_named(hive, serve):
    serve({"bee-1": [note("A guess.")]})
    hive(*bees(1))

    assert "no session '%'" in hive.refusal("board", "%")
    assert "no finding F9" in hive.refusal("why", "F9")
    assert "finding F9" in hive.refusal("retract", "F9", "--reason", "x")
    assert "reason" in hive.refusal("retract", "F1", "--reason", " ")
    assert "no event 0" in hive.refusal("show", 0)
    assert "no event 999" in hive.refusal("show", 999)
    assert "not an event's number" in hive.refusal("show", "F1")
    assert "session.started" in hive.refusal("show", 1, "--request")


def test_doctor_finds_a_missing_key_and_passes_without_a_model(hive):
    assert hive.json("doctor")["ok"]

    hive.environ["HIVE_MODEL"] = "anthropic:claude-sonnet-4-5"

    assert "ANTHROPIC_API_KEY" in hive("doctor", code=1).out


@pytest.mark.parametrize("path", ["", "judge", "lessons", "skills"])
def test_a_groups_help_lists_each_command_under_a_heading_with_a_whole_sentence(hive, path):
    commands = all_commands()
    group = commands[path]

    shown = " ".join(hive(*path.split(), "--help").out.split())

    for heading, names in group.sections.items():
        rows = []
        for name in names:
            command = commands[f"{path} {name}".strip()]
            sentence = command.get_short_help_str(limit=1000)
            assert command.name == name
            assert re.fullmatch(r"[A-Z][^.]+\.", sentence)
            rows.append(f"{name} {sentence}")
        assert f"{heading}: {' '.join(rows)}" in shown


def test_every_option_is_explained_in_whole_sentences():
    for path, command in all_commands().items():
        for option in command.params:
            if isinstance(option, click.Option):
                assert re.fullmatch(r"[A-Z].+\.", option.help or ""), (path, option.name)


@pytest.mark.parametrize("words", ["--json lessons", "lessons --json", "lessons --json list"])
def test_json_can_be_asked_for_before_or_after_a_command(hive, words):
    assert hive(*words.split()).json == {"lessons": []}


def imported_by(hive, *arguments):
    hive.environ["PYTHONPROFILEIMPORTTIME"] = "1"
    return {line.split("|")[-1].strip() for line in hive.process(*arguments).err.splitlines()}


@pytest.mark.parametrize("words", ["--help", "--version", "judge --help"])
def test_help_and_the_version_import_no_library_but_click(hive, words):
    imported = imported_by(hive, *words.split())

    assert "click" in imported
    assert not imported & {"anyio", "pydantic", "rich", "sqlalchemy", "structlog"}


def test_the_first_run_of_a_model_imports_neither_alembic_nor_networkx(hive, serve):
    serve({})

    imported = imported_by(hive, *bees(1))

    assert "pydantic_ai" in imported
    assert not imported & {"alembic", "networkx"}


def test_reading_the_log_imports_no_model_sdk_onnx_runtime_or_alembic(hive, serve):
    serve({"bee-1": [note("A guess.")]})
    hive(*bees(1))

    for words in ("sessions", "board", "log", "report", "show 1", "replay"):
        imported = imported_by(hive, *words.split())

        assert "sqlalchemy" in imported
        assert not imported & {"pydantic_ai", "openai", "anthropic", "onnxruntime", "alembic"}
        assert words == "replay" or not imported & {"agents.registry", "rich", "structlog"}


def test_hive_runs_in_a_repository_with_an_agents_and_a_store_of_its_own(repository):
    write(
        repository, {"agents/__init__.py": "raise SystemExit(9)", "store.py": "raise SystemExit(9)"}
    )
    environ = os.environ | {"PYTHONPATH": str(repository)}

    done = subprocess.run([sys.executable, "-m", "hive", "doctor"], cwd=repository, env=environ)

    assert done.returncode == 0


def test_a_terminal_gets_the_live_view(hive, serve):
    serve({"bee-1": [READ, note("It is [bold]19%.", RATE)]})
    hive.environ |= {"TERM": "xterm", "COLUMNS": "100"}
    ours, theirs = pty.openpty()
    run = hive.start(*bees(1), stderr=theirs)
    os.close(theirs)

    screen = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk

    assert "Session" in run.communicate()[0]
    assert b"of 1 bee at work" in screen
    assert b"It is [bold]19%." in screen
