"""`cargo test`, read from the lines that Rust's test harness prints."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agents.features.triage.runners.command import Command
from agents.features.triage.runners.runner import Reading, Runner, options

# A documentation test's line number changes from commit to commit, so it is no part of the name.
_NAME = r"(.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)?"
_RESULT = re.compile(rf"^test {_NAME} \.\.\. (.*)$", re.M)
_DETAIL = re.compile(rf"^---- {_NAME} stdout ----$(.*?)(?=^---- |^failures:$|\Z)", re.M | re.S)
_SLOW = re.compile(rf"^test {_NAME} has been running for over", re.M)


class CargoTest(Runner):
    name = "cargo test"
    program = ("cargo", "test")
    valued = options("""
        -p -F -j -Z --package --features --jobs --exclude --test --bin --example --bench --profile
        --target --target-dir --manifest-path --config --color --skip --test-threads
    """)
    filters = options("--skip")

    def _takes(self, option: str, following: str) -> bool:
        return option in self.valued

    def selecting(self, tests: Sequence[str]) -> Command:
        # rustdoc splits a filter at spaces, so a documentation test is chosen by its item alone.
        exact = [] if any(" " in test for test in tests) else ["--exact"]
        command = self.unselected()
        command = replace(command, words=tuple(word for word in command.words if word != "--exact"))
        return _for_harness(command, [*exact, *(test.strip(" -").split()[-1] for test in tests)])

    def skipping(self, tests: Sequence[str]) -> Command:
        return _for_harness(self.command, [f"--skip={test}" for test in tests])

    def observing(self, command: Command, report: Path) -> Command:
        start = self.arguments_at(command) or 0
        noisy = ("-q", "--quiet", "--nocapture", "--no-capture", "--no-fail-fast")
        rest = [word for word in command.words[start:] if word not in noisy]
        command = replace(command, words=(*command.words[:start], "--no-fail-fast", *rest))
        # With a build folder shared between workspaces, one would run another's code.
        own = {"CARGO_TARGET_DIR": str(self.folder / "target"), "CARGO_TERM_COLOR": "never"}
        return command.with_variables(own)

    def steadying(self, output: str) -> Command:
        if any(word.startswith("--test-threads") for word in self.command.words):
            return self.command
        return _for_harness(self.command, ["--test-threads=1"])

    def read(self, output: str, report: str) -> Reading:
        reading = Reading(unfinished=next(iter(_SLOW.findall(output)), None))
        details = dict(_DETAIL.findall(output))
        for test, ending in _RESULT.findall(output):
            if ending == "ok":
                reading.passed(test)
            elif ending == "FAILED":
                reading.failed(test, _gist(details.get(test, "")))
            elif not ending.startswith("ignored"):
                reading.unfinished = test
        if reading.unfinished in reading.ran:
            reading.unfinished = None
        return reading


def _for_harness(command: Command, words: Sequence[str]) -> Command:
    return command.with_arguments(words if "--" in command.words else ["--", *words])


def _gist(detail: str) -> str:
    panic = re.split(r"panicked at .*\n", detail)[-1]
    return re.split(r"^(?:stack backtrace:|note: run with)", panic, flags=re.M)[0]
