"""Shell completion, in real shells."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import EXECUTABLE
from tests.support.repository import write
from tests.support.scripts import bees

BASH = """
eval "$SCRIPT"
for line in "$@"; do
    COMP_WORDS=(${line/=/ = }); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
    _hive_completion hive; echo "${COMPREPLY[*]}"
done
"""
# zsh's completion system works only at a prompt, so two functions stand in for it.
ZSH = """
compdef() { completer=$1 }
_describe() { print -r -- ${${(@P)3}%%:*} }
compadd() { print -r -- ${(@P)5} }
eval "$SCRIPT"
for line in "$@"; do words=(${=line}); CURRENT=$#words; $completer; done
"""
FISH = """
echo $SCRIPT | source
for line in $argv; echo (complete -C $line | cut -f1); end
"""


@pytest.mark.parametrize(
    ("shell", "program"),
    [("bash", BASH), ("zsh", ZSH), ("fish", FISH)],
    ids=["bash", "zsh", "fish"],
)
def test_a_shell_completes_commands_options_sessions_and_playbooks_with_few_imports(
    hive, serve, repository, shell, program
):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    serve({"bee-1": ["Done."]})
    session = hive.json(*bees(1))["session"]
    write(repository, {".hive/playbooks/tidy.toml": "", ".hive/playbooks/t$(id).toml": ""})
    expected = {
        "hive tri": "triage",
        "hive judge le": "ledger",
        "hive apply --br": "--branch",
        "hive run --permissions f": "full",
        "hive run -p t": "tidy triage",
        f"hive report {session[0]}": session,
        f"hive why F1 --session={session[0]}": "--session=" * (shell != "bash") + session,
    }
    environ = os.environ | {
        "SCRIPT": hive("completion", shell).out,
        "PATH": f"{Path(EXECUTABLE).parent}:{os.environ['PATH']}",
        "PYTHONPROFILEIMPORTTIME": "1",
    }

    command = [shell, "-c", program, *[shell] * (shell != "fish"), *expected]
    done = subprocess.run(command, cwd=repository, env=environ, capture_output=True, text=True)

    assert done.stdout.splitlines() == list(expected.values())
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"anyio", "pydantic", "rich", "sqlalchemy"}
