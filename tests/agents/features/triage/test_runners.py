"""Each runner's real output, through the `run_tests` tool."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.repository import make_repository

MODULES = Path(os.environ.get("TRIAGE_NODE_MODULES", "/nowhere"))


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


ODD_TESTS = """
import unittest
import pytest

@pytest.mark.parametrize("text", ["a - b] PASSED", "é::[1]", "fine"])
def test_text(text):
    assert text == "fine"

class TestOld(unittest.TestCase):
    def test_parts(self):
        self.assertEqual(1, 2)

@pytest.fixture
def messy():
    yield
    raise OSError("left a mess")

def test_teardown(messy):
    print("test_odd.py::test_ghost FAILED")

@pytest.mark.skip
def test_skipped(): ...
"""


async def test_pytest_names_odd_tests_in_a_form_that_selects_them_again(tmp_path, bench):
    files = {"test_odd.py": ODD_TESTS, "test_broken.py": "import nowhere\n"}
    run_tests = await bench(make_repository(tmp_path / "café shop", files))

    (suite,) = (await run_tests("pytest -x -qq -s")).runs
    assert suite.passed == ("test_odd.py::test_text[fine]",)
    assert suite.failed.keys() == {
        "test_broken.py",
        "test_odd.py::test_text[a - b] PASSED]",
        r"test_odd.py::test_text[\xe9::[1]]",
        "test_odd.py::TestOld::test_parts",
        "test_odd.py::test_teardown",
    }
    assert suite.failed["test_broken.py"] == "ModuleNotFoundError: No module named 'nowhere'"
    assert suite.failed["test_odd.py::test_teardown"] == "OSError: left a mess"

    gone = ["test_odd.py::test_text[gone]", "test_gone.py::test_it", "test_broken.py::test_it"]
    (again,) = (await run_tests("pytest", tests=[*suite.failed, *gone])).runs
    assert (again.failed, again.passed) == (suite.failed, ())


@pytest.mark.parametrize(
    ("body", "message"),
    [("time.sleep(99)", "did not finish"), ("os._exit(3)", "ended the process")],
)
async def test_pytest_names_the_test_that_never_ends(tmp_path, bench, body, message):
    files = {"test_it.py": f"import os, time\ndef test_a(): pass\ndef test_b(): {body}\n"}
    run_tests = await bench(make_repository(tmp_path / "shop", files))
    (run,) = (await run_tests("pytest", patience=2)).runs
    assert run.passed == ("test_it.py::test_a",)
    assert run.failed == {"test_it.py::test_b": message}


async def test_a_run_finds_no_file_of_an_earlier_one_unless_asked_to(tmp_path, bench):
    files = {".gitignore": "*.db\n", "check": "test ! -e left.db && touch left.db\n"}
    run_tests = await bench(make_repository(tmp_path / "shop", files))
    assert [run.exit_code for run in (await run_tests("sh check", times=2)).runs] == [0, 0]
    stale = await run_tests("sh check", times=2, fresh=False)
    assert [run.exit_code for run in stale.runs] == [0, 1]


async def test_a_hash_seed_in_the_command_is_left_alone(tmp_path, bench):
    files = {"check": "exit $PYTHONHASHSEED\n"}
    run_tests = await bench(make_repository(tmp_path / "shop", files))
    assert (await run_tests("sh check", seed=3)).runs[0].exit_code == 3
    assert (await run_tests("PYTHONHASHSEED=0 sh check", seed=3)).runs[0].exit_code == 0


async def test_a_script_names_the_failures_of_unittest(tmp_path, bench):
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): 1 / 0\n"
    run_tests = await bench(make_repository(tmp_path / "shop", {"test_it.py": test}))
    (run,) = (await run_tests("python -m unittest")).runs
    assert run.failed == {"test_a (test_it.T.test_a)": "ZeroDivisionError: division by zero"}


@pytest.mark.parametrize("runner", ["jest", "vitest run --globals"])
async def test_jest_and_vitest_select_by_file_and_name(tmp_path, bench, runner):
    program = MODULES / ".bin" / runner.split()[0]
    if not program.exists():
        pytest.skip(f"TRIAGE_NODE_MODULES names no folder that has {program.name}")
    files = {
        "package.json": "{}",
        "a.test.js": "describe('my cart', () => { test('adds (1)', () => expect(1).toBe(2));"
        " test('adds', () => {}) })",
        "b.test.js": "throw new Error('cannot load')",
    }
    run_tests = await bench(make_repository(tmp_path / "shop", files))
    command = f"{MODULES}/.bin/{runner}"

    (suite,) = (await run_tests(command)).runs
    assert suite.failed.keys() == {"a.test.js::my cart > adds (1)", "b.test.js"}
    assert suite.failed["b.test.js"] == "cannot load"
    (one,) = (await run_tests(command, tests=["a.test.js::my cart > adds"])).runs
    assert (one.passed, one.exit_code) == (("a.test.js::my cart > adds",), 0)


@needs("go")
async def test_go_reports_subtests_panics_and_packages_that_do_not_build(tmp_path, bench):
    files = {
        "go.mod": "module m\ngo 1.21\n",
        "a_test.go": 'package m\nimport "testing"\n'
        'func TestA(t *testing.T) { t.Run("x", func(t *testing.T) { t.Error("odd") }) }\n'
        'func TestB(t *testing.T) { panic("boom") }\nfunc TestC(t *testing.T) {}\n',
        "bad/b_test.go": "package bad\nvar x = nothing\n",
    }
    run_tests = await bench(make_repository(tmp_path / "shop", files))

    (suite,) = (await run_tests("go test ./...")).runs
    assert suite.failed.keys() == {"m::TestA", "m::TestB", "m/bad"}
    assert suite.failed["m::TestA"] == "a_test.go:3: odd"
    assert suite.unfinished == "m::TestB"
    (rest,) = (await run_tests("go test ./...", without=["m::TestB"])).runs
    assert rest.passed == ("m::TestC",)
    (one,) = (await run_tests("go test ./...", tests=["m::TestC"])).runs
    assert (one.passed, one.exit_code) == (("m::TestC",), 0)


@needs("cargo")
async def test_cargo_goes_on_to_the_documentation_tests_after_a_failure(tmp_path, bench):
    files = {
        "Cargo.toml": '[package]\nname = "r"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "/// ```\n/// assert!(r::one() == 2);\n/// ```\npub fn one() -> i32 { 1 }\n"
        '#[test] fn a() {}\n#[test] fn a_too() { panic!("odd") }\n',
    }
    run_tests = await bench(make_repository(tmp_path / "shop", files))

    (suite,) = (await run_tests("cargo test -q")).runs
    assert suite.failed.keys() == {"a_too", "src/lib.rs - one"}
    assert suite.failed["a_too"] == "odd"
    (one,) = (await run_tests("cargo test", tests=["a"])).runs
    assert (one.passed, one.exit_code) == (("a",), 0)
