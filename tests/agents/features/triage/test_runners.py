"""Each runner's real output, through the `run_tests` tool."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.repository import commit, git, make_repository

MODULES = Path(os.environ.get("TRIAGE_NODE_MODULES", "/nowhere"))


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def errors(run):
    return {test: failure.error for test, failure in run.failed.items()}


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
    assert suite.passed == {"test_odd.py::test_text[fine]"}
    assert suite.failed.keys() == {
        "test_broken.py",
        "test_odd.py::test_text[a - b] PASSED]",
        r"test_odd.py::test_text[\xe9::[1]]",
        "test_odd.py::TestOld::test_parts",
        "test_odd.py::test_teardown",
    }
    assert suite.failed["test_broken.py"].error == "ModuleNotFoundError: No module named 'nowhere'"
    assert suite.failed["test_odd.py::test_teardown"].error == "OSError: left a mess"

    gone = ["test_odd.py::test_text[gone]", "test_gone.py::test_it", "test_broken.py::test_it"]
    (again,) = (await run_tests("pytest", tests=[*suite.failed, *gone])).runs
    assert (errors(again), again.passed) == (errors(suite), set())


@pytest.mark.parametrize(
    ("body", "message"),
    [("time.sleep(99)", "did not finish"), ("os._exit(3)", "ended the process")],
)
async def test_pytest_names_the_test_that_never_ends(tmp_path, bench, body, message):
    files = {"test_it.py": f"import os, time\ndef test_a(): pass\ndef test_b(): {body}\n"}
    run_tests = await bench(make_repository(tmp_path / "shop", files))
    (run,) = (await run_tests("pytest", patience=2)).runs
    assert run.passed == {"test_it.py::test_a"}
    assert errors(run) == {"test_it.py::test_b": message}


async def test_a_run_finds_no_file_of_an_earlier_one(tmp_path, bench):
    files = {".gitignore": "*.db\n", "check": "test ! -e left.db && touch left.db\n"}
    run_tests = await bench(make_repository(tmp_path / "shop", files))
    assert [run.exit_code for run in (await run_tests("sh check", times=2)).runs] == [0, 0]


async def test_bytecode_is_kept_between_runs_but_never_stands_for_another_revision(tmp_path, bench):
    files = {
        "shop.py": "RATE = 1\n",
        "test_it.py": "import shop\ndef test_it(): assert shop.RATE\n",
    }
    shop = make_repository(tmp_path / "shop", files)
    good = git(shop, "rev-parse", "HEAD")
    commit(shop, {"shop.py": "RATE = 0\n"})
    run_tests = await bench(shop)
    for revision in (good, None) * 3:
        (run,) = (await run_tests("pytest", conditions={"revision": revision})).runs
        assert bool(run.passed) == bool(revision)
    cached = "python -c 'import os, shop; raise SystemExit(not os.path.exists(shop.__cached__))'"
    assert (await run_tests(cached)).runs[0].exit_code == 0


async def test_a_hash_seed_in_the_command_is_left_alone(tmp_path, bench):
    files = {"check": "exit $PYTHONHASHSEED\n"}
    run_tests = await bench(make_repository(tmp_path / "shop", files))
    assert (await run_tests("sh check", seed=3)).runs[0].exit_code == 3
    assert (await run_tests("PYTHONHASHSEED=0 sh check", seed=3)).runs[0].exit_code == 0


UNITTEST_CASES = """import unittest
class T(unittest.TestCase):
    def test_a(self): 1 / 0
    def test_b(self): print("FAIL: test_ghost (a.B)")
    def test_c(self):
        with self.subTest(n=1): self.assertEqual(1, 2)
