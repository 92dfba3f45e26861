"""The runner for `cargo test`. Stable Rust writes no report, so it reads the harness's lines."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agents.testing.runners.command import RunnerCommand
from agents.testing.runners.runner import Results, Runner, options

# A documentation test's line number changes between commits, so it is left out of the name.
_NAME = r"(.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)?"
_RESULT = re.compile(rf"\btest {_NAME} \.\.\. (.*)$", re.M)
_DETAIL = re.compile(rf"^---- {_NAME} stdout ----$(.*?)(?=^---- |^failures:$|\Z)", re.M | re.S)
_CLOSING_LIST = re.compile(r"^failures:\n((?:    .+\n)+)\ntest result:", re.M)
_SLOW = re.compile(rf"^test {_NAME} has been running for over", re.M)


class CargoTest(Runner):
    name = "cargo test"
    program = ("cargo", "test")
    can_skip = True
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

    def reporting_command(
        self, tests: Sequence[str], report: Path, reporters: Path
    ) -> RunnerCommand:
        command = super().reporting_command(tests, report, reporters)
        start = self.first_argument_index(command) or 0
        noisy = ("-q", "--quiet", "--nocapture", "--no-capture", "--no-fail-fast")
        rest = [word for word in command.words[start:] if word not in noisy]
        command = replace(command, words=(*command.words[:start], "--no-fail-fast", *rest))
        # With a build folder shared between workspaces, one would run another's code.
        own = {"CARGO_TARGET_DIR": str(self.folder / "target"), "CARGO_TERM_COLOR": "never"}
        return command.with_variables(own)

    def steady_command(self, results: Results) -> RunnerCommand:
        if any(word.startswith("--test-threads") for word in self.command.words):
            return self.command
        return _with_harness_arguments(self.command, ["--test-threads=1"])

    def unit_for(self, path: str) -> str | None:
        return None

    def file_of(self, test: str) -> str:
        return test.partition(" - ")[0] if " - " in test else ""

    def read(self, output: str, report: str) -> Results:
        results = Results()
        for section in re.split(r"^running \d+ tests?$", output, flags=re.M)[1:]:
            results.loaded.add("")
            _read_section(section, results)
        return results


def _read_section(section: str, results: Results) -> None:
    """Read one test program's lines. Its closing list decides, as a child may print into a line."""
    details = dict(_DETAIL.findall(section))
    listed = (
        line.strip() for lines in _CLOSING_LIST.findall(section) for line in lines.split("\n")
    )
    failed = dict.fromkeys(found[1] for line in listed if (found := re.fullmatch(_NAME, line)))
    is_complete = "\ntest result:" in section
    progress = section.partition("\nfailures:\n")[0]
    for test, ending in [*_RESULT.findall(progress), *((test, "") for test in failed)]:
        if test in failed or (ending == "FAILED" and not is_complete):
            detail = details.get(test, "")
            results.failed(test, _summarise(detail), detail)
        elif ending == "ok" or (is_complete and not ending.startswith("ignored")):
            results.passed(test)
        elif not ending.startswith("ignored"):
            results.unfinished = test
    if not is_complete:
        slow = (test for test in _SLOW.findall(section) if test not in results.ran)
        results.unfinished = next(slow, results.unfinished)


def _with_harness_arguments(command: RunnerCommand, words: Sequence[str]) -> RunnerCommand:
    return command.with_arguments(words if "--" in command.words else ["--", *words])


def _summarise(detail: str) -> str:
    panic = re.split(r"panicked at .*\n", detail)[-1]
    return re.split(r"^(?:stack backtrace:|note: run with)", panic, flags=re.M)[0]
