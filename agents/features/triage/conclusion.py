"""The last probe of a triage: posts one finding for each cause, and writes the report.

A single bee does this after all the others, so the final board does not depend on scheduling.
"""

from collections.abc import Sequence

from agents.core.brains.probe import Assignment, Conclusion, Experiment
from agents.features.triage import ignored_files
from agents.features.triage.confirmation import UNKNOWN_BLAME, Cause, Confirmation
from agents.features.triage.lab import Lab, call, note, probe
from agents.features.triage.records import Batch, BatchReport
from agents.features.triage.wording import code, counted, failing


@probe
def conclude(assignment: Assignment) -> Experiment[Conclusion]:
    """Confirm or supersede the first guesses about every batch, and report the causes."""
    assert isinstance(assignment.lead.given, list)
    reports = [BatchReport.model_validate(given) for given in assignment.lead.given]
    batches = list({report.batch.finding: report.batch for report in reports}.values())
    grouped: dict[tuple[str, str], list[Cause]] = {}
    for batch in batches:
        own = [report for report in reports if report.batch.finding == batch.finding]
        for cause in (yield from Confirmation(Lab(assignment, batch, alone=True), own).causes()):
            grouped.setdefault((cause.blame, cause.key), []).append(cause)

    guesses = [each for report in reports for each in report.suspects]
    blames = {
        test: part.blame for parts in grouped.values() for part in parts for test in part.tests
    }
    unretracted = yield from _unretracted_findings()
    lines = []
    for parts in grouped.values():
        tests = [test for part in parts for test in part.tests]
        # A guess about several tests is confirmed or superseded by the finding for its first test.
        decided = [
            each for each in guesses if each.tests[0] in tests and each.finding in unretracted
        ]
        wrong = [each for each in decided if any(blames[test] != each.blame for test in each.tests)]
        finding = yield from note(
            _finding_text(tests, parts),
            [quote for part in parts[:3] for quote in part.quotes],
            supersedes=[each.finding for each in wrong],
            confirms=[each.finding for each in decided if each not in wrong],
        )
        lines.append(f"- {failing(tests, parts[0].blame, limit=3)} [{finding}]")
    return _report(batches, [parts[0] for parts in grouped.values()], lines)


def _unretracted_findings() -> Experiment[set[str]]:
    board = (yield from call("board")).data
    assert isinstance(board, dict)
    assert isinstance(board["findings"], list)
    findings = [finding for finding in board["findings"] if isinstance(finding, dict)]
    return {str(finding["id"]) for finding in findings if finding["status"] != "retracted"}


def _finding_text(tests: Sequence[str], parts: Sequence[Cause]) -> str:
    observed = " ".join(dict.fromkeys(part.observed for part in parts[:3]))
    first = parts[0]
    return f"{failing(tests, first.blame)} {observed} {first.advice}: {code(first.command)}"


def _report(batches: Sequence[Batch], causes: Sequence[Cause], lines: list[str]) -> Conclusion:
    found = sum(cause.blame != UNKNOWN_BLAME for cause in causes)
    failures = counted(sum(len(batch.tests) for batch in batches), "failure")
    heading = f"Triage looked into {failures} and found {counted(found, 'cause')}."
    cannot_start = not found and all(batch.nothing_ran for batch in batches)
    if cannot_start:
        command, (message, *_) = batches[0].first_command, batches[0].failures.values()
        heading = f"The suite cannot start: {code(command)} can load no test: {code(message)}."
    remarks = list(batches[0].remarks)
    ignored = batches[0].site.left_behind
    if ignored and not any(ignored_files.SETTING in cause.observed for cause in causes):
        remarks.append(ignored_files.remedy(ignored))
    return Conclusion("\n\n".join([heading, "\n".join(lines), *remarks]), failed=cannot_start)
