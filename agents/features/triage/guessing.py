"""What the four experimenting bees share: each turns a batch into first guesses on the board."""

from collections.abc import Callable

from agents.core.brains.probe import Assignment, Conclusion, Experiment, Probe
from agents.features.triage.lab import Lab, note, probe
from agents.features.triage.records import Batch, Dossier
from agents.features.triage.wording import counted, failing
from store.events.playbook import TaskSpec

Method = Callable[[Lab, list[str]], Experiment[Dossier]]


def guesser(method: Method) -> Probe:
    @probe
    def guess(assignment: Assignment) -> Experiment[Conclusion]:
        batch = Batch.model_validate(assignment.lead.given)
        dossier = yield from method(Lab(assignment, batch), list(batch.tests))
        noted = []
        for suspect in dossier.suspects:
            text = f"First guess: {failing(suspect.tests, suspect.blame)}"
            finding = yield from note(text, suspect.quotes, guess=True)
            noted.append(suspect.model_copy(update={"finding": finding}))
        lead = TaskSpec(
            focus="Confirm the first guesses",
            findings=(batch.finding, *(suspect.finding for suspect in noted)),
            given=dossier.model_copy(update={"suspects": tuple(noted)}).model_dump(mode="json"),
        )
        text = f"Handed on {counted(len(noted), 'suspect')}." if noted else "Found no suspect."
        return Conclusion(text, (lead,))

    return guess
