"""The runners for Jest and Vitest, which write the same JSON report."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from agents.features.triage.runners.command import RunnerCommand
from agents.features.triage.runners.runner import ParsedOutput, Runner, any_of, options, unit_of
from agents.support.ansi import strip_ansi


class JavaScriptRunner(Runner):
    """What Jest and Vitest share. A test is named `FILE::GROUP > TITLE`."""

    filter_options = options("-t --testNamePattern --testPathPattern --testPathPatterns")

    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        names = [test.partition("::")[2] for test in tests if "::" in test]
        # The runners and their versions differ in what joins a group's name to a test's.
        pattern = any_of(list(dict.fromkeys(names))).replace(" > ", "( | > )")
        chosen = ["-t", f"^ ?{pattern}$"] if names else []
        return self.file_selection_command().with_arguments(
            [*dict.fromkeys(map(unit_of, tests)), *chosen]
        )

    def file_selection_command(self) -> RunnerCommand:
        """Return the command to which the paths of test files can be appended."""
        return self.without_selection()

    def existing(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if (self.folder / unit_of(test)).exists()]

    def read(self, output: str, report: str) -> ParsedOutput:
        parsed = ParsedOutput()
        try:
            files = json.loads(report)["testResults"]
        except (ValueError, KeyError):
            return parsed
        for file in files:
            unit = os.path.relpath(Path(file["name"]).resolve(), self.folder)
            results = file["assertionResults"]
            for result in results:
                test = f"{unit}::" + " > ".join([*result["ancestorTitles"], result["title"]])
                if result["status"] == "failed":
                    parsed.failed(test, _summarise("".join(result["failureMessages"][:1])))
                elif result["status"] == "passed":
                    parsed.passed(test)
            if file["status"] == "failed" and all(each["status"] != "failed" for each in results):
                parsed.failed(unit, _summarise(file["message"]))
            else:
                parsed.loaded.add(unit)
        return parsed


def _summarise(message: str) -> str:
    plain = strip_ansi(message).replace("● Test suite failed to run", "")
    return re.split(r"\n\s+(?:at |>? ?\d+ \|)", plain, maxsplit=1)[0]


class Jest(JavaScriptRunner):
    name = "jest"
    program = ("jest",)
    value_options = options("-c -w --config --rootDir --roots --projects --env --coverageDirectory")

    def file_selection_command(self) -> RunnerCommand:
        return self.without_selection().with_arguments(["--runTestsByPath"])

    def reporting_command(self, command: RunnerCommand, report: Path) -> RunnerCommand:
        return command.with_arguments(
            ["--json", f"--outputFile={report}", "--bail=0", "--watchAll=false"]
        )


class Vitest(JavaScriptRunner):
    name = "vitest"
    program = ("vitest",)
    value_options = options("-c -r --config --root --dir --project --environment")

    def file_selection_command(self) -> RunnerCommand:
        return self.without_selection().with_arguments(["--run"])

    def reporting_command(self, command: RunnerCommand, report: Path) -> RunnerCommand:
        once = [] if "--run" in command.words else ["--run"]
        # The dot reporter prints progress, so the run is not mistaken for a hang.
        reporters = ["--reporter=dot", "--reporter=json", f"--outputFile.json={report}"]
        return command.with_arguments([*once, *reporters])
