"""The first bee of a triage: finds the test command, runs it, and hands out the failures."""

import re
from dataclasses import dataclass, field

from pydantic import JsonValue

from agents.core.brains.probe import Assignment, Conclusion, Experiment
from agents.features.triage import ignored_files, lab
from agents.features.triage.records import Batch, Candidate, Found, Site, Trial
from agents.features.triage.runners.cargo import CargoTest
from agents.features.triage.runners.opaque import WHOLE, Opaque, name_in_source
from agents.features.triage.runners.pytest import Pytest
from agents.features.triage.wording import code, counted, failing, varied_first
from store.events.playbook import TaskSpec

RUNS = 3
"""A quick suite runs this often, under a new hash seed each time, to catch what comes and goes."""
RUNS_WHILE_PASSING = 6
QUICK = 15.0
"""No further run starts once the runs have taken this many seconds."""
MOST_TESTS = 250
MOST_BATCHES = 6
MOST_INTERRUPTIONS = 3

EXPERIMENTS = {
    "repeater": "Repeat {}",
    "isolator": "Run {} alone, and look for a polluter",
    "varier": "Vary the time zone, locale and hash seed of {}",
    "bisector": "Bisect the history of {}",
}
NOT_FOUND = (
    "The tests cannot be found: there is no sign of pytest, Vitest, Jest, `go test` or "
    "`cargo test`, and no test script. Name the command with `--test-command`."
)
MASKED = "[secret:"
HOLDS_A_SECRET = (
    "The suite cannot start: the test command holds a secret, which hive masks before it records "
    "anything. Export it as a variable, and leave it out of the command."
)


@dataclass
class Survey:
    site: Site
    batches: list[tuple[Batch, str]] = field(default_factory=list)
    """Each with a quote that shows it failing."""
    remarks: list[str] = field(default_factory=list)
    ran: bool = False


@lab.probe
def survey(assignment: Assignment) -> Experiment[Conclusion]:
    found = yield from lab.ask(
        Found, "find_tests", "Look for the test command", command=assignment.test_command
    )
    if not found.candidates:
        return Conclusion(NOT_FOUND, failed=True)
    if any(MASKED in candidate.command for candidate in found.candidates):
        return Conclusion(HOLDS_A_SECRET, failed=True)
    seen = Survey(found.site)
    for candidate in found.candidates:
        yield from _survey_suite(candidate, seen)
    if not seen.batches:
        return Conclusion("\n\n".join(seen.remarks), failed=not seen.ran)
    return (yield from _hand_out(seen))


def _survey_suite(candidate: Candidate, seen: Survey) -> Experiment[None]:
    command, trial = yield from _first_run(candidate, seen.site)
    first = trial.runs[0]
    seen.ran |= first.started
    if first.started and (first.failed or first.exit_code == 0):
        yield from _Suite(trial.steady, seen).gather(command, trial)
    else:
        seen.remarks.append(_trouble(command, trial, seen.site))


class _Suite:
    """Collects the failures of one suite over a few runs."""

    def __init__(self, steady: str, seen: Survey) -> None:
        self._steady = steady
        self._seen = seen
        self._runs = 1
        self._failed: set[str] = set()
        self._without: tuple[str, ...] = ()
        """The tests that hang or end the process, and so keep the rest from running."""

    def gather(self, command: str, trial: Trial) -> Experiment[None]:
        first = trial.runs[0]
        yield from self._follow(command, trial)
        while self._runs < (RUNS if self._failed else RUNS_WHILE_PASSING):
            if self._runs * first.seconds > QUICK:
                break
            self._runs += 1
            yield from self._follow(self._steady, (yield from self._run("Run the suite again")))
        if not self._failed:
            size = f"{counted(len(first.passed), 'test')}, " if first.passed else ""
            runs = counted(self._runs, "run")
            self._seen.remarks.append(f"The suite passes: {code(command)} ({size}{runs}).")

    def _run(self, remark: str) -> Experiment[Trial]:
        return _run(remark, self._steady, self._runs, self._seen.site, self._without)

    def _follow(self, command: str, trial: Trial) -> Experiment[None]:
        """Make batches of the new failures, and go on past a test that cut the run short."""
        run = trial.runs[0]
        new = [test for test in run.order if test in run.failed and test not in self._failed]
        self._failed.update(new)
        last = [test for test in new if test == run.unfinished]
        for tests in filter(None, [[test for test in new if test not in last], last]):
            batch = self._batch(tests, command, trial)
            self._seen.batches.append((batch, trial.quote(batch.tests[0])))
        if not last or trial.runner == Opaque.name:
            return
        if len(self._without) == MOST_INTERRUPTIONS:
            self._seen.remarks.append(f"The tests after {code(last[0])} were never reached.")
            return
        self._without += (last[0],)
        yield from self._follow(self._steady, (yield from self._run("Run the rest of the suite")))

    def _batch(self, tests: list[str], command: str, trial: Trial) -> Batch:
        run, site = trial.runs[0], self._seen.site
        kept = set(varied_first(tests)[:MOST_TESTS])
        if len(kept) < len(tests):
            self._seen.remarks.append(_left_out(len(tests) - len(kept)))
        site = site.model_copy(update={"variables": site.variables | trial.variables})
        interrupting = [run.unfinished] if run.unfinished and run.unfinished not in tests else []
        return Batch(
            runner=trial.runner,
            command=self._steady,
            first_command=command,
            seed=_seed(self._runs, site) if trial.runner in (Pytest.name, Opaque.name) else None,
            tests=tuple(test for test in tests if test in kept),
            failures={test: run.failed[test] for test in tests if test in kept},
            without=(*self._without, *interrupting),
            hangs=run.hung and tests == [run.unfinished],
            seconds=max(0, run.seconds - run.hung * lab.PATIENCE),
            nothing_ran=trial.runner not in (Opaque.name, CargoTest.name)
            and not any("::" in test for test in run.order),
            site=site,
        )


