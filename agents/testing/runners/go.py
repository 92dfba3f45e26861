"""The runner for `go test`, which reads its JSON events. Subtests count as part of their test."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from agents.support.documents import load_json
from agents.testing.runners.command import RunnerCommand
from agents.testing.runners.runner import Results, Runner, any_of, options, unit_of

_STATUS_LINE = re.compile(r"\s*(=== |--- |# |FAIL\b|PASS\b|ok\s|exit status)")
# Before 1.24, Go prints a package that does not build as plain text.
_BUILD_FAILURE = re.compile(r"^FAIL\s+(\S+) \[(?:build|setup) failed\]", re.MULTILINE)


class GoTest(Runner):
    name = "go test"
    program = ("go", "test")
    shares_process = False
    can_skip = True
    filter_options = options("-run -count")
    value_options = options("""
        -C -p -bench -benchtime -covermode -coverpkg -coverprofile -cpu -exec -gcflags -ldflags
        -mod -modfile -parallel -shuffle -skip -tags -timeout -vet
    """)

    def select_command(self, tests: Sequence[str]) -> RunnerCommand:
        names = dict.fromkeys(test.partition("::")[2] for test in tests)
        chosen = ["-run", f"^{any_of(list(names))}$"] if all(names) else []
        return self.without_selection().with_arguments(
            ["-count=1", *chosen, *dict.fromkeys(map(unit_of, tests))]
        )

    def whole_command(self) -> RunnerCommand:
        return self.command.without_options(valued=["-run"])

    def skip_command(self, tests: Sequence[str]) -> RunnerCommand:
        names = [test.partition("::")[2] for test in tests]
        return self.command.with_arguments(["-skip", f"^{any_of(names)}$"])

    def reporting_command(
        self, tests: Sequence[str], report: Path, reporters: Path
    ) -> RunnerCommand:
        # With -count, Go does not use cached test results.
        command = super().reporting_command(tests, report, reporters)
        return command.with_arguments(["-json", "-count=1", "-failfast=false"])

    def shuffled_command(self, seed: int) -> RunnerCommand:
        return self.command.with_arguments([f"-shuffle={seed}"])

    def unit_for(self, path: str) -> str | None:
        return _package_in(str(PurePosixPath(path).parent)) if path.endswith("_test.go") else None

    def file_of(self, test: str) -> str:
        package, _, name = test.partition("::")
        for file in sorted((self.folder / package).glob("*_test.go")):
            if not name or f"func {name}(".encode() in file.read_bytes():
                return str(file.relative_to(self.folder))
        return ""

    def read(self, output: str, report: str) -> Results:
        results = Results(
            options=[f"-shuffle={n}" for n in re.findall(r"shuffle (\d+)", output)[:1]]
        )
        printed: defaultdict[str, list[str]] = defaultdict(list)
        running: dict[str, None] = {}
        module = self._module()
        for event in _events(output):
            package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
            package = _relative(package, module)
            name, _, subtest = event.get("Test", "").partition("/")
            test = f"{package}::{name}" if name else package
            if "Output" in event and not _STATUS_LINE.match(event["Output"]):
                printed[test].append(event["Output"])
            elif name and event["Action"] == "run":
                running[test] = None
                results.loaded.add(package)
            elif subtest and event["Action"] == "fail":
                results.subtests.setdefault(test, []).append(subtest)
            elif event["Action"] in ("pass", "fail", "skip") and not subtest:
                running.pop(test, None)
                if failed_build := event.get("FailedBuild"):
                    printed[test] = printed[_relative(failed_build.partition(" ")[0], module)]
                _record_ending(test, event["Action"], printed[test], results)
        plain = "\n".join(line for line in output.split("\n") if not line.startswith("{"))
        for package in _BUILD_FAILURE.findall(plain):
            results.failed(_relative(package, module), detail=plain)
        results.unfinished = next(iter(running), results.unfinished)
        return results

    def console(self, output: str, results: Results) -> str:
        lines = output.splitlines(keepends=True)
        printed = (
            next(_events(line.rstrip()), {"Output": line}).get("Output", "") for line in lines
        )
        return "".join(line for line in printed if not re.match(r"\s*(=== |--- PASS)", line))

    def _module(self) -> str:
        file = self.folder / "go.mod"
        found = file.is_file() and re.search(rb"^module\s+\"?([^\s\"]+)", file.read_bytes(), re.M)
        return found[1].decode(errors="replace") if found else ""


def _relative(package: str, module: str) -> str:
    """Name a package by its folder, which stays the same when the module is renamed."""
    if module and (package == module or package.startswith(f"{module}/")):
        return _package_in(package[len(module) + 1 :] or ".")
    return package


def _package_in(folder: str) -> str:
    return "." if folder == "." else f"./{folder}"


def _record_ending(test: str, action: str, printed: list[str], results: Results) -> None:
    is_package = "::" not in test
    if action == "fail" and not (is_package and test in results.loaded):
        error = "".join(line.lstrip() for line in printed[:4]).partition("goroutine ")[0]
        results.failed(test, error, "".join(printed))
        if any(line.startswith("panic: ") for line in printed) and not is_package:
            results.unfinished = test
    elif is_package:
        results.loaded.add(test)
    elif action == "pass":
        results.passed(test)


def _events(output: str) -> Iterator[dict[str, str]]:
    for line in output.split("\n"):
        if line.startswith(('{"Time":', '{"ImportPath":')) and line.endswith("}"):
            yield load_json(line)
