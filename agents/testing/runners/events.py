"""Reads the JSON lines that hive's own reporters write."""

from collections.abc import Iterator

from agents.support.documents import load_json
from agents.testing.runners.runner import Results

_PYTHON = "python "


def read_events(report: str) -> Results:
    results = Results()
    for line in _lines(report):
        test = line.get("test", "")
        match line.get("event"):
            case "start":
                results.unfinished = test
                continue
            case "pass":
                results.passed(test)
            case "fail":
                error, detail, file = (line.get(name, "") for name in ("error", "detail", "file"))
                seconds, subtests = float(line.get("seconds", 0)), line.get("subtests", "")
                results.failed(test, error, detail, file, seconds or None, subtests.split("\n"))
            case "stopped":
                results.has_stopped = True
            case "loaded":
                results.loaded.add(test)
            case "option":
                results.options.append(line.get("text", ""))
        if test == results.unfinished:
            results.unfinished = None
    if results.unfinished in results.ran and not results.passes.get(results.unfinished or ""):
        results.unfinished = None
    return results


def python_in(report: str) -> str | None:
    """Return the last Python that started before the tests did."""
    started = [line for line in report.split("\n") if line.startswith(_PYTHON)]
    return started[-1].removeprefix(_PYTHON) if started else None


def _lines(report: str) -> Iterator[dict[str, str]]:
    for line in report.split("\n"):
        if line.startswith('{"') and line.endswith("}"):
            yield {name: str(value) for name, value in load_json(line).items()}
