"""The runners for Jest, Vitest, Mocha and `node --test`. A test is named `FILE::GROUP > TITLE`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agents.support.ansi import strip_ansi
from agents.support.documents import load_json
from agents.testing.runners.command import RunnerCommand
from agents.testing.runners.events import read_events
from agents.testing.runners.runner import Results, Runner, any_of, options, unit_of

_SET_UP_FILE = re.compile(r"(setup|helpers?|common|bootstrap|init|env|globals?)\.[cm]?[jt]s$")


class JavaScriptRunner(Runner):
    language = "Node"
    shares_process = False
    title_option = "-t"
    has_options_first = False

    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        titles = dict.fromkeys(test.partition("::")[2] for test in tests)
        chosen = [self.title_option, self._pattern(list(titles))] if all(titles) else []
        files = filter(None, dict.fromkeys(map(unit_of, tests)))
        words = [*chosen, *files] if self.has_options_first else [*files, *chosen]
        return self.file_selection_command().with_arguments(words)

    def file_selection_command(self) -> RunnerCommand:
        """Return the command to which the paths of test files can be appended."""
        return self.without_selection()

    def read(self, output: str, report: str) -> Results:
        return read_events(report)

    def console(self, output: str, results: Results) -> str:
        failed = [f"FAILED {test}\n{each.detail}" for test, each in results.ran.items() if each]
        summary = f"{len(results.ran) - len(failed)} passed, {len(failed)} failed"
        return "\n".join([output, *failed, summary]).strip() if results.ran else output

    def unit_for(self, path: str) -> str | None:
        return path if re.search(r"\.([cm]?[jt]sx?|coffee)$", path) else None

    def may_have(self, test: str) -> bool:
        return (self.folder / unit_of(test)).exists()

    def _pattern(self, titles: list[str]) -> str:
        # The runners and their versions differ in what joins a group's name to a test's.
        return "^ ?" + any_of(titles).replace(" > ", "( | > )") + "$"


class JsonReportRunner(JavaScriptRunner):
    """What Jest and Vitest share, which write the same report."""

    filter_options = options("-t --testNamePattern --testPathPattern --testPathPatterns")

    def read(self, output: str, report: str) -> Results:
        results = Results()
        try:
            files = load_json(report)["testResults"]
        except (ValueError, KeyError):
            return results
        for file in files:
            unit = os.path.relpath(Path(file["name"]).resolve(), self.folder)
            tests = file["assertionResults"]
            for each in tests:
                test = f"{unit}::" + " > ".join([*each["ancestorTitles"], each["title"]])
                if each["status"] == "failed":
                    results.failed(test, *_error_and_detail("".join(each["failureMessages"][:1])))
                elif each["status"] == "passed":
                    results.passed(test)
            if file["status"] == "failed" and all(each["status"] != "failed" for each in tests):
                results.failed(unit, *_error_and_detail(file["message"]))
            else:
                results.loaded.add(unit)
        return results

    def console(self, output: str, results: Results) -> str:
        return output


def _error_and_detail(message: str) -> tuple[str, str]:
    plain = strip_ansi(message).replace("● Test suite failed to run", "")
    return re.split(r"\n\s+(?:at |>? ?\d+ \|)", plain, maxsplit=1)[0].strip(), plain


class Jest(JsonReportRunner):
    name = "jest"
    program = ("jest",)
    value_options = options("-c -w --config --rootDir --roots --projects --env --coverageDirectory")

    def file_selection_command(self) -> RunnerCommand:
        command = self.without_selection().without_options("--coverage")
        return command.with_arguments(["--runTestsByPath"])

    def reporting_command(
        self, tests: Sequence[str], report: Path, reporters: Path
    ) -> RunnerCommand:
        command = super().reporting_command(tests, report, reporters)
        return command.with_arguments(
            ["--json", f"--outputFile={report}", "--bail=0", "--watchAll=false"]
        )

    def shuffled_command(self, seed: int) -> RunnerCommand:
        return self.command.with_arguments(["--randomize", f"--seed={seed}"])


class Vitest(JsonReportRunner):
    name = "vitest"
    program = ("vitest",)
    value_options = options("-c -r --config --root --dir --project --environment")

    def file_selection_command(self) -> RunnerCommand:
        command = self.without_selection().without_options("--coverage")
        return command.with_arguments([] if {"run", "--run"} & {*command.words} else ["--run"])

    def reporting_command(
        self, tests: Sequence[str], report: Path, reporters: Path
    ) -> RunnerCommand:
        command = super().reporting_command(tests, report, reporters)
        command = command.without_options(valued=["--bail"]).with_arguments(["--bail=0"])
        once = [] if "--run" in command.words else ["--run"]
        # The dot reporter prints progress, so the run is not mistaken for a hang.
        reporting = ["--reporter=dot", "--reporter=json", f"--outputFile.json={report}"]
        return command.with_arguments([*once, *reporting])

    def shuffled_command(self, seed: int) -> RunnerCommand:
        return self.command.with_arguments(["--sequence.shuffle.tests", f"--sequence.seed={seed}"])

    def _is_needed(self, argument: str) -> bool:
        return argument == "run"


class Mocha(JavaScriptRunner):
    name = "mocha"
    program = ("mocha",)
    shares_process = True
    title_option = "-g"
    filter_options = options("-g -f --grep --fgrep --spec")
    value_options = options("""
        -r -R -u -t -s -O -n --require --reporter --ui --timeout --slow --file --config --opts
        --compilers --extension --ignore --exclude --globals --import --loader --node-option
    """)

    def reporting_command(
        self, tests: Sequence[str], report: Path, reporters: Path
    ) -> RunnerCommand:
        command = super().reporting_command(tests, report, reporters)
        command = command.without_options("-b", "--bail", valued=["-R", "--reporter"])
        return command.with_arguments(["--reporter", str(reporters / "mocha.cjs")])

    def _is_needed(self, argument: str) -> bool:
        return bool(_SET_UP_FILE.search(argument))


class NodeTest(JavaScriptRunner):
    name = "node:test"
    program = ("--test",)
    title_option = "--test-name-pattern"
    has_options_first = True
    filter_options = options("--test-name-pattern")
    value_options = options("""
        -r --require --import --loader --test-reporter --test-reporter-destination --test-timeout
    """)

    def reporting_command(
        self, tests: Sequence[str], report: Path, reporters: Path
    ) -> RunnerCommand:
        command = super().reporting_command(tests, report, reporters)
        command = command.without_options(valued=["--test-reporter", "--test-reporter-destination"])
        start = self.first_argument_index(command) or 0
        own = RunnerCommand("", ()).with_arguments(
            [
                f"--test-reporter={reporters / 'node_test.mjs'}",
                f"--test-reporter-destination={report}",
            ]
        )
        return replace(command, words=(*command.words[:start], *own.words, *command.words[start:]))

    def _pattern(self, titles: list[str]) -> str:
        return "^" + any_of(list(dict.fromkeys(each.split(" > ")[-1] for each in titles))) + "$"
