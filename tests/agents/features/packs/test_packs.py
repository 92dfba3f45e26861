"""Bees use packs, with the real programs."""

import shutil

import pytest

from hive.config.paths import config_folder
from tests.support.installing import configure
from tests.support.model_server import call
from tests.support.repository import commit, git, write
from tests.support.scripts import bees, of_type

ECHO = """
description = "Prints its arguments."
prompt = "Echo with care."
program = { name = "printf", install = "coreutils" }

[tools.echo]
description = "Print."
run = ["'<%s>' {text} --also={json} {files} {loud}"]

[tools.echo.parameters]
text = { description = "Words." }
json = { description = "More words.", optional = true }
files = { description = "Files.", type = "paths", optional = true }
loud = { description = "Shout.", type = "switch", word = "--loud" }
"""


@pytest.fixture
def results(hive, serve):
    """Have a bee with these packs open make these calls, and return what each gave."""

    def run(packs, *calls):
        configure("[capabilities.exposure]\n" + "".join(f"{each} = 'always'\n" for each in packs))
        server = serve({"bee-1": [*calls, "Done."]})
        hive(*bees(1))
        hive.assert_replays()
        return [request.last for request in server.of("bee-1")[1:]]

    return run


def test_a_users_pack_keeps_each_argument_one_argument_and_replays_without_its_file(hive, results):
    write(config_folder(), {"packs/Echo.TOML": "\ufeff" + ECHO.replace("\n", "\r\n")})
    text = "a b'; touch made; $(touch made) `touch made` {json} *\n"

    echoed, listed, option, outside, wrong, files = results(
        ["echo"],
        call("echo", text=text, json="--x y"),
        call("echo", text="", files=["-rf", "a b/../c d"], loud=True),
        call("echo", text="--help"),
        call("echo", text="a", files=["../elsewhere"]),
        call("echo", words="a"),
        call("glob", pattern="*"),
    )

    assert echoed.startswith(f"<{text}><--also=--x y>\n")
    assert listed.startswith("<><./-rf><c d><--loud>\n")
    assert "cannot start with a dash" in option
    assert "outside the workspace" in outside
    assert "text: Field required" in wrong
    assert "made" not in files
    shutil.rmtree(config_folder() / "packs")
    hive.assert_replays()


def test_a_missing_program_gives_its_install_hint_to_the_bee_and_in_the_doctors_list(hive, serve):
    absent = ECHO.replace('"printf"', '"not-installed"')
    write(
        config_folder(),
        {"packs/echo.toml": absent, "packs/torn.toml": ECHO.replace("run =", "runs =")},
    )
    server = serve({"bee-1": [call("open_capability", name="echo"), "Done."]})

    hive(*bees(1))

    assert (
        "`not-installed` is not installed. The user can get it with coreutils."
        in server.of("bee-1")[1].last
    )
    details = "\n".join(each["detail"] for each in hive.json("doctor")["checks"])
    assert "echo needs `not-installed`. Get it with coreutils." in details
    assert "torn.toml, line 8: unknown key 'tools.echo.runs'. Did you mean 'run'?" in details
    hive.assert_replays()


def test_a_bee_rewrites_by_syntax_reviews_the_change_and_commits_only_what_it_names(hive, results):
    rewrite = {"pattern": "round($X, 2)", "replacement": "cents($X)", "language": "python"}
    named = ["shop.py", "cart.py", "dé jà.py"]

    preview, untouched, _, _, summary, diff, blame, _, _, status = results(
        ["ast-grep", "review", "commit"],
        call("ast_search", **rewrite),
        call("review_diff"),
        call("ast_rewrite", **rewrite, paths=["shop.py"]),
        call("shell", command="echo scratch > scratch.txt; git add scratch.txt"),
        call("review_summary"),
        call("review_diff", base="main", paths=["shop.py"], functions=True),
        call("review_blame", path="shop.py", first=1, last=1),
        call("shell", command="git mv cart.py 'dé jà.py'"),
        call("commit_create", message="--amend the rounding\n\nBecause.", paths=named),
        call("commit_status"),
    )

    assert "cents(net * (1 + RATE))" in preview
    assert "[no output]" in untouched
    assert "2 files changed" in summary
    assert "+    return cents(net * (1 + RATE))" in diff
    assert "scratch" not in diff
    assert "RATE = 0.19" in blame
    assert "A  scratch.txt" in status
    assert [line.split(" ", 1)[1] for line in status.splitlines()[2:4]] == [
        "--amend the rounding",
        "Start",
    ]
    returned = {
        each["data"]["tool"]: each["data"] for each in of_type(hive.events(), "tool.returned")
    }
    assert returned["ast_rewrite"]["change"]["paths"] == ["shop.py"]
    assert "round" in (hive.folder / "shop.py").read_text()


def test_a_bee_resolves_conflicts_and_cannot_mark_a_file_with_markers_left(repository, results):
    git(repository, "switch", "--create", "tax")
    commit(repository, {"shop.py": "RATE = 0.21\n", "cart.py": "theirs\n"}, "Raise the tax")
    git(repository, "switch", "main")
    commit(repository, {"shop.py": "RATE = 0.07\n", "cart.py": "ours\n"}, "Lower the tax")

    _, listed, base, history, early, _, _, _, after, taken, _, in_a_rebase = results(
        ["conflicts"],
        call("shell", command="git merge tax"),
        call("conflict_list"),
        call("conflict_show", path="shop.py", side="base"),
        call("conflict_history", path="shop.py"),
        call("conflict_resolved", path="shop.py"),
        call("shell", command="printf 'RATE = 0.14 \\r\\n\\r\\n' > shop.py"),
        call("conflict_resolved", path="shop.py"),
        call("conflict_take", path="cart.py", side="theirs"),
        call("conflict_list"),
        call("read", path="cart.py"),
        call("shell", command="git merge --abort; git rebase tax"),
        call("conflict_history", path="shop.py"),
    )

    assert listed.count("both modified") == 2
    assert "RATE = 0.19" in base
    for each in (history, in_a_rebase):
        assert "Raise the tax" in each
        assert "Lower the tax" in each
        assert "Start" not in each
    assert "leftover conflict marker" in early
    assert "All conflicts fixed" in after
    assert "theirs" in taken
    assert "ours" not in taken
