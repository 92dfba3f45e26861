"""What is kept from a bee's commands, and how one yes allows it."""

import os
import shutil
from pathlib import Path

import pytest

from agents.sandbox import detection
from tests.agents.builtin.test_gate import MEND_SHOP, fix, patches
from tests.agents.builtin.test_proof import UNITTEST, suite
from tests.support.cli import Hive
from tests.support.model_server import call
from tests.support.repository import commit, git, write
from tests.support.scripts import bees, note

needs_a_sandbox = pytest.mark.skipif(detection.find() is None, reason="there is no sandbox here")


def shell(command, *needs):
    return call("shell", command=command, needs=needs)


def in_mode(mode):
    return [*bees(1), "--permissions", mode]


@needs_a_sandbox
def test_no_secret_of_the_home_folder_a_dotenv_file_or_the_environment_reaches_the_model(
    hive, serve, repository, tmp_path
):
    in_home = (".zshrc", ".m2/settings.xml", ".config/app/login", "Documents/a", ".local/share/a")
    write(Path.home(), {name: f"made up {name}" for name in in_home})
    mise = "[env]\nDSN = 'made up'\n[tools]\nnode = '22'"
    write(Path(os.environ["XDG_CONFIG_HOME"]), {"mise/config.toml": mise})
    commit(repository, {".gitignore": ".env\n*.pem\n"})
    write(repository, {"api/deep/.env": "STRIPE=made up\nHOOK=Zk4madeup93Qx7", "a.pem": "made up"})
    hive.environ |= {
        "DSN": "made up",
        "MAVEN_OPTS": "-Xmx1g -Dhttp.proxyPassword=madeup",
        "NPM_CONFIG__AUTH": "made up",
        "PIP_INDEX_URL": "http://madeup@a",
    }
    checkout = f"{repository.parent}/caf*"  # Spelt so that hive does not translate it.
    server = serve({"bee-1": [
        shell("find ~ -type f -not -path '*/.git/*' -exec cat {} +; cat $XDG_CONFIG_HOME/*/*"),
        shell(f"cat api/deep/.env {checkout}/api/deep/.env {checkout}/a.pem"),
        shell("env; cat /proc/*/environ"),
        shell("echo Zk4made$(echo up)93Qx7"),
    ]})  # fmt: skip

    hive(*in_mode("auto"))

    results = [each.last for each in server.of("bee-1")[1:]]
    assert "PIP_INDEX_URL=http://a\n" in results[2]
    assert "node = '22'" in results[0]
    assert "MAVEN_OPTS=-Xmx1g" in results[2]
    assert results[3].startswith("[secret:")
    for text in (*results, hive("export").out):
        assert "made up" not in text
        assert "madeup" not in text


@needs_a_sandbox
def test_a_command_is_told_what_it_lacks_and_one_yes_allows_it_from_then_on(
    hive, serve, repository
):
    write(Path.home(), {"data/rates": "seven", "data/other": "private"})
    commit(repository, {".gitignore": "local.cfg\n"})
    write(repository, {"local.cfg": "local"})
    hive.environ["SHOP_MODE"] = "trial"
    command, needs = (
        "cat ~/data/rates local.cfg; printenv SHOP_MODE",
        ("SHOP_MODE", "./local.cfg", "~/data/rates"),
    )
    server = serve({"bee-1": [
        shell(command), shell(command, *needs), shell(command, *needs), shell(command),
        shell("cat ~/data/other", "~/data"), shell("cat ~/data/other"),
    ]})  # fmt: skip

    first = hive(*in_mode("auto"), code=3)
    assert "A command may have lacked SHOP_MODE" in first.err
    assert "Give commands SHOP_MODE, ./local.cfg, ~/data/rates" in hive("approve").out
    hive("resume", code=3)
    hive("deny")
    hive("resume")

    _, lacking, *allowed, denied, hidden = (each.last for each in server.of("bee-1"))
    assert f"though the user has them: {', '.join(needs)}." in lacking
    assert [each.split()[0] for each in allowed] == ["sevenlocaltrial"] * 3
    assert "denied" in denied
    assert "private" not in hidden
    hive.assert_replays()


