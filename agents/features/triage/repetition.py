"""The experiment that repeats failing tests, to find the flaky ones."""

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab
from agents.features.triage.records import BatchReport, Suspect

FLAKY_BLAME = "only some of the time: flaky"


def repeat(lab: Lab, tests: list[str]) -> Experiment[BatchReport]:
    """Run the tests several times, and return one suspect for those that sometimes pass."""
    # Keep files between the runs, as the user would, since state on disk also causes flakiness.
    times = 3 if lab.is_slow else 6
    trial = yield from lab.run("Repeat the failing tests", tests, times=times, fresh=False)
    suspects = []
    if flaky := trial.flaky(tests):
        quotes = (trial.quote(flaky[0]),)
        suspects = [Suspect(kind="flaky", tests=tuple(flaky), blame=FLAKY_BLAME, quotes=quotes)]
    return BatchReport(batch=lab.batch, suspects=tuple(suspects))
