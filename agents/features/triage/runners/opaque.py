"""The fallback runner, for a command whose test runner triage does not know."""

import re
from collections.abc import Sequence
from pathlib import Path

from agents.features.triage.runners.command import RunnerCommand
from agents.features.triage.runners.pytest import read_summary
from agents.features.triage.runners.runner import ParsedOutput, Runner

WHOLE_COMMAND = "the test command"
"""The test name that is used when a command fails without naming any test."""

CANNOT_START = re.compile(
    r"python[\d.]*: (?:No module named|can't open file)|No rule to make target|Missing script"
    r"|^(?:\S*/)?(?:da|ba)?sh: .*(?:not found|[Cc]an(?:'t|not) open)|^make.*Error 127",
    re.M,
)
"""Matches the output of a command that failed before it could run tests."""

# How unittest, Go, Rust, TAP, Jest and Vitest name a failed test.
_FAILED = re.compile(
    r"^(?:FAIL|ERROR): (\w+ \([\w.]+\))|^--- FAIL: (\w+)|^test (\S+) \.\.\. FAILED$"
    r"|^not ok \d+ (?:- )?(.+)|^  ● (?!Console$|Test suite failed)(.+)|^ FAIL  (\S+ > .+)",
    re.M,
)
_ERROR = re.compile(r"^\w*(?:Error|Exception)\b.*", re.M)


class Opaque(Runner):
    """Always runs the whole command, and looks for the names of failed tests in its output."""

    name = "opaque"
    program = ()

    def __init__(self, command: RunnerCommand, folder: Path) -> None:
        super().__init__(command.unsplit(), folder)

    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        return self.command

    def read(self, output: str, report: str) -> ParsedOutput:
        parsed = ParsedOutput()
        read_summary(output, parsed)
        for found in _FAILED.finditer(output):
            error = _ERROR.search(output, found.end(), found.end() + 5000)
            parsed.failed(found[found.lastindex or 0], error[0] if error else "")
        return parsed


def name_in_source(test: str) -> str:
    """Return the longest word of a test's name, by which to search for the test in the source."""
    name = test.partition("[")[0].rpartition("::")[2].partition(" (")[0]
    name = re.split(" [>\u203a] ", name)[-1]
    return max(re.findall(r"\w+", name), key=len, default="")
