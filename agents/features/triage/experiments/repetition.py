"""The experiment that repeats a test, to see whether it is flaky and how often it fails."""

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab, run_tests
from agents.features.triage.records.cases import Suspect
from agents.features.triage.records.runs import Conditions

MIN_RUNS, MAX_RUNS = 6, 20
SECONDS = 30
"""How long the runs may take together, if there are more than `MIN_RUNS`."""

_ADVICE = "Look for what differs from run to run, such as random numbers, timing or threads."


def repeat(lab: Lab) -> Experiment[Suspect | None]:
    times = max(MIN_RUNS, min(MAX_RUNS, int(SECONDS / max(lab.seconds, 0.1))))
    conditions = Conditions(reseed=True)
    has_passed = bool(lab.suite.passing_steady) or "history" in lab.case.tried
    # A test that has never been seen to pass gets only a few runs, unless one of them does.
    first = times if has_passed or lab.case.passes_alone else MIN_RUNS
    trials = [(yield from lab.run("Repeat it", conditions, times=first))]
    if first < times and trials[0].passes(lab.test):
        trials.append((yield from lab.run("Repeat it further", conditions, times=times - first)))
    passes = sum(trial.passes(lab.test) for trial in trials)
    failures = sum(len(trial.failures(lab.test)) for trial in trials)
    if passes and failures:
        return _flaky(
            f"It failed {failures} of {passes + failures} identical runs, each by itself."
        )
    if passes and not lab.case.is_reported:
        return (yield from _in_the_suite(lab, passes))
    lab.rule_out(f"chance ({passes + failures} more runs, all alike)")
    return None


def _in_the_suite(lab: Lab, passes: int) -> Experiment[Suspect | None]:
    """Repeat the whole suite, for a test that has failed only there."""
    times = 1 if lab.suite.seconds > 120 else 3
    trial = yield from run_tests(
        lab.site, lab.suite, "Repeat the suite", watch=[lab.test], without=lab.suite.without,
        times=times,
    )  # fmt: skip
    if not trial.passes(lab.test):
        lab.rule_out(f"chance (it passed {passes} runs alone, and never in the suite)")
        return None
    failures = 1 + len(trial.failures(lab.test))
    observed = f"It failed {failures} of {1 + times} runs of the suite, and none of {passes} alone."
    return _flaky(observed).model_copy(update={"needs_suite": True})


def _flaky(observed: str) -> Suspect:
    return Suspect(
        kind="flaky",
        title="A flaky test",
        blame="only some of the time",
        advice=_ADVICE,
        bad=Conditions(reseed=True),
        observed=observed,
        is_final=True,
    )
