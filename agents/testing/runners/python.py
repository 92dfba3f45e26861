"""The runners for pytest, unittest and Django, which report through hive's own hooks."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from agents.testing.runners.command import RunnerCommand, unquote
from agents.testing.runners.events import read_events
from agents.testing.runners.runner import Results, Runner, options, unit_of

_REPORTING_OPTIONS = (
    "-p", "hive_pytest", "--tb=native", "--color=no", "--maxfail=0",
    "--continue-on-collection-errors",
)  # fmt: skip
_PYTESTS_FRAME = re.compile(r'^  File "[^"\n]*/(?:_pytest|pluggy)/.*\n(?:    .*\n)*', re.MULTILINE)


class PythonRunner(Runner):
    language = "Python"
    keeps_order = True
    repeats_tests = True

    def read(self, output: str, report: str) -> Results:
        return read_events(report)

    def with_interpreter(self, python: str) -> RunnerCommand:
        start = self.first_argument_index(self.command) or 0
        return self.command.with_launcher([python, "-m", self.program[-1]], start)


class Pytest(PythonRunner):
    """A test is named `FILE::CLASS::FUNCTION[PARAMETERS]`. The plug-in does the selecting."""

    name = "pytest"
    program = ("pytest",)
    can_skip = True
    filter_options = options("-k")
    value_options = options("""
        -c -m -n -o -p -r -W --rootdir --confcutdir --basetemp --config-file --cov --cov-config
        --deselect --ignore --ignore-glob --junitxml --junit-xml --log-file --cov-report
    """)

    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        command = self.without_selection()
        in_order = command.without_options(
            "--random-order", valued=["--randomly-seed", "--random-order-seed"]
        )
        if len(tests) == 1 or in_order == command:
            return command.with_arguments(tests)
        is_shuffled = any(word.startswith("--randomly-seed") for word in command.words)
        return in_order.with_arguments([*(["-p", "no:randomly"] * is_shuffled), *tests])

    def skip_command(self, tests: Sequence[str]) -> RunnerCommand:
        return self.command.with_arguments([f"--deselect={test}" for test in tests])

    def reporting_command(
        self, tests: Sequence[str], report: Path, reporters: Path
    ) -> RunnerCommand:
        files = list(dict.fromkeys(map(unit_of, tests)))
        command = self.without_selection().with_arguments(files) if files else self.command
        return command.with_arguments(_REPORTING_OPTIONS)

    def console(self, output: str, results: Results) -> str:
        return _PYTESTS_FRAME.sub("", output)

    def unit_for(self, path: str) -> str | None:
        return path if path.endswith(".py") and not path.endswith("conftest.py") else None

    def may_have(self, test: str) -> bool:
        return (self.folder / unit_of(test)).exists()


class Unittest(PythonRunner):
    """A test is named `MODULE.CLASS.METHOD`."""

    name = "unittest"
    program: ClassVar[tuple[str, ...]] = ("-m", "unittest")
    filter_options = options("-k -s -p -t --start-directory --pattern --top-level-directory")

    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        command = self.without_selection().with_arguments(tests)
        if (top := self._top_folder()) == ".":
            return command
        own = self.command.variables.get("PYTHONPATH")
        return command.with_variables({"PYTHONPATH": f"{top}:{own}" if own else top})

    def reporting_command(
        self, tests: Sequence[str], report: Path, reporters: Path
    ) -> RunnerCommand:
        command = super().reporting_command(tests, report, reporters)
        return command.without_options("-f", "--failfast")

    def unit_for(self, path: str) -> str | None:
        module = path.removeprefix(f"{self._top_folder()}/")
        return module.removesuffix(".py").replace("/", ".") if path.endswith(".py") else None

    def file_of(self, test: str) -> str:
        parts = test.split(".")
        modules = (Path(self._top_folder(), *parts[:end]) for end in range(len(parts), 0, -1))
        return next((f"{each}.py" for each in modules if (self.folder / f"{each}.py").exists()), "")

    def _top_folder(self) -> str:
        """Return the folder that `discover` puts on Python's path, and names tests from."""
        text = " ".join(map(unquote, self.command.words))
        for option in ("-t|--top-level-directory", "-s|--start-directory", "discover"):
            found = re.search(rf" (?:{option})[ =]([^\s-]\S*)", text)
            if found and (self.folder / found[1]).is_dir():
                return str(Path(found[1]))
        return "."


class Django(Unittest):
    """`manage.py test` and its like, which take the same names as unittest."""

    name = "Django"
    program = ("test",)
    filter_options = options("-k")
    value_options = options("-v -p -t --verbosity --settings --pattern --tag --exclude-tag")
    repeats_tests = False

    @classmethod
    def first_argument_index(cls, command: RunnerCommand) -> int | None:
        if any(name in ("make", "docker", "tox") for name in command.names[:2]):
            return None
        for index, name in enumerate(command.names):
            if name in ("manage.py", "django-admin", "django-admin.py", "django"):
                return index + 2 if command.names[index + 1 : index + 2] == ["test"] else None
            if name == "runtests.py":
                return index + 1
        return None

    def steady_command(self, results: Results) -> RunnerCommand:
        if not any(word.startswith("--parallel") for word in self.command.words):
            return self.command
        return self.command.with_arguments(["--parallel=1"])

    def with_interpreter(self, python: str) -> RunnerCommand:
        names = self.command.names
        script = next(
            (i for i, name in enumerate(names) if name in ("manage.py", "runtests.py")), 0
        )
        if names[script].endswith(".py"):
            return self.command.with_launcher([python], script)
        start = self.first_argument_index(self.command) or 0
        return self.command.with_launcher([python, "-m", "django", "test"], start)

    def _top_folder(self) -> str:
        return "."
