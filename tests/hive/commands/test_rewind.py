"""Taking back what the queen of a chat changed, and nothing that the user did."""

import os

import anyio

from hive.commands import rewind
from hive.sessions.project import Project
from tests.hive.commands.support import archived_text, replace_in
from tests.support.chatting import chat, chat_once
from tests.support.model_server import call
from tests.support.repository import git
from tests.support.scripts import FIX_CART, RATE, rate


def state_of_git(repository):
    files = (repository / ".git" / name for name in ("index", "HEAD"))
    return [*(file.read_bytes() for file in files), git(repository, "for-each-ref")]


def test_a_rewind_takes_back_the_queens_changes_and_keeps_the_users(hive, serve, repository):
    shop, cart = repository / "shop.py", repository / "cart.py"
    (repository / "staged.txt").write_text("mine\n")
    git(repository, "add", "staged.txt")
    before = state_of_git(repository)
    second = [FIX_CART, call("shell", command="echo new > notes.txt")]
    server = serve({"queen": [rate("0.19", "0.07"), "Done.", second, "Done."]})

    chat(hive, "Lower the rate.", lambda: replace_in(shop, ", 2)", ", 3)"), "Fix the cart.")
    replace_in(cart, "len(items)", "sum(items)")

    assert "read again: shop.py" in server.of("queen")[2].last
    listed = hive.json("rewind", "--list")["checkpoints"]
    assert [(each["before"], each["paths"]) for each in listed] == [
        ("Lower the rate.", ["shop.py"]),
        ("Fix the cart.", ["cart.py", "notes.txt"]),
    ]
    assert "Pass --yes" in hive.refusal("rewind", "C1")
    done = hive.json("rewind", "c1", "--yes")
    assert (done["paths"], done["kept"]) == (["notes.txt", "shop.py"], ["cart.py"])
    assert RATE in shop.read_text()
    assert ", 3)" in shop.read_text()
    assert "sum(items)\n" in cart.read_text()
    assert not (repository / "notes.txt").exists()
    assert "nothing in session" in hive.refusal("rewind")

    hive("rewind", "--undo", "--yes")
    assert "RATE = 0.07" in shop.read_text()
    assert (repository / "notes.txt").read_text() == "new\n"
    assert state_of_git(repository) == before
    hive.assert_replays()


def test_what_changes_while_a_command_runs_is_taken_back_only_if_asked_for(hive, serve, repository):
    shop, cart = repository / "shop.py", repository / "cart.py"
    (repository / "build.sh").write_text("echo '# whose?' >> cart.py")
    serve({"queen": [rate("0.19", "0.07"), "Done.", call("shell", command="sh build.sh > log")]})
    chat(hive, "Lower the rate.", "Build it.")

    done = hive.json("rewind", "--yes")
    assert (done["paths"], done["unsure"]) == (["log"], ["cart.py"])
    assert "# whose?" in cart.read_text()

    assert hive.json("rewind", "C2", "--all", "--yes")["paths"] == ["cart.py"]
    assert hive.json("rewind", "--yes")["paths"] == ["shop.py"]
    assert "# whose?" not in cart.read_text()
    assert RATE in shop.read_text()
    hive.assert_replays()


def test_a_command_that_is_broken_off_can_be_taken_back(hive, serve, repository):
    cart = repository / "cart.py"
    serve({"queen": [call("shell", command="rm cart.py; sleep 600")]})

    chat(hive, ["Tidy up.", (lambda: not cart.exists(), "", "queen", "stop")])

    assert hive.json("rewind", "--yes")["paths"] == ["cart.py"]
    assert cart.exists()
    hive.assert_replays()


def test_an_ignored_file_is_put_back_if_she_wrote_it_and_left_if_she_only_uncovered_it(
    hive, serve, repository
):
    files = {".gitignore": "*.ini\n", "mine.ini": "mine\n", "local.ini": "port = 1\n"}
    for name, text in files.items():
        (repository / name).write_text(text)
    writes = [call("write", path=name, content="\n") for name in ("local.ini", ".gitignore")]
    serve({"queen": [writes, "Done."]})
    chat_once(hive, "Start afresh.")

    assert hive.json("rewind", "--all", "--yes")["paths"] == [".gitignore", "local.ini"]
    assert {name: (repository / name).read_text() for name in files} == files
    assert "mine\n" not in archived_text(repository)


def test_line_ends_modes_links_and_the_users_commit_and_rename_survive(hive, serve, repository):
    git(repository, "config", "core.autocrlf", "true")
    shop, link = repository / "shop.py", repository / "link"
    shop.write_bytes(original := shop.read_bytes().replace(b"\n", b"\r\n"))
    link.symlink_to("cart.py")
    moves = call("shell", command="chmod +x cart.py; rm link")
    serve({"queen": [[rate("0.19", "0.07"), moves], "Done."]})
    chat_once(hive, "Change things.")
    git(repository, "mv", "shop.py", "store.py")
    git(repository, "commit", "-qam", "Mine")
    before = state_of_git(repository)

    assert hive.json("rewind", "--yes")["paths"] == ["cart.py", "link", "store.py"]
    assert (repository / "store.py").read_bytes() == original
    assert link.readlink().name == "cart.py"
    assert not os.access(repository / "cart.py", os.X_OK)
    assert state_of_git(repository) == before


def test_a_rewind_that_cannot_be_written_does_not_count(hive, serve, repository):
    serve({"queen": [call("shell", command="rm cart.py"), "Done."]})
    chat_once(hive, "Remove the cart.")
    os.mkfifo(repository / "cart.py")

    assert "Nothing was rewound" in hive.refusal("rewind", "--yes", code=1)
    assert "no rewind to undo" in hive.refusal("rewind", "--undo")
    (repository / "cart.py").unlink()
    assert hive.json("rewind", "--yes")["paths"] == ["cart.py"]


def test_a_person_is_asked_about_unsure_files_and_may_edit_while_the_question_stands(
    hive, serve, repository
):
    shop, asked = repository / "shop.py", []
    (repository / "build.sh").write_text("touch built")
    serve({"queen": [[rate("0.19", "0.07"), call("shell", command="sh build.sh")], "Done."]})
    chat_once(hive, "Lower the rate.")

    async def confirm(plan):
        asked.append((plan["paths"], plan["unsure"]))
        replace_in(shop, ", 2)", ", 3)")
        return True

    async def run_rewind():
        async with (project := Project.find(repository)).open() as log:
            await rewind.rewind(log, project.checkout, None, None, confirm)

    anyio.run(run_rewind)

    assert asked == [(["shop.py"], ["built"]), (["built", "shop.py"], [])]
    assert RATE in shop.read_text()
    assert ", 3)" in shop.read_text()
