"""`hive apply --branch`."""

from tests.support.model_server import call
from tests.support.repository import commit, git, write
from tests.support.scripts import CART_TEST, FIX_CART, RATE, READ, note

FIX = ["run", "The count is one too few.", "-p", "fix", "--bee", "x", "--test-command", CART_TEST]
CART = "def count(items):\n    return len(items) - 1\n"


def state(repository):
    index = (repository / ".git/index").read_bytes()
    views = (["rev-parse", "--symbolic-full-name", "HEAD", "HEAD"], ["diff-files", "-p"])
    return index, [git(repository, *each) for each in views]


def test_a_branch_gets_the_patch_and_its_findings_wherever_head_has_gone(hive, serve, repository):
    began = git(repository, "rev-parse", "HEAD")
    write(repository, {"notes.txt": "private\n", "cart.py": f"# mine\n\n\n{CART}"})
    git(repository, "add", "cart.py")
    found = [note("count subtracts\n---\none. \x1b[2J", RATE), note("The rate is wrong.")]
    serve({"bee-1": [READ, *found, FIX_CART, call("write", path="né w.txt", content="x\n")]})
    session = hive.json(*FIX)["session"]
    before = state(repository)

    said = hive("apply", "--branch", "fix/count").out

    assert state(repository) == before
    assert git(repository, "rev-parse", "fix/count^") == began
    assert git(repository, "show", "fix/count:cart.py") == CART.replace(" - 1", "").strip()
    assert git(repository, "show", "fix/count:né w.txt") == "x"
    assert "notes.txt" not in git(repository, "ls-tree", "fix/count")
    assert "uncommitted changes to `cart.py`, `notes.txt`, which the branch lacks" in said
    message = git(repository, "log", "-1", "--format=%B", "fix/count")
    assert message.startswith("Fix: The count is one too few\n\nF1 (quoted): count subtracts ---")
    assert message.endswith(f"\n\nHive-Session: {session}")
    assert "The rate is wrong." in message
    assert "\x1b" not in message
    assert not hive.json("patches")["patches"][0]["applied"]

    for name in ("fix/count", "fix", "main/x"):
        assert "already a branch" in hive.refusal("apply", "--branch", name)
    for name in ("", "a b", "-f", "HEAD", "@{-1}", "a..b"):
        assert "not a valid name" in hive.refusal("apply", f"--branch={name}")

    # HEAD moves on, a finding falls, and git knows no user.
    moved = commit(repository, {})
    hive("retract", "F2", "--reason", "It is right.")
    git(repository, "config", "user.useConfigOnly", "true")
    hive.environ |= {"GIT_AUTHOR_NAME": "", "GIT_COMMITTER_NAME": ""}
    done = hive("apply", "--branch", "later", "--json")
    assert (done.json["parent"], done.json["uncommitted"]) == (moved, [])
    assert "it rests on F2" in done.err
    message = git(repository, "log", "-1", "--format=%an %B", "later")
    assert message.startswith("hive ")
    assert "The rate is wrong." not in message
    assert "It rests on F2, which is retracted." in " ".join(message.split())

    commit(repository, {"cart.py": CART.replace("- 1", "- 2")})
    result = hive.aside("apply", branch="behind")
    assert (result["parent"], result["behind"]) == (began, True)

    git(repository, "checkout", "--quiet", "later")
    assert hive.json("apply", "--branch", "again")["already"]
    write(repository, {".gitattributes": "*.txt filter=crypt\n"})
    assert "a git filter stores it" in hive("apply", "--branch", "again", code=1).out
    assert not git(repository, "branch", "--list", "again")
    git(repository, "fsck", "--full")


def test_a_patch_to_uncommitted_lines_makes_no_branch_until_they_are_committed(
    hive, serve, repository
):
    write(repository, {"cart.py": CART.replace("len(items)", "sum(items)")})
    serve({"bee-1": [FIX_CART]})
    hive(*FIX)

    said = hive("apply", "--branch", "mended", code=1).out

    assert "cart.py: the patch builds on your uncommitted changes" in said
    assert not git(repository, "branch", "--list", "mended")
    commit(repository, {})
    assert hive.json("apply", "--branch", "mended")["changed"] == ["cart.py"]
    assert git(repository, "log", "-1", "--format=%an", "mended") == git(
        repository, "log", "-1", "--format=%an"
    )
