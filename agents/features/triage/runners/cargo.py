"""The runner for `cargo test`, which parses the lines that Rust's test harness prints."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agents.features.triage.runners.command import RunnerCommand
from agents.features.triage.runners.runner import ParsedOutput, Runner, options

# A documentation test's line number changes between commits, so it is left out of the name.
_NAME = r"(.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)?"
_RESULT = re.compile(rf"^test {_NAME} \.\.\. (.*)$", re.M)
_DETAIL = re.compile(rf"^---- {_NAME} stdout ----$(.*?)(?=^---- |^failures:$|\Z)", re.M | re.S)
_SLOW = re.compile(rf"^test {_NAME} has been running for over", re.M)


class CargoTest(Runner):
    name = "cargo test"
    program = ("cargo", "test")
    value_options = options("""
        -p -F -j -Z --package --features --jobs --exclude --test --bin --example --bench --profile
        --target --target-dir --manifest-path --config --color --skip --test-threads
    """)
    filter_options = options("--skip")

    def _takes_value(self, option: str, following: str) -> bool:
        return option in self.value_options

    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        # rustdoc splits a filter at spaces, so select a documentation test by its item's name only.
        exact = [] if any(" " in test for test in tests) else ["--exact"]
        command = self.without_selection()
        command = replace(command, words=tuple(word for word in command.words if word != "--exact"))
        return _with_harness_arguments(
            command, [*exact, *(test.strip(" -").split()[-1] for test in tests)]
        )

    def skip_command(self, tests: Sequence[str]) -> RunnerCommand:
        return _with_harness_arguments(self.command, [f"--skip={test}" for test in tests])

    def reporting_command(self, command: RunnerCommand, report: Path) -> RunnerCommand:
        start = self.first_argument_index(command) or 0
        noisy = ("-q", "--quiet", "--nocapture", "--no-capture", "--no-fail-fast")
        rest = [word for word in command.words[start:] if word not in noisy]
        command = replace(command, words=(*command.words[:start], "--no-fail-fast", *rest))
        # With a build folder shared between workspaces, one would run another's code.
        own = {"CARGO_TARGET_DIR": str(self.folder / "target"), "CARGO_TERM_COLOR": "never"}
        return command.with_variables(own)

    def serial_command(self, output: str) -> RunnerCommand:
        if any(word.startswith("--test-threads") for word in self.command.words):
            return self.command
        return _with_harness_arguments(self.command, ["--test-threads=1"])

    def read(self, output: str, report: str) -> ParsedOutput:
        parsed = ParsedOutput(unfinished=next(iter(_SLOW.findall(output)), None))
        details = dict(_DETAIL.findall(output))
        for test, ending in _RESULT.findall(output):
            if ending == "ok":
                parsed.passed(test)
            elif ending == "FAILED":
                parsed.failed(test, _summarise(details.get(test, "")))
            elif not ending.startswith("ignored"):
                parsed.unfinished = test
        if parsed.unfinished in parsed.ran:
            parsed.unfinished = None
        return parsed


def _with_harness_arguments(command: RunnerCommand, words: Sequence[str]) -> RunnerCommand:
    return command.with_arguments(words if "--" in command.words else ["--", *words])


def _summarise(detail: str) -> str:
    panic = re.split(r"panicked at .*\n", detail)[-1]
    return re.split(r"^(?:stack backtrace:|note: run with)", panic, flags=re.M)[0]
