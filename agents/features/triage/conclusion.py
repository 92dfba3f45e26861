"""The last bee of a triage: notes one finding for each cause, and writes the report.

One bee does this after all the others, so the board ends the same whatever the schedule was.
"""

from collections.abc import Sequence

from agents.core.brains.probe import Assignment, Conclusion, Experiment
from agents.features.triage import ignored_files
from agents.features.triage.confirmation import UNKNOWN, Cause, Confirmation
from agents.features.triage.lab import Lab, call, note, probe
from agents.features.triage.records import Batch, Dossier
from agents.features.triage.wording import code, counted, failing


@probe
def conclude(assignment: Assignment) -> Experiment[Conclusion]:
    assert isinstance(assignment.lead.given, list)
    dossiers = [Dossier.model_validate(given) for given in assignment.lead.given]
    batches = list({dossier.batch.finding: dossier.batch for dossier in dossiers}.values())
    alike: dict[tuple[str, str], list[Cause]] = {}
    for batch in batches:
        own = [dossier for dossier in dossiers if dossier.batch.finding == batch.finding]
        for cause in (yield from Confirmation(Lab(assignment, batch, alone=True), own).causes()):
            alike.setdefault((cause.blame, cause.key), []).append(cause)

    guesses = [each for dossier in dossiers for each in dossier.suspects]
    blames = {test: part.blame for parts in alike.values() for part in parts for test in part.tests}
    standing = yield from _standing()
    lines = []
    for parts in alike.values():
        tests = [test for part in parts for test in part.tests]
        # A guess about several tests is decided with the cause of the first.
        decided = [each for each in guesses if each.tests[0] in tests and each.finding in standing]
        wrong = [each for each in decided if any(blames[test] != each.blame for test in each.tests)]
        finding = yield from note(
            _wording(tests, parts),
            [quote for part in parts[:3] for quote in part.quotes],
            supersedes=[each.finding for each in wrong],
            confirms=[each.finding for each in decided if each not in wrong],
        )
        lines.append(f"- {failing(tests, parts[0].blame, most=3)} [{finding}]")
    return _report(batches, [parts[0] for parts in alike.values()], lines)


def _standing() -> Experiment[set[str]]:
    board = (yield from call("board")).data
    assert isinstance(board, dict)
    assert isinstance(board["findings"], list)
    findings = [finding for finding in board["findings"] if isinstance(finding, dict)]
    return {str(finding["id"]) for finding in findings if finding["status"] != "retracted"}


def _wording(tests: Sequence[str], parts: Sequence[Cause]) -> str:
    observed = " ".join(dict.fromkeys(part.observed for part in parts[:3]))
    first = parts[0]
    return f"{failing(tests, first.blame)} {observed} {first.advice}: {code(first.command)}"


def _report(batches: Sequence[Batch], causes: Sequence[Cause], lines: list[str]) -> Conclusion:
    found = sum(cause.blame != UNKNOWN for cause in causes)
    failures = counted(sum(len(batch.tests) for batch in batches), "failure")
    heading = f"Triage looked into {failures} and found {counted(found, 'cause')}."
    stillborn = not found and all(batch.nothing_ran for batch in batches)
    if stillborn:
        command, (message, *_) = batches[0].first_command, batches[0].failures.values()
        heading = f"The suite cannot start: {code(command)} can load no test: {code(message)}."
    remarks = list(batches[0].remarks)
    ignored = batches[0].site.left_behind
    if ignored and not any(ignored_files.SETTING in cause.observed for cause in causes):
        remarks.append(ignored_files.remedy(ignored))
    return Conclusion("\n\n".join([heading, "\n".join(lines), *remarks]), failed=stillborn)
