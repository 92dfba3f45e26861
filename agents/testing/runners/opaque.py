"""The fallback runner, for a command whose test runner triage does not know."""

import re
from collections.abc import Sequence
from pathlib import Path

from agents.testing.errors import error_in
from agents.testing.runners.command import RunnerCommand
from agents.testing.runners.events import read_events
from agents.testing.runners.runner import Results, Runner

CANNOT_START = re.compile(
    r"python[\d.]*: (?:No module named|can't open file)|No rule to make target|Missing script"
    r"|^(?:\S*/)?(?:da|ba)?sh: .*(?:not found|[Cc]an(?:'t|not) open)|^make.*Error 127",
    re.M,
)
"""Matches the output of a command that failed before it could run tests."""

_TAP = re.compile(
    r"^ *# (?!tests |pass |fail |ok$)(?:Subtest: )?(?P<heading>.+)"
    r"|^ *(?P<not>not )?ok (?P<number>\d+)(?: -)? ?(?P<title>.*)"
    r"(?P<block>(?:\n(?! *(?:not )?ok \d)(?: +|# {2,}).*)*)",
    re.M,
)
_TAP_FIELD = re.compile(r"^[ #]+(error|message|expected|actual): *(?:[|>]-?\n +)?(.+)", re.M)
# How pytest, unittest, Go, Rust, Jest, Vitest and Node name a failed test on the console.
_FAILED = re.compile(
    r"^FAILED (\S+::\S+)|^(?:FAIL|ERROR): (\w+ \([\w.]+\))|^--- FAIL: (\w+)"
    r"|^test (\S+) \.\.\. FAILED$|^  ● (?!Console$|Test suite failed)(.+)|^ FAIL  (\S+ > .+)"
    r"|^ *✖ (?!failing tests)(.+) \([\d.]+m?s\)$",
    re.M,
)


class Opaque(Runner):
    """Always runs the whole command, and takes its results from wherever they are.

    That is hive's hooks in a Python runner, else TAP, else the names of failed tests on the
    console. JUnit files that the command wrote are read by the tool, and come before the last two.
    """

    name = "opaque"
    program = ()

    def __init__(self, command: RunnerCommand, folder: Path) -> None:
        super().__init__(command.unsplit(), folder)

    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        return self.command

    def unit_for(self, path: str) -> str | None:
        return None

    def steady_command(self, results: Results) -> RunnerCommand:
        return self.command

    @property
    def is_partial(self) -> bool:
        return False

    def read(self, output: str, report: str) -> Results:
        return read_events(report)


def read_console(output: str) -> tuple[Results, bool]:
    """Return the results in a command's output, and whether they include the tests that passed."""
    results = Results()
    _read_tap(output, results)
    if has_passes := bool(results.passes):
        return results, has_passes
    for found in _FAILED.finditer(output):
        after = output[found.end() : found.end() + 3000].partition("\n=====")[0]
        inline = re.match(r" - (.+)", after)
        results.failed(found[found.lastindex or 0], inline[1] if inline else error_in(after), after)
    return results, False


def _read_tap(output: str, results: Results) -> None:
    """Read TAP. In tape's dialect a comment names the test, and each `ok` is one assertion."""
    is_tape = bool(re.search(r"^TAP version 13\n# (?!Subtest)", output, re.M))
    heading = ""
    for line in _TAP.finditer(output):
        if line["heading"]:
            heading = line["heading"].strip()
            continue
        title, _, directive = line["title"].partition(" # ")
        test = heading if is_tape else title.strip() or f"test {line['number']}"
        if directive.upper().startswith(("SKIP", "TODO")):
            continue
        if not line["not"]:
            results.passed(test)
            continue
        fields = [f"{name}: {value}" for name, value in _TAP_FIELD.findall(line["block"])]
        results.failed(test, "\n".join([title] * is_tape + fields) or "not ok", line["block"])


def name_in_source(test: str) -> str:
    """Return the longest word of a test's name, by which to search for the test in the source."""
    name = test.partition("[")[0].rpartition("::")[2].partition(" (")[0]
    name = re.split(" [>\u203a] ", name)[-1] if " " in name else name.rpartition(".")[2]
    return max(re.findall(r"\w+", name), key=len, default="")
