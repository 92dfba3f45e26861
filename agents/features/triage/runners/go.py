"""The runner for `go test`, which parses its JSON events. Subtests count as part of their test."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from agents.features.triage.runners.command import RunnerCommand
from agents.features.triage.runners.runner import ParsedOutput, Runner, any_of, options, unit_of

_STATUS_LINE = re.compile(r"\s*(=== |--- |# |FAIL\b|PASS\b|ok\s|exit status)")


class GoTest(Runner):
    name = "go test"
    program = ("go", "test")
    filter_options = options("-run -count")
    value_options = options("""
        -C -p -bench -benchtime -covermode -coverpkg -coverprofile -cpu -exec -gcflags -ldflags
        -mod -modfile -parallel -shuffle -skip -tags -timeout -vet
    """)

    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        names = dict.fromkeys(test.partition("::")[2] for test in tests if "::" in test)
        chosen = ["-run", f"^{any_of(list(names))}$"] if names else []
        return self.without_selection().with_arguments(
            ["-count=1", *chosen, *dict.fromkeys(map(unit_of, tests))]
        )

    def skip_command(self, tests: Sequence[str]) -> RunnerCommand:
        names = [test.partition("::")[2] for test in tests]
        return self.command.with_arguments(["-skip", f"^{any_of(names)}$"])

    def reporting_command(self, command: RunnerCommand, report: Path) -> RunnerCommand:
        # With -count, Go does not use cached test results.
        return command.with_arguments(["-json", "-count=1", "-failfast=false"])

    def serial_command(self, output: str) -> RunnerCommand:
        seed = re.findall(r"-test\.shuffle (\d+)", output)[:1]
        return self.command.with_arguments([f"-shuffle={each}" for each in seed])

    def read(self, output: str, report: str) -> ParsedOutput:
        parsed = ParsedOutput()
        output_lines: defaultdict[str, list[str]] = defaultdict(list)
        running: dict[str, None] = {}
        for event in _events(output):
            package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
            name, _, subtest = event.get("Test", "").partition("/")
            test = f"{package}::{name}" if name else package
            if "Output" in event and not _STATUS_LINE.match(event["Output"]):
                output_lines[test].append(event["Output"])
            elif name and event["Action"] == "run":
                running[test] = None
                parsed.loaded.add(package)
            elif event["Action"] in ("pass", "fail", "skip") and not subtest:
                running.pop(test, None)
                _record_ending(test, event["Action"], output_lines[test], parsed)
        parsed.unfinished = next(iter(running), parsed.unfinished)
        return parsed


def _record_ending(test: str, action: str, output_lines: list[str], parsed: ParsedOutput) -> None:
    is_package = "::" not in test
    if action == "fail" and not (is_package and test in parsed.loaded):
        parsed.failed(test, "".join(output_lines[:4]).partition("goroutine ")[0])
        if any(line.startswith("panic: ") for line in output_lines) and not is_package:
            parsed.unfinished = test
    elif is_package:
        parsed.loaded.add(test)
    elif action == "pass":
        parsed.passed(test)


def _events(output: str) -> Iterator[dict[str, str]]:
    for line in output.splitlines():
        if line.startswith(('{"Time":', '{"ImportPath":')) and line.endswith("}"):
            yield json.loads(line)
