"""Does the test fail every time?"""

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab
from agents.features.triage.records import Dossier, Suspect

AT_RANDOM = "only some of the time: flaky"


def repeat(lab: Lab, tests: list[str]) -> Experiment[Dossier]:
    # Files stay between the runs, as they do for the user: a counter on disk is flakiness too.
    times = 3 if lab.is_slow else 6
    trial = yield from lab.run("Repeat the failing tests", tests, times=times, fresh=False)
    suspects = []
    if wavering := trial.wavering(tests):
        quotes = (trial.quote(wavering[0]),)
        suspects = [Suspect(kind="flaky", tests=tuple(wavering), blame=AT_RANDOM, quotes=quotes)]
    return Dossier(batch=lab.batch, suspects=tuple(suspects))