def test_a_silent_failure_names_the_withheld_variables_that_the_project_reads(
    hive, serve, repository
):
    commit(repository, {"check": 'test "$SHOP_MODE" = trial'})
    hive.environ |= {"SHOP_MODE": "trial", "SHOP_OTHER": "unused"}
    server = serve({"bee-1": [shell("sh check"), shell("sh check", "SHOP_MODE")]})
    hive(*in_mode("full"))
    _, lacking, allowed = (each.last for each in server.of("bee-1"))
    assert "though the user has them: SHOP_MODE." in lacking
    assert allowed.endswith("[exit code 0]")


def test_without_a_sandbox_a_command_gets_the_named_variables_and_a_folder_of_its_own(
    hive, serve, monkeypatch
):
    monkeypatch.delenv("TMPDIR", raising=False)
    settings = '[workspace]\nvariables = ["SHOP_*", "GROQ_*"]'
    write(Path(os.environ["XDG_CONFIG_HOME"]), {"hive/config.toml": settings})
    hive.environ |= {"SHOP_MODE": "trial", "DSN": "private", "GROQ_API_KEY": "private"}
    command = (
        'test -n "$TMPDIR" && touch "$TMPDIR/a.py" && echo "$TMPDIR" $SHOP_MODE $DSN $GROQ_API_KEY'
    )
    server = serve({name: [shell(command)] for name in ("bee-1", "bee-2")})

    hive(*bees(2), "--permissions", "full")

    one, two = (server.of(name)[1].last.splitlines()[0].split() for name in ("bee-1", "bee-2"))
    assert one[1:] == two[1:] == ["trial"]
    assert one[0] != two[0]
    assert not Path(one[0]).exists()


def test_without_a_sandbox_the_credentials_in_gits_configuration_are_masked(
    hive, serve, monkeypatch
):
    monkeypatch.delenv("GIT_CONFIG_GLOBAL")
    config = (
        '[sendemail]\nsmtpPass = madeup4Qx7a\n[url "https://madeup5Qx7b@a.example/"]\n'
        "insteadOf = a:\n[credential]\nhelper = !echo password=madeup6Qx7c"
    )
    write(Path.home(), {".gitconfig": config})
    server = serve({"bee-1": [shell("git config -l")]})
    hive(*in_mode("full"))
    assert "smtppass=[secret:" in (shown := server.of("bee-1")[1].last)
    assert "madeup" not in shown + hive("export").out


def test_a_providers_key_takes_a_yes_even_with_full_permissions(hive, serve):
    hive.environ["GROQ_API_KEY"] = "made-up"
    serve({"bee-1": [shell("true", "GROQ_API_KEY")]})
    assert "GROQ_API_KEY" in hive.json(*in_mode("full"), code=3)["approvals"][0]["action"]


@needs_a_sandbox
def test_the_user_is_told_at_the_start_if_git_fails_in_the_sandbox(hive, serve, tmp_path):
    wrapper = f"#!/bin/sh\n[ -e {tmp_path}/marker ] || {{ echo no licence >&2; exit 1; }}\n"
    write(tmp_path, {"tools/git": f'{wrapper}exec {shutil.which("git")} "$@"', "marker": ""})
    (tmp_path / "tools/git").chmod(0o755)
    hive.environ["PATH"] = f"{tmp_path / 'tools'}:{os.environ['PATH']}"
    serve({})
    assert "git fails in the sandbox: no licence" in hive(*in_mode("auto")).err


