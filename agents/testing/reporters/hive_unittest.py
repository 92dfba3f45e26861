"""Reports the results of `unittest`, whichever script or framework runs it."""

import json
import os
import sys
import traceback
import unittest
from typing import Any

_LOAD_FAILURE = "unittest.loader._FailedTest."
_OUTCOMES = {
    "startTest": "start",
    "addSuccess": "pass",
    "addFailure": "fail",
    "addError": "fail",
    "addSubTest": "fail",
    "addUnexpectedSuccess": "fail",
    "addSkip": "skip",
    "addExpectedFailure": "skip",
}


class _Report:
    """Follows the first `TestResult` that is used. Later ones belong to the tests themselves."""

    def __init__(self) -> None:
        self._result: object = None
        self._file: Any = None
        self._encode = json.JSONEncoder().encode

    def add(self, result: object, event: str, test: Any, more: Any) -> None:
        if self._result is None and os.environ.get("TRIAGE_REPORT"):
            self._result = result
            self._file = open(os.environ.pop("TRIAGE_REPORT"), "a", buffering=1)  # noqa: SIM115
        if result is not self._result:
            return
        line, error = {"event": event, "test": _name(test)}, more[-1] if more else None
        if isinstance(error, tuple):
            line["subtests"] = str(more[0]) if len(more) > 1 else ""
            line["detail"] = "".join(traceback.format_exception(*error))
            if not test.id().startswith(_LOAD_FAILURE):
                line["error"] = "".join(traceback.format_exception_only(*error[:2])[-1:])
            line["file"] = getattr(sys.modules.get(type(test).__module__), "__file__", "") or ""
        self._file.write(self._encode(line) + "\n")
        if event == "fail" and getattr(result, "failfast", False):
            self._file.write(self._encode({"event": "stopped"}) + "\n")


def install() -> None:
    report = _Report()
    for method, event in _OUTCOMES.items():
        setattr(unittest.TestResult, method, _reporting(report, method, event))


def _reporting(report: _Report, method: str, event: str) -> Any:
    original = getattr(unittest.TestResult, method)

    def call(result: object, test: Any, *more: Any, **named: Any) -> Any:
        if method != "addSubTest" or (more and more[-1] is not None):
            report.add(result, event, test, more)
        return original(result, test, *more, **named)

    return call


def _name(test: Any) -> str:
    """Return the dotted name that selects a test, or the class or module that could not start."""
    name = str(getattr(test, "test_case", test).id())
    if name.startswith(("setUp", "tearDown")) and name.endswith(")"):
        return name.partition("(")[2][:-1]
    return name.replace(_LOAD_FAILURE, "")
