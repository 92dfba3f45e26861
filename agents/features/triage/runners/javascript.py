"""Jest and Vitest, which write the same JSON report."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from agents.features.triage.runners.command import Command
from agents.features.triage.runners.runner import Reading, Runner, any_of, options, unit_of
from agents.support.ansi import strip_ansi


class JavaScriptRunner(Runner):
    filters = options("-t --testNamePattern --testPathPattern --testPathPatterns")

    def selecting(self, tests: Sequence[str]) -> Command:
        names = [test.partition("::")[2] for test in tests if "::" in test]
        # The runners and their versions differ in what joins a group's name to a test's.
        pattern = any_of(list(dict.fromkeys(names))).replace(" > ", "( | > )")
        chosen = ["-t", f"^ ?{pattern}$"] if names else []
        return self.choosing_files().with_arguments([*dict.fromkeys(map(unit_of, tests)), *chosen])

    def choosing_files(self) -> Command:
        return self.unselected()

    def existing(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if (self.folder / unit_of(test)).exists()]

    def read(self, output: str, report: str) -> Reading:
        reading = Reading()
        try:
            files = json.loads(report)["testResults"]
        except (ValueError, KeyError):
            return reading
        for file in files:
            unit = os.path.relpath(Path(file["name"]).resolve(), self.folder)
            results = file["assertionResults"]
            for result in results:
                test = f"{unit}::" + " > ".join([*result["ancestorTitles"], result["title"]])
                if result["status"] == "failed":
                    reading.failed(test, _gist("".join(result["failureMessages"][:1])))
                elif result["status"] == "passed":
                    reading.passed(test)
            if file["status"] == "failed" and all(each["status"] != "failed" for each in results):
                reading.failed(unit, _gist(file["message"]))
            else:
                reading.loaded.add(unit)
        return reading


def _gist(message: str) -> str:
    plain = strip_ansi(message).replace("● Test suite failed to run", "")
    return re.split(r"\n\s+(?:at |>? ?\d+ \|)", plain, maxsplit=1)[0]


class Jest(JavaScriptRunner):
    name = "jest"
    program = ("jest",)
    valued = options("-c -w --config --rootDir --roots --projects --env --coverageDirectory")

    def choosing_files(self) -> Command:
        return self.unselected().with_arguments(["--runTestsByPath"])

    def observing(self, command: Command, report: Path) -> Command:
        return command.with_arguments(
            ["--json", f"--outputFile={report}", "--bail=0", "--watchAll=false"]
        )


class Vitest(JavaScriptRunner):
    name = "vitest"
    program = ("vitest",)
    valued = options("-c -r --config --root --dir --project --environment")

    def choosing_files(self) -> Command:
        return self.unselected().with_arguments(["--run"])

    def observing(self, command: Command, report: Path) -> Command:
        once = [] if "--run" in command.words else ["--run"]
        # The dots show that the run is still alive.
        reporters = ["--reporter=dot", "--reporter=json", f"--outputFile.json={report}"]
        return command.with_arguments([*once, *reporters])
