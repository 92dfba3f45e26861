"""Triage's probes: the surveyor, four that each make first guesses, and the confirmer.

The confirmer comes last and alone, so the final board does not depend on scheduling.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import ValidationError

from agents.core.brains.probe import Assignment, Conclusion, Experiment, Probe, ProbeCall
from agents.features.triage.inquiry import Inquiry, first_role
from agents.features.triage.lab import ToolFailedError, call
from agents.features.triage.records.cases import Batch, Note
from agents.features.triage.survey import Survey
from agents.features.triage.wording import counted
from store.events.patch import WHOLE_COMMAND
from store.events.playbook import TaskSpec

FOCI = {
    "repeater": "Repeat {}",
    "isolator": "Look at the order of {}",
    "varier": "Vary the surroundings of {}",
    "bisector": "Bisect the history of {}",
}


def survey(assignment: Assignment) -> Experiment[Conclusion]:
    """Run every suite, and give each case to the role that its error calls for."""
    surveyed = Survey(assignment)
    if problem := (yield from _guarded(surveyed.run(), lambda: "\n\n".join(surveyed.remarks))):
        return Conclusion(problem, failed=True)
    if surveyed.problem:
        return Conclusion(surveyed.problem, failed=True)
    leads, labs = [], Inquiry.of(surveyed.batches, None, _publish).labs
    for role, focus in FOCI.items():
        if own := [lab for lab in labs if first_role(lab) == role]:
            tests = [test for lab in own for test in lab.case.failures]
            subject = tests[0] if len(tests) == 1 else counted(len(tests), "failing test")
            leads.append(_lead(Inquiry(own, _publish), focus.format(subject), role))
    return Conclusion("\n\n".join(surveyed.remarks), tuple(leads))


def guessing(role: str) -> Probe:
    """Make the probe of a role, which makes its experiments and notes first guesses."""

    def guess(assignment: Assignment) -> Experiment[Conclusion]:
        inquiry = Inquiry.of(_batches_in([assignment.lead.given]), assignment.scope.good, _publish)
        # The confirmer makes whatever experiment is left, so a tool's failure here loses nothing.
        yield from _guarded(inquiry.guess(role), inquiry.so_far)
        return Conclusion("", (_lead(inquiry, "Confirm the first guesses"),))

    return guess


def conclude(assignment: Assignment) -> Experiment[Conclusion]:
    """Confirm or retract the first guesses, and find the causes that are left.

    If it is handed no case, it looks for failing tests itself.
    """
    given = assignment.lead.given
    batches, remarks = _batches_in(given if isinstance(given, list) else []), []
    if not batches and given:
        surveyed = Survey(assignment)
        yield from _guarded(surveyed.run(), str)
        batches, remarks = surveyed.batches, [*filter(None, [surveyed.problem]), *surveyed.remarks]
    inquiry = Inquiry.of(batches, assignment.scope.good, _publish)
    if problem := (yield from _guarded(inquiry.conclude(), inquiry.so_far)):
        return Conclusion(f"{problem}\n\n{inquiry.so_far()}", failed=True)
    text = "\n\n".join([*remarks, *inquiry.remarks])
    if inquiry.explained and all(
        each.lab.test == WHOLE_COMMAND
        and each.lab.case.failure.is_loading
        and not each.verdict.is_confirmed
        for each in inquiry.explained
    ):
        return Conclusion(f"The suite cannot start.\n\n{text}", failed=True)
    return Conclusion(text)


def explain(assignment: Assignment) -> Experiment[Conclusion]:
    """Call the `triage` tool, so that bees with a model start from the causes that it notes."""
    yield ProbeCall("triage", {}, "See whether tests fail, and why")
    return Conclusion("")


def _publish(note: Note | None, replaces: Sequence[str]) -> Experiment[str]:
    return str((yield from call("note_cause", note=note, replaces=replaces)).data)


def _lead(inquiry: Inquiry, focus: str, role: str | None = None) -> TaskSpec:
    batches = [each.model_dump(mode="json", exclude_defaults=True) for each in inquiry.batches()]
    guesses = tuple(lab.case.guess for lab in inquiry.labs if lab.case.guess)
    return TaskSpec(role=role, focus=focus, findings=guesses, given=list(batches))


def _batches_in(handed_on: Sequence[object]) -> list[Batch]:
    """Return the batches of some leads, or none if a release with other probes wrote them."""
    try:
        lists = [each for each in handed_on if isinstance(each, list)]
        return [Batch.model_validate(batch) for each in lists for batch in each]
    except ValidationError:
        return []


def _guarded(work: Experiment[None], so_far: Callable[[], str]) -> Experiment[str]:
    """Do some work, with what is known so far on each call. Return why it failed, if it did."""
    try:
        step = next(work)
        while True:
            step = work.send((yield replace(step, so_far=so_far())))
    except StopIteration:
        return ""
    except ToolFailedError as error:
        return f"Triage could not go on: {error}"