@needs_a_sandbox
@pytest.mark.parametrize("answer", ["approve", "deny", "full"])
def test_the_gate_says_what_the_test_command_lacks_and_runs_it_again_after_a_yes(
    hive, serve, repository, answer
):
    red = "assert shop.total(100) == 107 and __import__('os').environ['SHOP_MODE']"
    commit(repository, {"test_it.py": suite(red=red)})
    hive.environ["SHOP_MODE"] = "trial"
    serve({"bee-1": [MEND_SHOP]})
    mode = "full" if answer == "full" else "auto"

    result = hive.json(*fix(1, UNITTEST), "--permissions", mode, code=None)
    if answer != "full":
        assert "Give commands SHOP_MODE" in result["approvals"][0]["action"]
        hive(answer)
        hive("resume", code=None)

    patch = patches(hive)["P1"]
    assert (patch["verdict"] == "pass") == (answer != "deny")
    assert ("hive kept SHOP_MODE from it" in patch["reason"]) == (answer == "deny")
    hive.assert_replays()


@needs_a_sandbox
@pytest.mark.parametrize(("condition", "asks"), [("True", False), ("not os.getenv('MODE')", True)])
def test_the_gate_asks_about_a_skipped_test_only_if_a_variable_decides_that(
    hive, serve, repository, condition, asks
):
    skipped = (
        "import os, unittest\nLOUD = os.getenv('LOUD')\nclass T(unittest.TestCase):\n"
        f"    @unittest.skipIf({condition}, 'later')\n    def test_later(self): pass\n"
    )
    red = suite(red="assert shop.total(100) == 107")
    commit(repository, {"test_it.py": red, "test_later.py": skipped})
    hive.environ |= {"MODE": "trial", "LOUD": "1"}
    serve({"bee-1": [MEND_SHOP]})
    result = hive.json(*fix(1, UNITTEST), "--permissions", "auto", code=3 * asks)
    assert bool(result["approvals"]) == asks


@needs_a_sandbox
def test_the_triage_tool_goes_on_without_a_variable_that_nobody_can_allow(hive, serve, repository):
    commit(repository, {"test_it.py": suite(red="assert __import__('os').environ['SHOP_MODE']")})
    hive.environ["SHOP_MODE"] = "trial"
    server = serve({"bee-1": [call("triage", command=UNITTEST)]})
    hive(*in_mode("auto"))
    assert "hive keeps `SHOP_MODE`" in server.of("bee-1")[1].last


@needs_a_sandbox
def test_one_yes_answers_every_bee_that_asks_for_the_same(hive, serve):
    hive.environ["SHOP_MODE"] = "trial"
    server = serve({name: [shell("echo $SHOP_MODE", "SHOP_MODE")] for name in ("bee-1", "bee-2")})
    assert len(hive.json(*bees(2), "--permissions", "auto", code=3)["approvals"]) == 2
    hive("approve", "A1")
    hive("resume")
    assert all(server.of(name)[1].last.startswith("trial") for name in ("bee-1", "bee-2"))
    hive.assert_replays()


@needs_a_sandbox
def test_a_yes_counts_neither_in_another_checkout_nor_unasked_for_a_later_check(
    hive, serve, tmp_path
):
    hive.environ["SHOP_MODE"] = "trial"
    show = "echo mode: $SHOP_MODE"
    script = [shell(show, "SHOP_MODE"), note("A trial.", "mode: trial", check="sh show")]
    commit(hive.folder, {"show": f"{show}; test $SHOP_MODE"})
    server = serve({"bee-1": [*script, shell("true", "OTHER"), shell(show)]})
    hive(*in_mode("auto"), code=3)
    hive("approve")
    hive("resume", code=3)
    hive("deny")

    holds = [hive.json("check", *yes, code=None)["checks"][0]["holds"] for yes in ((), ["--yes"])]
    (tmp_path / "export").write_text(hive("export").out)
    git(tmp_path, "clone", "-q", str(hive.folder), "clone")
    other = Hive(tmp_path / "clone", hive.environ | {"HIVE_PERMISSIONS": "auto"})
    other("import", tmp_path / "export")
    other("resume", code=None)

    assert holds == [None, True]
    assert server.of("bee-1")[-1].last.startswith("mode:\n")
