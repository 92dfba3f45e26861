"""A patch passes only if a check fails without it and passes with it, compared test by test."""

import json
import shutil
import venv

import pytest

from tests.agents.builtin.test_gate import (
    FAIL,
    HUMAN,
    MEND_CART,
    MEND_SHOP,
    PASS,
    fix,
    patches,
    shell,
    verdicts,
)
from tests.agents.workspace.test_dependencies import SITE
from tests.support.model_server import call
from tests.support.repository import commit, git, make_repository, write

UNITTEST = "python -m unittest"
SHOUT = shell("echo ! >> README.md")
RED_SHOP, RED_CART = "assert shop.total(100) == 107", "assert cart.count([1]) == 1"
GREEN = "assert shop.total(0) == 0"
# It fails in every other run in a workspace, and in the first one only without the file `luck`.
FLAKY = "open('runs', 'a').write('.'); assert (len(open('runs').read()) + exists('luck')) % 2 == 0"


def suite(**bodies):
    tests = "".join(
        f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items()
    )
    head = "import unittest\nfrom os.path import exists\nimport cart, shop\n"
    return f"{head}class T(unittest.TestCase):\n{tests}"


def compared(hive, patch="P1"):
    before = patches(hive)[patch]["checks"][0]["before"]
    kinds = ("fixed", "broken", "failing", "flaky", "dropped")
    return {
        kind: [test.rpartition("test_")[2] for test in before[kind]]
        for kind in kinds
        if before[kind]
    }


def test_a_patch_that_no_check_notices_waits_for_a_person(hive, serve, repository):
    commit(repository, {"test_it.py": suite(green=GREEN)})
    server = serve({"bee-1": [SHOUT]})

    hive(*fix(1, UNITTEST), code=3)

    assert verdicts(hive) == [HUMAN]
    assert "no check fails without it" in patches(hive)["P1"]["reason"]
    assert "fails without your patch and passes with it" in server.of("bee-1")[0].text
    assert "Add a test" in server.of("bee-1")[2].last


@pytest.mark.parametrize("command", [UNITTEST, "python -m pytest -q test_new.py"])
def test_a_new_test_is_proof_only_if_it_fails_on_the_old_code(hive, serve, repository, command):
    commit(repository, {"test_it.py": suite(green=GREEN)})
    tests = [
        call("write", path="test_new.py", content=suite(new=body)) for body in (GREEN, RED_SHOP)
    ]
    server = serve({"bee-1": [[MEND_SHOP, tests[0]], "Done.", shell("rm test_new.py"), tests[1]]})

    hive(*fix(1, command))

    assert "no check fails without it" in server.of("bee-1")[2].last
    assert (verdicts(hive), compared(hive)) == ([PASS], {"fixed": ["new"]})
    assert "fail -> pass" in (shown := hive("patches").out)
    assert (
        shown.index("Before, with its new tests:")
        < shown.index("[exit code 1]")
        < shown.index("After:")
    )
    before = patches(hive)["P1"]["checks"][0]["before"]["output"]
    assert ("in test_new" in before, "/_pytest/" in before) == (True, False)
    hive.assert_replays()


@pytest.mark.parametrize("command", [UNITTEST, "python -m pytest -x"])
def test_an_old_failure_neither_sinks_a_patch_nor_hides_a_new_one(hive, serve, repository, command):
    commit(repository, {"test_it.py": suite(a=RED_CART, b=RED_SHOP, c=GREEN)})
    breaks = shell("echo 'def total(net): return 107' >> shop.py")
    serve({"bee-1": [MEND_SHOP], "bee-2": [breaks]})

    hive(*fix(2, command))

    assert verdicts(hive) == [PASS, FAIL]
    assert compared(hive) == {"fixed": ["b"], "failing": ["a"]}
    assert compared(hive, "P2") == {"broken": ["c"], "failing": ["a"]}


def test_with_no_goal_the_run_fails_while_a_test_does(hive, serve, repository):
    commit(repository, {"test_it.py": suite(a=RED_CART, b=RED_SHOP)})
    serve({"bee-1": [MEND_SHOP], "bee-2": [SHOUT], "bee-3": [MEND_CART, shell("echo >> cart.py")]})

    result = hive.json("run", "-p", "race", "--test-command", UNITTEST, code=1)

    assert verdicts(hive) == [PASS, FAIL, PASS]
    assert "still fail with the patches: `test_it.T.test_a`" in result["reason"]