def _first_run(candidate: Candidate, site: Site) -> Experiment[tuple[str, Trial]]:
    """Run the command. If it is a wrapper, prefer the runner inside it, which can select tests."""
    trial = yield from _run("Run the suite", candidate.command, 1, site)
    failed = trial.runs[0].failed
    named = [name_in_source(test) for test in failed if test != WHOLE]
    if failed and candidate.inner and MASKED not in candidate.inner:
        inner = yield from _run("Run the runner inside by itself", candidate.inner, 1, site)
        if inner.runs[0].failed and _fail_in(inner, named):
            return candidate.inner, inner
    for guess in candidate.guesses if named else ():
        direct = yield from _run("See whether a known runner fails alike", guess, 1, site)
        if len(direct.runs[0].failed) == len(named) and _fail_in(direct, named):
            return guess, direct
    return candidate.command, trial


def _fail_in(trial: Trial, names: list[str]) -> bool:
    failed = "\n".join(trial.runs[0].failed)
    return all(name in failed for name in names)


def _run(
    remark: str, command: str, number: int, site: Site, without: tuple[str, ...] = ()
) -> Experiment[Trial]:
    arguments: dict[str, JsonValue] = {"seed": _seed(number, site), "without": list(without)}
    arguments |= {"command": command, "alone": True, "patience": lab.PATIENCE}
    return (yield from lab.ask(Trial, "run_tests", remark, **arguments))


def _seed(number: int, site: Site) -> int | None:
    """Fix the seed that Python would pick at random, so that a failure can be had again."""
    return number if site.variables.get("PYTHONHASHSEED", "random") in ("", "random") else None


def _left_out(failures: int) -> str:
    return f"Left out of the triage: {counted(failures, 'more failure')}."


def _trouble(command: str, trial: Trial, site: Site) -> str:
    run = trial.runs[0]
    if run.started:
        what = f"No test fails, yet {code(command)} exits with status {run.exit_code}."
    elif run.exit_code in (0, 5) or re.search("No test(s| files) found", run.tail):
        return f"The tests cannot be found: {code(command)} runs none. Try `--test-command`."
    else:
        ending = (
            "falls silent, and is stopped"
            if run.exit_code is None
            else f"exits with status {run.exit_code}"
        )
        what = f"The suite cannot start: {code(command)} {ending} before any test has run."
    needed = ignored_files.named_in(run.tail, site.left_behind)
    output = "\n".join(f"    {line}" for line in run.tail.splitlines())
    return "\n\n".join(filter(None, [what, output, ignored_files.remedy(needed) if needed else ""]))


def _hand_out(seen: Survey) -> Experiment[Conclusion]:
    if dropped := sum(len(batch.tests) for batch, _ in seen.batches[MOST_BATCHES:]):
        seen.remarks.append(_left_out(dropped))
    leads, lines = [], []
    for batch, quote in seen.batches[:MOST_BATCHES]:
        text = failing(batch.tests, f"under {code(batch.first_command)}")
        finding = yield from lab.note(text, [quote])
        handed = batch.model_copy(update={"finding": finding, "remarks": tuple(seen.remarks)})
        given = handed.model_dump(mode="json")
        subject = batch.tests[0] if len(batch.tests) == 1 else f"{len(batch.tests)} failing tests"
        for role, focus in EXPERIMENTS.items():
            leads.append(
                TaskSpec(role=role, focus=focus.format(subject), findings=(finding,), given=given)
            )
        lines.append(failing(batch.tests, f"under {code(batch.first_command)}"))
    return Conclusion("\n\n".join([*lines, *seen.remarks]), tuple(leads))
