"""What a sandboxed command sees unasked: toolchains and configuration, but no secret."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from agents.builtin.tools.grep import Grep, GrepArguments
from agents.builtin.tools.read import Read, ReadArguments
from agents.builtin.tools.shell import Shell, ShellArguments
from agents.core.tool import ToolError
from tests.support.repository import commit, git, make_repository, write
from tests.support.workspaces import say

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs mounts")


def programs(folder, scripts):
    write(folder, {name: f"#!/bin/sh\n{text}\n" for name, text in scripts.items()})
    for name in scripts:
        (folder / name).chmod(0o755)


async def queen_of(sessions, folder=None, **settings):
    workspaces = sessions.open(folder=folder, **settings)
    queen = workspaces.in_place("queen", (await workspaces.snapshot()).base)
    await queen.prepare()
    return queen


async def shell(workspace, command):
    return (await Shell().run(ShellArguments(command=command), workspace)).text


async def test_programs_on_the_path_run_without_what_lies_beside_them(
    sessions, home, tmp_path, monkeypatch
):
    node = ".nvm/versions/node/v22.1.0"
    programs(home, {
        "bin/shim": 'exec "$HOME/.tool/1.0/bin/real"',
        ".tool/1.0/bin/real": 'cat "${0%/*}/../lib/data"',
        "dotfiles/linked": "echo linked",
        f"{node}/lib/node_modules/npm/bin/cli": f"cat ~/{node}/lib/node_modules/npm/data",
        "code/other/bin/other": "echo other",
        ".manager/shims/managed": "exec ~/.manager/versions/2/run",
        ".manager/versions/2/run": "echo managed",
    })  # fmt: skip
    write(home, {".tool/1.0/lib/data": "shim\n", f"{node}/lib/node_modules/npm/data": "npm\n"})
    beside = ("notes", ".local/share/app/db", "dotfiles/keys", "code/other/.env", ".tool/login")
    write(home, dict.fromkeys([*beside, ".cargo/credentials.toml", "../neighbour/a"], "private"))
    for link, target in {
        ".local/bin/linked": "../../dotfiles/linked",
        ".local/bin/notes": "../../notes",
        f"{node}/bin/npm": "../lib/node_modules/npm/bin/cli",
        ".cargo/bin/cargo": "/bin/true",
    }.items():
        (home / link).parent.mkdir(parents=True, exist_ok=True)
        (home / link).symlink_to(target)
    (home / "current").symlink_to(node)
    for name in (
        "",
        "bin",
        ".local/bin",
        "current/bin",
        "code/other/bin",
        ".manager/shims",
        ".cargo/bin",
    ):
        monkeypatch.setenv("PATH", str(home / name), prepend=os.pathsep)
    workspace = await sessions.workspace()

    ran = await say(workspace, "shim && linked && npm && other && managed && cargo")

    assert ran.split() == ["shim", "linked", "npm", "other", "managed"]
    assert (await workspace.run("grep -Rsx private ~ ~/../neighbour", 60)).output == ""


async def test_package_managers_keep_their_settings_and_lose_their_credentials(sessions, home):
    write(home, {
        ".npmrc": "registry=https://npm.example\n//npm.example/:_authToken=private\n",
        ".pip/pip.conf": "[global]\nindex-url = https://me:private@pip.example/simple\n",
        ".cargo/config.toml": '[registries.own]\nindex = "cargo.example"\ntoken = "private"\n'
        '[env]\nSHOP = "private"\n',
        ".condarc": "channels:\n  - https://conda.example/t/private/shop\n",
        ".m2/settings.xml": '<settings xmlns="x"><!-- private --><mirrors>maven.example</mirrors>'
        "<servers><server><password>private</password></server></servers></settings>",
    })  # fmt: skip
    seen = await say(await sessions.workspace(), "find ~ -type f -exec cat {} +")
    assert "private" not in seen
    assert all(f"{name}.example" in seen for name in ("npm", "pip", "cargo", "conda", "maven"))
    assert "private" in await say(
        await sessions.workspace("s2", readable=["~/.npmrc"]), "cat ~/.npmrc"
    )


async def test_a_project_that_is_installed_from_another_folder_is_a_dependency(
    sessions, repository, home, tmp_path
):
    write(home, {"code/lib/package.json": "{}", "code/lib/.env": "private"})
    commit(repository, {".gitignore": "node_modules\n"})
    (repository / "node_modules").mkdir()
    (repository / "node_modules/lib").symlink_to(home / "code/lib")
    ran = await (await sessions.workspace()).run("cd node_modules/lib; cat package.json .env", 60)
    assert ran.output.startswith("{}")
    assert "private" not in ran.output


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
async def test_git_has_its_true_configuration_in_a_chat(
    sessions, tmp_path, home, monkeypatch, option
):
    if "reftable" in option and git(tmp_path, "version").split()[2] < "2.45":
        pytest.skip("this git has no reftable")
    monkeypatch.delenv("GIT_CONFIG_GLOBAL")
    write(home, {
        ".gitconfig": "[include]\npath = more\n[github]\ntoken = private\n"
        "[core]\nexcludesFile = ~/skip",
        "more": '[alias]\nwho = "!echo \\"me\\""\n'
        '[url "https://private@a.example/"]\ninsteadOf = a:',
        "skip": "*.tmp",
    })  # fmt: skip
    git(tmp_path, "init", "-q", option, str(shop := tmp_path / "shop"))
    commit(shop, {"a": "a"}, "First")
    git(shop, "remote", "add", "origin", "https://me:private@host.example/shop.git")
    git(shop, "config", "http.extraHeader", "Authorization: private")
    queen = await queen_of(sessions, shop)

    said = await say(
        queen, "touch a.tmp; git status -s; git log --format=%s; git who; git remote -v"
    )

    assert said.split()[:4] == ["First", "me", "origin", "https://host.example/shop.git"]
    assert "private" not in await say(queen, "git config -l; cat .git/config ~/.gitconfig")
    assert sessions.opened[-1].shared.confinement.git_problem(queen.sandbox) is None


async def test_the_queen_sees_builds_dependencies_and_her_own_files_but_no_other_ignored_one(
    sessions, repository
):
    commit(repository, {".gitignore": ".env*\ndata/\ntarget/\nnode_modules/\n*.log\n", "api/a": ""})
    write(repository, dict.fromkeys(["api/.env", "data/users.csv"], "private"))
    write(repository, dict.fromkeys(["target/a", "node_modules/a/b", ".env.test"], "public"))
    queen = await queen_of(sessions, copy=[".env.test"])

    await say(queen, "echo public > own.log; echo >> target/a; mv api web; : > .gitignore")
    seen = await queen.run("grep -rlsE '^(public|private)' . | sort", 60)
    assert seen.output.split() == ["./.env.test", "./node_modules/a/b", "./own.log", "./target/a"]


async def test_the_queen_cannot_copy_change_or_read_a_hidden_file_until_it_is_allowed(
    sessions, repository
):
    commit(repository, {".gitignore": "*.db\n", "api/a": ""})
    queen = await queen_of(sessions)
    await say(queen, "true")
    write(repository, {"api/dev.db": "private"})

    await say(queen, "mv api web")
    for command in ("cp web/dev.db copy", "rm web/dev.db", "echo > web/dev.db"):
        assert "though the user has them: ./web/dev.db." in await shell(queen, command)
    with pytest.raises(ToolError, match="Git ignores that path"):
        await Read().run(ReadArguments(path="web/dev.db"), queen)
    assert (repository / "web/dev.db").read_text() == "private"
    assert not (repository / "copy").exists()

    queen.access.approved = lambda: ["./web/dev.db"]
    assert await say(queen, "echo ! >> web/dev.db; cat web/dev.db") == "private!"


async def test_a_filtered_file_has_its_content_though_the_checkout_is_hidden(sessions, repository):
    for direction in ("clean", "smudge"):
        git(repository, "config", f"filter.cipher.{direction}", "tr a-z n-za-m")
    commit(repository, {".gitattributes": "rates filter=cipher\n", "rates": "plain"})
    command = "git status -s; rm rates; git checkout -q rates; cat rates"
    assert await say(await sessions.workspace(), command) == "plain"


async def test_git_finds_the_users_agent_only_in_a_call_that_may_leave_the_sandbox(
    sessions, monkeypatch
):
    monkeypatch.setenv("SSH_AUTH_SOCK", "made-up")
    queen = await queen_of(sessions)
    assert await say(queen, "echo $SSH_AUTH_SOCK") == ""
    with queen.unconfined():
        assert await say(queen, "echo $SSH_AUTH_SOCK") == "made-up"


async def test_an_approval_does_not_follow_a_link_that_a_command_made(sessions, home):
    write(home, {"notes": "private"})
    queen = await queen_of(sessions)
    await say(queen, "ln -s ~/notes harmless")
    queen.access.approved = lambda: ["./harmless"]
    assert "private" not in await shell(queen, "cat harmless")


async def test_a_proxys_login_is_given_only_to_a_command_with_the_network(sessions, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:login@proxy.example")
    workspace = await sessions.workspace(setup='echo "${#HTTPS_PROXY}" > length')
    assert await say(workspace, 'echo "$HTTPS_PROXY"; cat length') == "http://proxy.example\n29"


async def test_a_set_up_command_may_read_what_it_names_and_is_told_what_else_it_lacks(
    sessions, home, monkeypatch
):
    write(home, {"sibling/Cargo.toml": "crate"})
    workspace = await sessions.workspace(setup="ln -s ~/sibling ../sibling")
    assert await say(workspace, "cat ../sibling/Cargo.toml") == "crate"
    monkeypatch.setenv("SHOP_INDEX", "somewhere")
    with pytest.raises(Exception, match=r"hive kept SHOP_INDEX from it.*workspace\.variables"):
        await sessions.workspace("s2", setup='test -n "$SHOP_INDEX"')


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
async def test_cargo_runs_through_rustup(sessions):
    assert (await say(await sessions.workspace(), "cargo --version")).startswith("cargo ")


async def test_a_checkout_inside_a_toolchains_folder_stays_hidden(sessions, tmp_path, monkeypatch):
    shop = make_repository(tmp_path / "conda/shop", {".gitignore": ".env\n"})
    write(tmp_path, {"conda/conda-meta/a": "", "conda/bin/a": "", "conda/shop/.env": "private"})
    monkeypatch.setenv("PATH", str(tmp_path / "conda/bin"), prepend=os.pathsep)
    workspace = await sessions.workspace(folder=shop)
    assert "private" not in (await workspace.run(f"cat {Path(shop, '.env')}", 60)).output


async def test_the_queen_sees_no_ignored_file_of_a_submodule_or_a_nested_repository(
    sessions, repository
):
    for name in ("library", "library/inner", "clone"):
        git(repository, "init", "-q", name)
        write(repository / name, {"kept.pem": "kept "})
        git(repository / name, "add", ".")
        commit(repository / name, {".gitignore": "*.pem\n"})
        write(repository / name, {"keys/a.pem": "private"})
    git(repository, "add", "library")
    queen = await queen_of(sessions)

    said = await say(queen, "find . -name '*.pem' -exec cat {} +")

    assert (said.count("kept"), "private" in said) == (3, False)
    assert await queen.surroundings.hides(repository / "library/keys/a.pem")
    (repository / "link").symlink_to("clone/keys/a.pem")
    for path in (".", "clone"):
        found = await Grep().run(GrepArguments(pattern="priv.te", path=path), queen)
        assert "private" not in found.text


async def test_a_linked_worktree_shows_no_ignored_file_of_the_main_checkout(
    sessions, repository, tmp_path, monkeypatch
):
    commit(repository, {".gitignore": "*.pem\n.env\n", "api/code.py": "shown"})
    write(repository, dict.fromkeys(["a.pem", "api/.env", "api/b.pem"], "private"))
    git(repository, "worktree", "add", "-q", str(tmp_path / "linked"))
    monkeypatch.setenv("PYTHONPATH", str(repository))
    queen = await queen_of(sessions, tmp_path / "linked")
    said = await say(queen, 'grep -rhs -e private -e shown "$PYTHONPATH"; true')
    assert ("shown" in said, "private" in said) == (True, False)


async def test_the_queen_sees_no_other_worktree_inside_a_bare_repository(
    sessions, repository, tmp_path
):
    git(tmp_path, "clone", "-q", "--bare", str(repository), "bare")
    for name in ("one", "two"):
        git(tmp_path / "bare", "worktree", "add", "-q", name)
    write(tmp_path, {"bare/two/a.pem": "private"})
    queen = await queen_of(sessions, tmp_path / "bare/one")
    said = await say(queen, "cat ../two/a.pem; touch new; git status -s")
    assert ("?? new" in said, "private" in said) == (True, False)


async def test_the_queen_sees_any_number_of_folders_that_hold_only_build_output(
    sessions, repository
):
    commit(repository, {".gitignore": "*.o\n"})
    write(repository, {f"part{number}/arm/a.o": "" for number in range(1500)})
    queen = await queen_of(sessions)
    assert "1500" in await say(queen, "find . -name a.o | wc -l")