def test_a_race_goes_to_the_patch_that_leaves_the_fewest_tests_failing(hive, serve, repository):
    commit(repository, {"test_it.py": suite(a=RED_CART, b=RED_SHOP)})
    serve({"bee-1": [MEND_SHOP], "bee-2": [[MEND_SHOP, MEND_CART]]})
    hive(*fix(2, UNITTEST, "race"))
    assert hive.json("apply")["patches"] == ["P2"]


def test_patches_that_fix_a_test_only_together_are_joined(hive, serve, repository):
    commit(repository, {"test_it.py": suite(a=f"{RED_CART}; {RED_SHOP}", b="assert False")})
    serve({"bee-1": [MEND_SHOP], "bee-2": [MEND_CART]})

    hive(*fix(2, UNITTEST))

    assert verdicts(hive) == [PASS, PASS]
    assert patches(hive)["P1"]["needs"] == ["P2"]


def test_a_patch_that_undoes_anothers_fix_fails(hive, serve, repository):
    commit(repository, {"test_it.py": suite(a=RED_CART, b=RED_SHOP)})
    undoes = shell("echo 'import shop; shop.RATE = 0.19' >> cart.py")
    serve({"bee-1": [MEND_SHOP], "bee-2": [MEND_CART, undoes]})

    hive(*fix(2, UNITTEST))

    assert verdicts(hive) == [PASS, FAIL]
    assert "test_b` fails again" in patches(hive)["P2"]["reason"]


def test_a_flaky_test_proves_nothing(hive, serve, repository):
    commit(repository, {"test_it.py": suite(coin=FLAKY)})
    serve({"bee-1": [shell("touch luck")]})
    hive(*fix(1, UNITTEST), code=3)
    assert (verdicts(hive), compared(hive)) == ([HUMAN], {"flaky": ["coin"]})


def test_a_flaky_test_sinks_nothing(hive, serve, repository):
    commit(repository, {"test_it.py": suite(coin=FLAKY, shop=RED_SHOP), "luck": ""})
    serve({"bee-1": [[MEND_SHOP, shell("rm luck")]]})
    hive(*fix(1, UNITTEST))
    assert compared(hive) == {"fixed": ["shop"], "flaky": ["coin"]}


def test_a_patch_that_makes_a_test_flaky_needs_a_person(hive, serve, repository):
    commit(repository, {"test_it.py": suite(a=f"if exists('new'): {FLAKY}", b=RED_SHOP)})
    serve({"bee-1": [[MEND_SHOP, shell("touch new")]]})
    hive(*fix(1, UNITTEST), code=3)
    assert "often fail with it" in patches(hive)["P1"]["reason"]


def test_an_old_failure_of_one_subtest_does_not_hide_anothers(hive, serve, repository):
    body = "for n in (0, 19):\n            with self.subTest(n): assert shop.RATE == n / 100"
    commit(repository, {"test_it.py": suite(a=body, b=RED_SHOP)})
    serve({"bee-1": [MEND_SHOP]})
    hive(*fix(1, UNITTEST), code=1)
    assert compared(hive) == {"broken": ["a"]}


def test_a_test_whose_name_varies_is_not_taken_for_flaky(hive, serve, repository):
    test = "@pytest.mark.parametrize('n', [os.urandom(4).hex()])\n"
    test += "def test_a(n): assert shop.RATE > 0.1"
    commit(repository, {"test_it.py": f"import os, pytest, shop\n{test}"})
    serve({"bee-1": [MEND_SHOP]})
    hive(*fix(1, "python -m pytest"), code=1)
    assert verdicts(hive) == [FAIL]


def test_a_test_that_stops_running_needs_a_person(hive, serve, repository):
    skips = "hasattr(shop, 'OFF') and self.skipTest('')"
    commit(repository, {"test_it.py": suite(a=skips, b=RED_SHOP)})
    serve({"bee-1": [[MEND_SHOP, shell("echo 'OFF = 1' >> shop.py")]]})
    hive(*fix(1, UNITTEST), code=3)
    assert compared(hive) == {"fixed": ["b"], "dropped": ["a"]}


@pytest.mark.parametrize(
    "command",
    [f"{UNITTEST} && false", f"{UNITTEST} && {UNITTEST}", f"{UNITTEST} -vf", f"{UNITTEST} | cat"],
)
def test_an_old_failure_that_may_keep_other_tests_from_running_needs_a_person(
    hive, serve, repository, command
):
    commit(repository, {"test_it.py": suite(a=RED_SHOP, b=RED_CART)})
    serve({"bee-1": [MEND_SHOP]})
    hive(*fix(1, command), code=3)
    assert "may stop at a failure" in patches(hive)["P1"]["reason"]


