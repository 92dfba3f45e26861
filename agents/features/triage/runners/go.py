"""`go test`, read from its stream of JSON events. Subtests count as part of their test."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from agents.features.triage.runners.command import Command
from agents.features.triage.runners.runner import Reading, Runner, any_of, options, unit_of

_FRAME = re.compile(r"\s*(=== |--- |# |FAIL\b|PASS\b|ok\s|exit status)")


class GoTest(Runner):
    name = "go test"
    program = ("go", "test")
    filters = options("-run -count")
    valued = options("""
        -C -p -bench -benchtime -covermode -coverpkg -coverprofile -cpu -exec -gcflags -ldflags
        -mod -modfile -parallel -shuffle -skip -tags -timeout -vet
    """)

    def selecting(self, tests: Sequence[str]) -> Command:
        names = dict.fromkeys(test.partition("::")[2] for test in tests if "::" in test)
        chosen = ["-run", f"^{any_of(list(names))}$"] if names else []
        return self.unselected().with_arguments(
            ["-count=1", *chosen, *dict.fromkeys(map(unit_of, tests))]
        )

    def skipping(self, tests: Sequence[str]) -> Command:
        names = [test.partition("::")[2] for test in tests]
        return self.command.with_arguments(["-skip", f"^{any_of(names)}$"])

    def observing(self, command: Command, report: Path) -> Command:
        # A count keeps Go from answering out of its cache of results.
        return command.with_arguments(["-json", "-count=1", "-failfast=false"])

    def steadying(self, output: str) -> Command:
        seed = re.findall(r"-test\.shuffle (\d+)", output)[:1]
        return self.command.with_arguments([f"-shuffle={each}" for each in seed])

    def read(self, output: str, report: str) -> Reading:
        reading = Reading()
        said: defaultdict[str, list[str]] = defaultdict(list)
        running: dict[str, None] = {}
        for event in _events(output):
            package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
            name, _, subtest = event.get("Test", "").partition("/")
            test = f"{package}::{name}" if name else package
            if "Output" in event and not _FRAME.match(event["Output"]):
                said[test].append(event["Output"])
            elif name and event["Action"] == "run":
                running[test] = None
                reading.loaded.add(package)
            elif event["Action"] in ("pass", "fail", "skip") and not subtest:
                running.pop(test, None)
                _end(test, event["Action"], said[test], reading)
        reading.unfinished = next(iter(running), reading.unfinished)
        return reading


def _end(test: str, action: str, said: list[str], reading: Reading) -> None:
    is_package = "::" not in test
    if action == "fail" and not (is_package and test in reading.loaded):
        reading.failed(test, "".join(said[:4]).partition("goroutine ")[0])
        if any(line.startswith("panic: ") for line in said) and not is_package:
            reading.unfinished = test
    elif is_package:
        reading.loaded.add(test)
    elif action == "pass":
        reading.passed(test)


def _events(output: str) -> Iterator[dict[str, str]]:
    for line in output.splitlines():
        if line.startswith(('{"Time":', '{"ImportPath":')) and line.endswith("}"):
            yield json.loads(line)
