import subprocess
from pathlib import Path

import pytest

from agents.testing.runners import kind_of
from agents.testing.runners.command import RunnerCommand


def understood(text, folder=Path("/nowhere")):
    command = RunnerCommand.parse(text)
    return kind_of(command)(command, folder)


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("pytest -q", "pytest"),
        ("py.test", "pytest"),
        ("'/opt/my env/bin/python3.12' -m pytest 2>&1", "pytest"),
        ("cd api && TZ=UTC uv run --with pytest pytest;", "pytest"),
        ("coverage run -m pytest", "pytest"),
        ("npx vitest run", "vitest"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"),
        ("go test -race ./...", "go test"),
        ("cargo test --workspace", "cargo test"),
        ("python -m unittest discover -s tests", "unittest"),
        ("python manage.py test shop", "Django"),
        ("nyc node_modules/.bin/_mocha -R dot", "mocha"),
        ("node --test", "node:test"),
        ("python manage.py check", "opaque"),
        ("make pytest", "opaque"),
        ("npm run jest", "opaque"),
        ("docker run image pytest", "opaque"),
        ("pytest | tee log", "opaque"),
        ("pytest && ruff check", "opaque"),
        ("pytest 'unclosed", "opaque"),
        ("", "opaque"),
    ],
)
def test_a_runner_is_recognised_only_where_words_can_be_added_to_it(command, runner):
    assert understood(command).name == runner


@pytest.mark.parametrize(
    ("command", "tests", "selection"),
    [
        ("pytest -q tests -m 'not slow'", ["a.py::t"], "pytest -q -m 'not slow' a.py::t"),
        ("pytest --timeout 5 tests/*.py", ["a.py::t"], "pytest --timeout 5 a.py::t"),
        ("pytest --doctest-modules shop", ["a.py::t"], "pytest --doctest-modules a.py::t"),
        ("pytest --cov shop", ["a.py::t[$(x) y]"], "pytest --cov shop 'a.py::t[$(x) y]'"),
        ("cd api && pytest", ["a.py"], "cd api && pytest a.py"),
        (
            "go test -tags db -run Old ./...",
            ["m/a::TestA", "m/a::TestB"],
            "go test -tags db -count=1 -run '^(TestA|TestB)$' m/a",
        ),
        ("cargo test --lib old", ["t::a"], "cargo test --lib -- --exact t::a"),
        ("cargo test", ["src/lib.rs - add"], "cargo test -- add"),
        (
            "jest src -t old",
            ["a.test.js::cart > adds (1)"],
            r"jest --runTestsByPath a.test.js -t '^ ?(cart( | > )adds \(1\))$'",
        ),
        (
            "python -m unittest discover -s shop",
            ["a.T.t"],
            "PYTHONPATH=shop python -m unittest a.T.t",
        ),
        ("mocha test/setup.js test/*.js", ["a.js::b"], "mocha test/setup.js a.js -g '^ ?(b)$'"),
        ("node --test", ["a.js::b > c"], "node --test --test-name-pattern '^(c)$' a.js"),
        ("./check.sh all", ["anything"], "./check.sh all"),
    ],
)
def test_a_selection_keeps_the_options_and_replaces_the_paths(command, tests, selection, tmp_path):
    (tmp_path / "shop").mkdir()
    assert str(understood(command, tmp_path).select_command(tests)) == selection


def test_a_variable_replaces_the_value_that_the_command_gives_it():
    command = RunnerCommand.parse("cd 'my api' && env TZ='Asia/Tokyo' A=$B pytest")
    assert command.variables["TZ"] == "Asia/Tokyo"
    assert str(command.folder) == "my api"
    assert str(command.with_variables({"TZ": "UTC"})) == "cd 'my api' && TZ=UTC env A=$B pytest"


@pytest.mark.parametrize("text", ["printenv TZ | cat", "printenv TZ && true", "printenv TZ # why"])
def test_a_variable_reaches_every_part_of_an_unknown_command(text):
    command = understood(text).command.with_variables({"TZ": "Asia/Tokyo"})
    assert subprocess.check_output(str(command), shell=True, text=True) == "Asia/Tokyo\n"


@pytest.mark.parametrize(
    ("text", "before", "words"),
    [
        ("cd café && pytest \\\n  -q", "cd café && ", ("pytest", "-q")),
        (
            'set -e\npytest -n "$(nproc)" ${A:-b}',
            "set -e\n ",
            ("pytest", "-n", '"$(nproc)"', "${A:-b}"),
        ),
        ("go test -run=^$ ./...", "", ("go", "test", "-run=^$", "./...")),
        ("pytest -n $(nproc)", "pytest -n $(nproc)", ()),
        ("for a in b; do pytest; done", "for a in b; do pytest; done", ()),
    ],
)
def test_the_words_of_the_last_step_stay_as_they_were_written(text, before, words):
    command = RunnerCommand.parse(text)
    assert (command.before, command.words) == (before, words)


def test_every_exported_variable_counts_as_set_by_the_command():
    assert RunnerCommand.parse("export A='x y' TZ=UTC && pytest").variables == {
        "A": "x y",
        "TZ": "UTC",
    }