@pytest.mark.skipif(not shutil.which("npm"), reason="It needs npm.")
def test_the_tests_behind_an_npm_script_are_compared_one_by_one(hive, serve, repository):
    tests = (
        "const t = require('node:test'); t('a', () => { throw 1 }); t('b', () => require('./b'))"
    )
    manifest = json.dumps({"scripts": {"test": "node --test"}})
    commit(repository, {"package.json": manifest, "it.test.js": tests})
    serve({"bee-1": [shell("touch b.js")]})
    hive(*fix(1, "npm test --silent"))
    assert compared(hive) == {"fixed": ["it.test.js::b"], "failing": ["it.test.js::a"]}


TOTAL = "python -S show.py"


@pytest.mark.parametrize(
    ("check", "quote", "change", "standing"),
    [
        (TOTAL, "total is 119.0", MEND_SHOP, PASS),
        (TOTAL, "total is 119.0", SHOUT, HUMAN),
        (TOTAL, "total is 119.0", shell("echo 'del total' >> shop.py"), HUMAN),
        (f"{TOTAL} 2>&1 | tail", "total is 119.0", shell("echo 'del total' >> shop.py"), HUMAN),
        ("grep -h '^RATE' shop.py", "RATE = 0.19", MEND_SHOP, HUMAN),
    ],
)
def test_a_findings_check_is_proof_if_it_runs_the_code_and_the_fault_is_gone(
    hive, serve, repository, check, quote, change, standing
):
    commit(repository, {"show.py": "import shop\nprint('total is', shop.total(100))"})
    serve({"bee-1": [call("note", text="It is too high.", check=check, evidence=[quote]), change]})

    hive(*fix(1, "true"), code=None)

    assert hive.json("board")["findings"][0]["grade"] == "reproduced"
    assert verdicts(hive) == [standing]
    assert ("total is 107" in hive("patches").out) == (standing == PASS)
    hive.assert_replays()


def test_a_linked_worktree_is_tested_and_not_the_checkout_that_was_installed(
    hive, serve, repository, tmp_path
):
    commit(repository, {"src/pkg.py": "N = 1\n", "check.py": "import pkg\nassert pkg.N == 1\n"})
    venv.create(repository / ".venv", symlinks=True)
    write(repository, {f".venv/{SITE}/pkg.pth": str(repository / "src")})
    git(repository, "worktree", "add", "--quiet", str(linked := tmp_path / "linked"))
    hive.environ["VIRTUAL_ENV"] = str(repository / ".venv")
    serve({"bee-1": [shell("echo 'N = 2' > src/pkg.py")]})

    result = hive.json("-C", linked, *fix(1, "python check.py"), code=1)

    assert [each["verdict"] for each in result["patches"]] == ["fail"]


def test_changes_that_a_patch_cannot_hold_are_named(hive, serve, repository, tmp_path):
    library = make_repository(tmp_path / "library", {"a.py": "", "target/b.py": "", "c.py": ""})
    git(repository, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "lib")
    commit(repository, {"test_it.py": suite(shop=RED_SHOP), ".gitignore": "local/\n"})
    server = serve({
        "bee-1": [[MEND_SHOP, shell("cd lib; echo x > a.py; rm target/b.py; touch c.py d.py")]],
        "bee-2": [[MEND_SHOP, shell("mkdir local; touch local/rates.py")]],
    })  # fmt: skip

    hive(*fix(2, UNITTEST), code=3)
    hive("resume", "--test-command", f"{UNITTEST} -v", code=3)

    assert verdicts(hive) == [HUMAN, PASS]
    assert patches(hive)["P1"]["left_out"] == ["lib/a.py", "lib/d.py", "lib/target/b.py"]
    assert "in a submodule: `lib/a.py`" in server.of("bee-1")[2].last
    assert "what git ignores: `local/`" in patches(hive)["P2"]["reason"]


def test_a_patch_that_a_script_made_against_a_constraint_does_not_pass(hive, serve, repository):
    commit(repository, {"test_it.py": suite(shop=RED_SHOP), "make.sh": "echo >> cart.py"})
    serve({"bee-1": [[MEND_SHOP, shell("sh make.sh")]]})

    hive(*fix(1, UNITTEST), "--constraint", "Never edit cart.py.", code=3)

    assert 'against "Never edit cart.py."' in patches(hive)["P1"]["reason"]
    hive.assert_replays()
