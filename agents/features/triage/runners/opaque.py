"""Any other command. It runs whole, and its exit status says whether it passed."""

import re
from collections.abc import Sequence
from pathlib import Path

from agents.features.triage.runners.command import Command
from agents.features.triage.runners.pytest import read_summary
from agents.features.triage.runners.runner import Reading, Runner

WHOLE = "the test command"
"""Stands for the tests of a command that fails and names none."""

CANNOT_START = re.compile(
    r"python[\d.]*: (?:No module named|can't open file)|No rule to make target|Missing script"
    r"|^(?:\S*/)?(?:da|ba)?sh: .*(?:not found|[Cc]an(?:'t|not) open)|^make.*Error 127",
    re.M,
)

# How unittest, Go, Rust, TAP, Jest and Vitest name a failed test.
_FAILED = re.compile(
    r"^(?:FAIL|ERROR): (\w+ \([\w.]+\))|^--- FAIL: (\w+)|^test (\S+) \.\.\. FAILED$"
    r"|^not ok \d+ (?:- )?(.+)|^  ● (?!Console$|Test suite failed)(.+)|^ FAIL  (\S+ > .+)",
    re.M,
)
_ERROR = re.compile(r"^\w*(?:Error|Exception)\b.*", re.M)


class Opaque(Runner):
    name = "opaque"
    program = ()

    def __init__(self, command: Command, folder: Path) -> None:
        super().__init__(command.unsplit(), folder)

    def selecting(self, tests: Sequence[str]) -> Command:
        return self.command

    def read(self, output: str, report: str) -> Reading:
        reading = Reading()
        read_summary(output, reading)
        for found in _FAILED.finditer(output):
            error = _ERROR.search(output, found.end(), found.end() + 5000)
            reading.failed(found[found.lastindex or 0], error[0] if error else "")
        return reading


def name_in_source(test: str) -> str:
    """Return a word of the test's name that the source holds for as long as the test exists."""
    name = test.partition("[")[0].rpartition("::")[2].partition(" (")[0]
    name = re.split(" [>\u203a] ", name)[-1]
    return max(re.findall(r"\w+", name), key=len, default="")
