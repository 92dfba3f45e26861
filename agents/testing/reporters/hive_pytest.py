"""A pytest plug-in that reports results, and runs the tests of `TRIAGE_PLAN` in its order."""

import json
import os
from typing import Any, Generator

import pytest


def pytest_configure(config: Any) -> None:
    report, plan = os.environ.pop("TRIAGE_REPORT", ""), os.environ.pop("TRIAGE_PLAN", "")
    if report:
        config.pluginmanager.register(_Reporter(config, report, plan))


class _Reporter:
    def __init__(self, config: Any, report: str, plan: str) -> None:
        self._config = config
        self._file = open(report, "a", buffering=1)  # noqa: SIM115
        self._encode = json.JSONEncoder().encode
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        self._start = os.getcwd()
        self._paths: dict[str, str] = {}
        self._session: Any = None
        self._plan: Any = {}
        if plan:
            with open(plan) as file:
                self._plan = json.load(file)

    def pytest_sessionstart(self, session: Any) -> None:
        """Report the options that would repeat this run's order, one test at a time."""
        self._session, options = session, vars(self._config.option)
        if options.get("numprocesses"):
            self._write(event="option", text="-n0")
        if isinstance(options.get("randomly_seed"), int):
            self._write(event="option", text="--randomly-seed=" + str(options["randomly_seed"]))
        if options.get("random_order_enabled") and options.get("random_order_seed"):
            seed = str(options["random_order_seed"]).replace("default:", "")
            self._write(event="option", text="--random-order-seed=" + seed)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: Any) -> Generator[None, None, None]:
        yield  # Let every other plug-in sort first.
        by_name: dict[str, list[Any]] = {}
        for item in items:
            name = self._name(item.nodeid)
            for key in {name, name.partition("::")[0]}:
                by_name.setdefault(key, []).append(item)
        if self._plan.get("tests") is not None:
            items[:] = [item for name in self._plan["tests"] for item in by_name.get(name, [])]
        self._write(event="loaded", test="")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._write(event="fail", test=self._name(report.nodeid), detail=str(report.longrepr))
        elif report.passed and report.nodeid and "::" not in report.nodeid:
            self._write(event="loaded", test=self._name(report.nodeid))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._write(event="start", test=self._name(nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = self._name(report.nodeid)
        if report.failed:
            error = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
            detail, seconds = str(report.longrepr), str(report.duration)
            subtest = str(getattr(report, "context", ""))
            self._write(
                event="fail",
                test=test,
                error=error,
                detail=detail,
                seconds=seconds,
                subtests=subtest,
            )
            if test == self._plan.get("stop_at"):
                self._session.shouldstop = "triage has its answer"
        elif report.skipped or (report.passed and report.when == "call"):
            self._write(event="skip" if report.skipped else "pass", test=test)

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.shouldstop or getattr(session, "shouldfail", False):
            self._write(event="stopped")

    def _name(self, nodeid: str) -> str:
        """Return a test's id from the folder in which pytest started, as its arguments are."""
        path, colons, rest = nodeid.replace("::()", "").partition("::")
        if path not in self._paths:
            self._paths[path] = os.path.relpath(os.path.join(self._root, path), self._start)
        return self._paths[path] + colons + rest

    def _write(self, **line: str) -> None:
        self._file.write(self._encode(line) + "\n")
