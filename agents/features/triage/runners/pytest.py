"""pytest, read from its verbose output, which also names the test that hangs or crashes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from agents.features.triage.runners.command import Command
from agents.features.triage.runners.runner import Reading, Runner, options, unit_of

_ENDING = "PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN"
_TEST = r"[^\s\[][^\[]*?::[^\s\[]+(?:\[.*\])?"
_SERIAL = re.compile(rf"(?P<test>{_TEST}) (?P<ending>{_ENDING})(?: \(.*)?")
_PARALLEL = re.compile(rf"\[gw\d+\] (?P<ending>{_ENDING}) (?P<test>{_TEST})(?: .*)?")
_STARTED = re.compile(rf"({_TEST})(?: |$)")
_SECTION = re.compile(r"^=+ (?:FAILURES|ERRORS|warnings summary|short test summary.*) =+$", re.M)
_SUMMARY = re.compile(r"^(?:FAILED|ERROR|SUBFAIL\w*(?:\(.*?\)|\[.*?\]| )*) (.+)$", re.M)
_HEADING = re.compile(r"^_+ (?:ERROR at \w+ of |\[doctest\] )?([^_ ].*?|_\w.*?) _+$", re.M)
_EXCEPTION = re.compile(r"(?:^E .*\n)+", re.M)
_FINISHED = re.compile(r"^=+ .* in [\d.]+s.* =+$", re.M)

_OBSERVING = options("""
    --verbosity=1 -rfE --tb=short --color=no --capture=fd --show-capture=no --maxfail=0
    --continue-on-collection-errors -oconsole_output_style=classic -olog_cli=false
""")


class Pytest(Runner):
    name = "pytest"
    program = ("pytest",)
    valued = options("""
        -c -k -m -n -o -p -r -W --rootdir --confcutdir --basetemp --config-file --cov --cov-config
        --deselect --ignore --ignore-glob --junitxml --junit-xml --log-file
    """)

    def selecting(self, tests: Sequence[str]) -> Command:
        return self.unselected().with_arguments(tests)

    def skipping(self, tests: Sequence[str]) -> Command:
        return self.command.with_arguments([f"--deselect={test}" for test in tests])

    def observing(self, command: Command, report: Path) -> Command:
        return command.with_arguments(sorted(_OBSERVING))

    def steadying(self, output: str) -> Command:
        serial = ["-n0"] if re.search(r"^\[gw\d+\]", output, re.M) else []
        seed = re.findall(r"^Using (--random(?:ly|-order)-seed=\d+)", output, re.M)
        return self.command.with_arguments(serial + seed[:1])

    def existing(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if (self.folder / unit_of(test)).exists()]

    def listing(self, tests: Sequence[str]) -> Command:
        files = dict.fromkeys(map(unit_of, tests))
        return self.unselected().with_arguments(["--collect-only", "--verbosity=-1", *files])

    def read(self, output: str, report: str) -> Reading:
        reading = Reading()
        progress = _SECTION.split(output, maxsplit=1)[0]
        for line in progress.splitlines():
            _read_progress(line.rstrip(), reading)
        if _FINISHED.search(output):
            reading.unfinished = None
        read_summary(output[len(progress) :], reading)
        return reading


def _read_progress(line: str, reading: Reading) -> None:
    if ended := _PARALLEL.fullmatch(line) or _SERIAL.fullmatch(line):
        reading.unfinished = None
        reading.loaded.add(unit_of(ended["test"]))
        if ended["ending"] in ("FAILED", "ERROR"):
            reading.failed(ended["test"])
        elif ended["ending"] in ("PASSED", "XFAIL", "XPASS"):
            reading.passed(ended["test"])
    elif not line.startswith(" ") and (started := _STARTED.match(line)):
        reading.unfinished = started[1]


def read_summary(output: str, reading: Reading) -> None:
    """Read the failures that pytest lists at its end, however verbose it is."""
    tracebacks, _, summary = output.partition("short test summary info")
    exceptions = _exceptions(tracebacks)
    for line in _SUMMARY.findall(summary):
        # A parameter may hold the dash that otherwise ends the test's name.
        cuts = [dash.start() for dash in re.finditer(" - ", line)] + [len(line)]
        known = [cut for cut in cuts if line[:cut] in reading.ran]
        whole = [cut for cut in cuts if "[" not in line[:cut] or line[:cut].endswith("]")]
        cut = (known or whole or cuts)[0]
        test = line[:cut]
        path, bracket, parameters = test.partition("::")[2].partition("[")
        heading = path.replace("::", ".") + bracket + parameters or f"ERROR collecting {test}"
        # The summary cuts each message to the width of the terminal.
        reading.failed(test, exceptions[heading].pop(0) if exceptions[heading] else line[cut + 3 :])


def _exceptions(tracebacks: str) -> defaultdict[str, list[str]]:
    """Return the start of the last exception under each heading."""
    found = defaultdict(list)
    pieces = _HEADING.split(tracebacks)
    for heading, traceback in zip(pieces[1::2], pieces[2::2], strict=True):
        if blocks := _EXCEPTION.findall(traceback):
            lines = [line[1:] for line in blocks[-1].splitlines()]
            found[heading].append("\n".join(lines[-1:] if "collecting" in heading else lines[:3]))
    return found
