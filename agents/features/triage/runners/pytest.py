"""The runner for pytest. It parses verbose output, which names a test that hangs or crashes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from agents.features.triage.runners.command import RunnerCommand
from agents.features.triage.runners.runner import ParsedOutput, Runner, options, unit_of

_OUTCOME = "PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN"
_TEST = r"[^\s\[][^\[]*?::[^\s\[]+(?:\[.*\])?"
_SERIAL = re.compile(rf"(?P<test>{_TEST}) (?P<ending>{_OUTCOME})(?: \(.*)?")
_PARALLEL = re.compile(rf"\[gw\d+\] (?P<ending>{_OUTCOME}) (?P<test>{_TEST})(?: .*)?")
_STARTED = re.compile(rf"({_TEST})(?: |$)")
_SECTION = re.compile(r"^=+ (?:FAILURES|ERRORS|warnings summary|short test summary.*) =+$", re.M)
_SUMMARY = re.compile(r"^(?:FAILED|ERROR|SUBFAIL\w*(?:\(.*?\)|\[.*?\]| )*) (.+)$", re.M)
_HEADING = re.compile(r"^_+ (?:ERROR at \w+ of |\[doctest\] )?([^_ ].*?|_\w.*?) _+$", re.M)
_EXCEPTION = re.compile(r"(?:^E .*\n)+", re.M)
_FINISHED = re.compile(r"^=+ .* in [\d.]+s.* =+$", re.M)

_REPORTING_OPTIONS = options("""
    --verbosity=1 -rfE --tb=short --color=no --capture=fd --show-capture=no --maxfail=0
    --continue-on-collection-errors -oconsole_output_style=classic -olog_cli=false
""")


class Pytest(Runner):
    name = "pytest"
    program = ("pytest",)
    value_options = options("""
        -c -k -m -n -o -p -r -W --rootdir --confcutdir --basetemp --config-file --cov --cov-config
        --deselect --ignore --ignore-glob --junitxml --junit-xml --log-file
    """)

    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        return self.without_selection().with_arguments(tests)

    def skip_command(self, tests: Sequence[str]) -> RunnerCommand:
        return self.command.with_arguments([f"--deselect={test}" for test in tests])

    def reporting_command(self, command: RunnerCommand, report: Path) -> RunnerCommand:
        return command.with_arguments(sorted(_REPORTING_OPTIONS))

    def serial_command(self, output: str) -> RunnerCommand:
        serial = ["-n0"] if re.search(r"^\[gw\d+\]", output, re.M) else []
        seed = re.findall(r"^Using (--random(?:ly|-order)-seed=\d+)", output, re.M)
        return self.command.with_arguments(serial + seed[:1])

    def existing(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if (self.folder / unit_of(test)).exists()]

    def list_command(self, tests: Sequence[str]) -> RunnerCommand:
        files = dict.fromkeys(map(unit_of, tests))
        return self.without_selection().with_arguments(["--collect-only", "--verbosity=-1", *files])

    def read(self, output: str, report: str) -> ParsedOutput:
        parsed = ParsedOutput()
        progress = _SECTION.split(output, maxsplit=1)[0]
        for line in progress.splitlines():
            _read_progress(line.rstrip(), parsed)
        if _FINISHED.search(output):
            parsed.unfinished = None
        read_summary(output[len(progress) :], parsed)
        return parsed


def _read_progress(line: str, parsed: ParsedOutput) -> None:
    if ended := _PARALLEL.fullmatch(line) or _SERIAL.fullmatch(line):
        parsed.unfinished = None
        parsed.loaded.add(unit_of(ended["test"]))
        if ended["ending"] in ("FAILED", "ERROR"):
            parsed.failed(ended["test"])
        elif ended["ending"] in ("PASSED", "XFAIL", "XPASS"):
            parsed.passed(ended["test"])
    elif not line.startswith(" ") and (started := _STARTED.match(line)):
        parsed.unfinished = started[1]


def read_summary(output: str, parsed: ParsedOutput) -> None:
    """Add the failures from pytest's final summary, which it prints at any verbosity."""
    tracebacks, _, summary = output.partition("short test summary info")
    exceptions = _exceptions(tracebacks)
    for line in _SUMMARY.findall(summary):
        # A parameter may hold the dash that otherwise ends the test's name.
        cuts = [dash.start() for dash in re.finditer(" - ", line)] + [len(line)]
        known = [cut for cut in cuts if line[:cut] in parsed.ran]
        whole = [cut for cut in cuts if "[" not in line[:cut] or line[:cut].endswith("]")]
        cut = (known or whole or cuts)[0]
        test = line[:cut]
        path, bracket, parameters = test.partition("::")[2].partition("[")
        heading = path.replace("::", ".") + bracket + parameters or f"ERROR collecting {test}"
        # The summary cuts each message to the width of the terminal.
        parsed.failed(test, exceptions[heading].pop(0) if exceptions[heading] else line[cut + 3 :])


def _exceptions(tracebacks: str) -> defaultdict[str, list[str]]:
    """Return the start of the last exception under each heading."""
    found = defaultdict(list)
    pieces = _HEADING.split(tracebacks)
    for heading, traceback in zip(pieces[1::2], pieces[2::2], strict=True):
        if blocks := _EXCEPTION.findall(traceback):
            lines = [line[1:] for line in blocks[-1].splitlines()]
            found[heading].append("\n".join(lines[-1:] if "collecting" in heading else lines[:3]))
    return found