class U(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no disk")
    def test_d(self): pass
"""


@pytest.mark.parametrize("command", ["python -m unittest -f", "python manage.py test", "sh check"])
async def test_unittest_reports_through_whatever_starts_it(tmp_path, bench, command):
    files = {
        "test_it.py": UNITTEST_CASES,
        "test_broken.py": "import nowhere\n",
        "check": "python -m unittest 2>/dev/null\n",
        "manage.py": "import django.conf, django.core.management as m\n"
        "django.conf.settings.configure()\nm.execute_from_command_line()\n",
    }
    run_tests = await bench(make_repository(tmp_path / "shop", files))

    (suite,) = (await run_tests(command)).runs
    assert errors(suite) == {
        "test_broken": "ModuleNotFoundError: No module named 'nowhere'",
        "test_it.T.test_a": "ZeroDivisionError: division by zero",
        "test_it.T.test_c": "AssertionError: 1 != 2",
        "test_it.U": "OSError: no disk",
    }
    one = ["test_it.T.test_b"]
    (run,) = (await run_tests(command, tests=one, watch=one)).runs
    assert (run.passed, run.exit_code) == ({*one}, 1 if command == "sh check" else 0)


async def test_any_command_that_writes_junit_xml_is_read(tmp_path, bench):
    report = """<?xml version="1.0" encoding="ISO-8859-1"?><testsuite>
      <testcase classname="shop.Cart" name="adds"/>
      <testcase classname="shop.Cart" name="later"><skipped/></testcase>
      <testcase classname="shop.Cart" name="rounds">
        <failure type="java.lang.AssertionError" message="café"/></testcase></testsuite>"""
    check = "mkdir out; cp report.txt out/TEST-cart.xml; exit 1\n"
    files = {
        "report.txt": report.encode("latin-1"),
        "check": check,
        "old.xml": report.encode("latin-1").replace(b"Cart", b"Old"),
    }
    (run,) = (await (await bench(make_repository(tmp_path / "shop", files)))("sh check")).runs
    assert run.passed == {"shop.Cart::adds"}
    assert errors(run) == {"shop.Cart::rounds": "java.lang.AssertionError: café"}


async def test_tap_from_tape_is_read_by_test_and_not_by_assertion(tmp_path, bench):
    tap = "TAP version 13\n# adds\nok 1 equal\n# rounds\nok 2 equal\nnot ok 3 equal\n  ---\n"
    files = {"tap": tap + "    expected: 1\n    actual:   2\n  ...\n1..3\n# tests 3\n"}
    run_tests = await bench(make_repository(tmp_path / "shop", files))
    (run,) = (await run_tests("cat tap; exit 1")).runs
    assert (run.passed, errors(run)) == ({"adds"}, {"rounds": "equal\nexpected: 1\nactual: 2"})


@needs("node")
@pytest.mark.parametrize("runner", ["mocha", "node --test"])
async def test_mocha_and_node_give_a_tests_name_and_its_error(tmp_path, bench, runner):
    if runner == "mocha" and not (runner := MODULES / ".bin/mocha").exists():
        pytest.skip("TRIAGE_NODE_MODULES names no folder that has mocha")
    own = "" if isinstance(runner, Path) else "const { describe, it } = require('node:test');"
    test = """describe('my cart', () => {
      it('adds (1)', () => { throw new RangeError('too many') });
      it('adds', () => console.log('not ok 7 - ghost')) })"""
    run_tests = await bench(make_repository(tmp_path / "shop", {"test/a.js": own + test}))

    (suite,) = (await run_tests(str(runner))).runs
    assert errors(suite) == {"test/a.js::my cart > adds (1)": "RangeError: too many"}
    (one,) = (await run_tests(str(runner), tests=["test/a.js::my cart > adds"])).runs
    assert (one.passed, one.exit_code) == ({"test/a.js::my cart > adds"}, 0)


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
    assert suite.failed["b.test.js"].error == "cannot load"
    (one,) = (await run_tests(command, tests=["a.test.js::my cart > adds"])).runs
    assert (one.passed, one.exit_code) == ({"a.test.js::my cart > adds"}, 0)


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
    assert suite.failed.keys() == {".::TestA", ".::TestB", "./bad"}
    assert suite.failed[".::TestA"].error == "a_test.go:3: odd"
    assert suite.unfinished == ".::TestB"
    (rest,) = (await run_tests("go test ./...", without=[".::TestB"])).runs
    assert rest.passed == {".::TestC"}
    (one,) = (await run_tests("go test ./...", tests=[".::TestC"])).runs
    assert (one.passed, one.exit_code) == ({".::TestC"}, 0)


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
    assert suite.failed["a_too"].error == "odd"
    (one,) = (await run_tests("cargo test", tests=["a"])).runs
    assert (one.passed, one.exit_code) == ({"a"}, 0)


@needs("cargo")
async def test_cargo_keeps_the_tests_whose_child_prints_into_their_line(tmp_path, bench):
    source = """fn noise() { std::process::Command::new("echo").arg("hi").status().unwrap(); }
    #[test] fn a() { noise() }
    #[test] fn b() { noise(); panic!("odd") }
    #[test] fn c() {}"""
    files = {"Cargo.toml": '[package]\nname = "r"\nversion = "0.1.0"\n', "src/lib.rs": source}
    run_tests = await bench(make_repository(tmp_path / "shop", files))

    (suite,) = (await run_tests("cargo test --lib -- --test-threads=1")).runs
    assert (suite.passed, errors(suite), suite.unfinished) == ({"a", "c"}, {"b": "odd"}, None)
