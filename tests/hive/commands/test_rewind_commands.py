"""Taking back what the queen's shell commands did, also to files that git ignores."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from agents.workspace import backups
from hive.config.settings import user_file
from tests.hive.commands.support import archived_text, replace_in
from tests.support.chatting import chat_once
from tests.support.cli import wait_for
from tests.support.model_server import call
from tests.support.repository import commit, git, make_repository, write
from tests.support.scripts import FIX_CART
from tests.support.triage import needs_sandbox


def shell(command):
    return call("shell", command=command)


def texts(repository, names):
    return {name: (repository / name).read_text() for name in names if (repository / name).exists()}


def stored_bytes(repository):
    return [file.read_bytes() for file in repository.glob(".git/hive/*/backups/*/copies/*")]


def test_ignored_files_that_a_command_destroys_come_back_and_reach_no_log_or_bee(
    hive, serve, repository
):
    commit(repository, {".gitignore": ".env\n*.db\n", ".env.example": "MOTTO=\n"})
    mine = {".env": "MOTTO=purple walrus\n", "dev.db": "rows", "unchanged.db": "spare"}
    write(repository, mine)
    (repository / ".env").chmod(0o600)
    commands = ["cp .env.example .env", "rm dev*.db", "echo new > new.db"]
    server = serve({"queen": [list(map(shell, commands)), "Done."]})
    session = chat_once(hive, "Start afresh.").id
    (repository / ".env").chmod(0o640)

    assert hive.json("rewind", "--yes")["paths"] == [".env", "dev.db", "new.db"]
    assert texts(repository, [*mine, "new.db"]) == mine
    assert (repository / ".env").stat().st_mode & 0o777 == 0o640
    assert (repository / "dev.db").stat().st_mode == (repository / "unchanged.db").stat().st_mode

    hive("rewind", "--undo", "--yes")
    assert texts(repository, [".env", "dev.db", "new.db"]) == {
        ".env": "MOTTO=\n",
        "new.db": "new\n",
    }
    seen = [hive("export").out, repr(server.requests), archived_text(repository)]
    assert not any("walrus" in each for each in seen)
    assert b"spare" not in stored_bytes(repository)
    hive.assert_replays()

    fork = hive.json("fork", "--at", len(hive.events()))["session"]
    hive("prune", session)
    hive("rewind", "--yes")
    assert texts(repository, mine) == mine
    hive("prune", fork)
    assert not stored_bytes(repository)


def test_a_script_that_changes_files_outside_git_can_be_taken_back(hive, serve, repository):
    commit(repository, {".gitignore": "data/\n.env\n", "settings.ini": "shared\n"})
    make_repository(repository / "library", {"code.py": "theirs\n"})
    git(repository, "add", "library")
    git(repository, "update-index", "--skip-worktree", "settings.ini")
    names = ("data/deep/rows", "settings.ini", "library/code.py", "node_modules/x/patched.js")
    mine = dict.fromkeys(names, "mine\n")
    write(repository, mine | {".env": "MOTTO=purple walrus\n"})
    (repository / "data/link").symlink_to("deep")
    write(repository, {"node_modules/x.db": "rows", "node_modules/x.db-wal": "stale"})
    script = "rm -r data node_modules/x node_modules/*-wal\n"
    script += "echo | tee settings.ini library/code.py .gitignore"
    write(repository, {"reset.sh": script})
    serve({"queen": [shell("sh reset.sh"), "Done."]})
    chat_once(hive, "Reset.")

    done = hive.json("rewind", "--yes")
    assert done["paths"] == ["data/deep/rows", "data/link", "node_modules/x/patched.js"]
    assert done["unsure"] == [
        ".gitignore",
        "library/code.py",
        "node_modules/x.db-wal",
        "settings.ini",
    ]
    hive("rewind", "C1", "--all", "--yes")

    assert texts(repository, [*names, ".env"]) == mine | {".env": "MOTTO=purple walrus\n"}
    assert (repository / "data/link").readlink().name == "deep"
    assert "walrus" not in hive("export").out + archived_text(repository)


def test_an_ignored_file_comes_back_from_under_a_folder_that_holds_only_her_files(
    hive, serve, repository
):
    write(repository, {".gitignore": "*.db\n", "a.db": "rows", "b.db": "rows"})
    serve({"queen": [shell("rm a.db b.db; mkdir a.db b.db; touch a.db/new"), "Done."]})
    chat_once(hive, "Split them.")
    write(repository, {"b.db/mine": "mine"})

    assert hive.json("rewind", "--yes")["kept"] == ["b.db"]
    assert texts(repository, ["a.db", "b.db/mine"]) == {"a.db": "rows", "b.db/mine": "mine"}


def test_the_users_later_edits_of_ignored_files_are_kept(hive, serve, repository):
    lines = "one\ntwo\nthree\nfour\n"
    write(repository, {".gitignore": "*.ini\n", "a.ini": lines, "b.ini": lines, "c.ini": lines})
    serve({"queen": [shell("sed -i s/one/hers/ a.ini b.ini; rm c.ini"), "Done."]})
    chat_once(hive, "Change them.")
    replace_in(repository / "a.ini", "four", "mine")
    replace_in(repository / "b.ini", "hers", "mine")
    write(repository, {"c.ini": "mine\n"})

    done = hive.json("rewind", "--yes")

    assert (done["paths"], done["kept"]) == (["a.ini"], ["b.ini", "c.ini"])
    assert (repository / "a.ini").read_text() == "one\ntwo\nthree\nmine\n"


def test_what_is_too_big_to_keep_is_asked_about_even_with_full_permissions(
    hive, serve, repository, monkeypatch
):
    monkeypatch.setattr(backups, "MAX_BYTES", 100)
    monkeypatch.setattr(backups, "MAX_FILES", 4)
    monkeypatch.setattr(backups, "MAX_DEPENDENCY_FILES", 1)
    many = {f"{folder}/{n}": "" for folder in ("photos", "node_modules") for n in range(5)}
    write(repository, many | {".gitignore": "*.db\nphotos/\n", "big.db": "x" * 101, "a.db": "x"})
    commands = ["rm a.db", "sh -e /dev/null", "git status; sleep 0; touch a", "rm big.db"]
    serve({"queen": [list(map(shell, commands)), shell("rm -r node_modules"), "Done."]})

    def question(*arguments):
        hive(*arguments, code=3)
        return hive.json("patches")["approvals"][0]

    asked = question("chat", "Tidy up.")
    assert "sh -e" in asked["action"]
    assert "big.db, photos." in asked["reason"]
    hive("approve", "A1")
    assert "too big to keep: big.db." in question("resume")["reason"]
    hive("approve", "A2")
    assert "too big to keep: node_modules." in question("resume")["reason"]
    hive("deny", "A3")
    hive("resume")

    done = hive.json("rewind", "--yes")
    assert (done["paths"], done["lost"]) == (["a", "a.db"], ["big.db"])
    assert (repository / "node_modules/0").exists()
    hive.assert_replays()

    write(user_file().parent, {"config.toml": "workspace.disposable = ['photos/']"})
    serve({"queen": [shell("rm -r photos"), "Done."]})
    hive("chat", "Delete the photos.")
    assert not (repository / "photos").exists()


def test_a_change_that_a_link_leads_out_of_the_checkout_is_asked_about(
    hive, serve, repository, tmp_path
):
    write(tmp_path, mine := {"shared.env": "mine\n", "data/rows": "mine\n"})
    for link, target in {".env": "shared.env", "data": "data", "spare": "data"}.items():
        (repository / link).symlink_to(tmp_path / target)
    commands = ["rm spare; echo > data/new", "cp shop.py .env", "cd data && rm r*"]
    serve({"queen": [*map(shell, commands), "Done."]})

    for number, path in enumerate([".env", "data/rows"], 1):
        hive(*(["chat", "Start afresh."] if number == 1 else ["resume"]), code=3)
        assert f"out of the checkout: {path}." in hive.json("patches")["approvals"][0]["reason"]
        hive("deny", f"A{number}")
    hive("resume")

    assert texts(tmp_path, mine) == mine
    hive.assert_replays()


LOWER = "sed -i s/0.19/0.07/ shop.py"
WAIT = "sh -c 'until [ -e $0 ]; do sleep 0.01; done'"


@pytest.mark.parametrize(
    "command",
    [
        "{lower} && {wait}",
        "{wait} && {lower}",
        "{wait} && false && {lower}",
        "grep -q absent shop.py && {lower}; {wait}",
    ],
)
def test_a_save_to_the_file_that_her_running_command_writes_is_kept(
    hive, serve, repository, tmp_path, command
):
    shop, started, saved = repository / "shop.py", tmp_path / "started", tmp_path / "saved"
    line = command.format(lower=LOWER, wait=f"touch {started} && {WAIT} {saved}")
    serve({"queen": [shell(f"rm cart.py; {line}"), "Done."]})

    def save():
        wait_for(started.exists)
        with shop.open("a") as file:
            file.write("# mine\n")
        saved.touch()

    with ThreadPoolExecutor() as threads:
        threads.submit(save)
        chat_once(hive, "Lower the rate.")

    done = hive.json("rewind", "--yes")
    assert (done["paths"], done["unsure"]) == (["cart.py"], ["shop.py"])
    assert "# mine" in shop.read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts the writes.")
@pytest.mark.parametrize(
    ("sign", "then"),
    [(signal.SIGINT, "rewind"), (signal.SIGKILL, "rewind"), (signal.SIGKILL, "resume")],
)
def test_a_call_that_was_running_when_hive_stopped_can_be_taken_back(
    hive, serve, repository, sign, then
):
    write(repository, {".gitignore": "*.db\n", "dev.db": "rows"})
    before = texts(repository, ["dev.db", "shop.py", "cart.py"])
    serve({"queen": [[shell(f"rm dev.db; {LOWER}; sleep 600"), FIX_CART], "Done."]})
    run = hive.warm.start("chat", "Tidy up.")
    wait_for(lambda: list(repository.glob(".git/hive/*/backups/*/writes")))
    run.send_signal(sign), run.communicate()
    write(repository, {"later.txt": "mine"})
    if then == "resume":
        hive("resume")

    hive("rewind", "--yes")

    assert texts(repository, [*before, "later.txt"]) == before | {"later.txt": "mine"}
    assert not processes_in(repository)
    if then == "rewind":
        hive("resume")
        assert hive.json("rewind", "--yes")["paths"] == ["cart.py"]
    hive.assert_replays()


def processes_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]


def test_a_process_that_would_outlive_its_command_is_asked_about_once(hive, serve, repository):
    commands = ["touch a & wait; echo '&' > b", "(sleep 0; touch c) & touch d", "touch e &"]
    serve({"queen": [list(map(shell, commands)), "Done."]})

    hive("chat", "Start it.", code=3)

    assert "leaves a process running" in hive.json("patches")["approvals"][0]["reason"]
    assert list(texts(repository, "abcde")) == ["a", "b"]
    hive("approve", "A1")
    assert hive.json("resume")["status"] == "done"


@needs_sandbox
def test_the_sandbox_protects_ignored_files_and_those_that_it_is_given_can_be_taken_back(
    hive, serve, repository, monkeypatch
):
    monkeypatch.setattr(backups, "MAX_BYTES", 100)
    commit(repository, {".gitignore": ".env\n*.db\nbuild/\n", ".env.example": "MOTTO=\n"})
    mine = {".env": "MOTTO=mine\n", "dev.db": "rows", "big.db": "x" * 101, "build/a": "built"}
    write(repository, mine)
    command = "cp .env.example .env; rm dev.db build/a; sed -i s/0.19/0.07/ shop.py; env true"
    serve({"queen": [shell(command), call("shell", command=command, needs=["./.env"]), "Done."]})
    hive.environ["HIVE_PERMISSIONS"] = "auto"

    hive("chat", "Start afresh.", code=3)
    assert list(texts(repository, mine)) == [".env", "dev.db", "big.db"]
    hive("approve", "A1")
    hive("resume")
    assert texts(repository, [".env"]) == {".env": "MOTTO=\n"}

    assert hive.json("rewind", "--yes")["paths"] == [".env", "build/a", "shop.py"]
    assert texts(repository, mine) == mine
    hive.assert_replays()
