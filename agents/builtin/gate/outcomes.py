"""The gate's rules: pure functions from a patch's evidence to its verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from agents.builtin.hooks.constraints import forbidding
from agents.core.judging import Judgement
from agents.core.quoting import quoted
from agents.workspace.access import how_to_allow
from judges.points.result_evidence import EvidenceResult
from store.events.patch import FaultChecked, GateCheck, GateVerdict, PatchCollected, Phase, TrialRan
from store.projections.patches import Patch, Patches, listed_names
from store.projections.session import Session

MORE_EVIDENCE = "Only your diff and the checks' output are evidence. Add a test that shows it."
ADD_PROOF = (
    "Add a test that your criteria's commands run, which fails on the old code and passes on "
    "yours. If no test can show your change, change nothing and say so: a person will decide."
)
IN_SUBMODULE = (
    "Undo those changes and do the task outside the submodule, or say in your result what must "
    "change there."
)


@dataclass(frozen=True)
class GateOutcome:
    """A verdict on a patch, or None if there is none yet, with the patch's phase and the reason."""

    verdict: GateVerdict | None
    phase: Phase
    reason: str
    for_the_worker: str | None = None
    """The evidence to send the worker back with, if another try could help."""


def of_collection(collected: PatchCollected, worker_status: str) -> GateOutcome | None:
    """Return the outcome of a patch that is not worth testing, or None to go on."""
    if worker_status == "stopped":
        return GateOutcome(None, "pending", "The budget stopped the worker.")
    if collected.error:
        return GateOutcome(None, "blocked", f"It could not be collected. {collected.error}")
    if not collected.files:
        reason = " ".join(["The patch is empty.", *left]) if (left := _left_out(collected)) else ""
        return GateOutcome("fail", "completed", reason or "The worker changed no file.", "")
    return None


def of_checks(patches: Patches, patch: Patch, ran: TrialRan) -> GateOutcome | None:
    """Return the outcome of a patch whose commands failed or could not run, or None to go on."""
    if ran.error or ran.tree is None:
        return GateOutcome(None, "blocked", f"It could not be checked. {ran.error or ''}")
    unmet = ran.failures
    if patches.must_all_pass and not _proof(patches, patch, ran):
        unmet = unmet or [each for each in ran.checks if each.before and each.before.failing]
    if unmet:
        reason = " ".join([*map(describe_check, unmet), *_left_out(patch.collected)])
        return GateOutcome("fail", "completed", reason, quoted(unmet[0].output))
    return None


def of_judgements(
    patches: Patches,
    patch: Patch,
    ran: TrialRan,
    judgements: Mapping[str, Judgement[EvidenceResult]],
) -> GateOutcome:
    """Return the outcome of a patch whose commands passed. `judgements` are by criterion."""

    def criteria_with(showing: EvidenceResult) -> str:
        return "; ".join(
            text for text, judgement in judgements.items() if judgement.decision == showing
        )

    if violated := criteria_with("violated"):
        return GateOutcome("fail", "completed", f"The evidence goes against: {violated}", "")
    if unanswered := criteria_with("no answer"):
        if all(each.is_outage for each in judgements.values() if not each.answered):
            return GateOutcome(None, "retry_wait", f"The judge is unreachable, for: {unanswered}")
        return GateOutcome(None, "blocked", f"No judge gave a valid answer on: {unanswered}")
    if unknown := criteria_with("unknown"):
        return GateOutcome(None, "blocked", f"The evidence does not show: {unknown}", MORE_EVIDENCE)
    doubts, advice = list(_doubts(patch, ran)), None
    facts = [*map(describe_check, ran.checks), *map(_describe_fault, patches.fixed_faults(patch))]
    if not (ran.checks or judgements):
        doubts.append("No criterion checks it. Give a --test-command.")
    elif patches.needs_proof(patch.lead) and not _proof(patches, patch, ran):
        doubts.append(
            "Nothing shows that it does anything: no check fails without it and passes with it."
        )
        if ran.checks:
            advice = "\n".join([*(quoted(c.output) for c in ran.checks if c.exit_code), ADD_PROOF])
    if patch.collected and patch.collected.submodule_edits:
        doubts, advice = [*doubts, *_left_out(patch.collected)], IN_SUBMODULE
    elif patch.collected and patch.collected.oversized_edits:
        doubts += _left_out(patch.collected)
    else:
        facts += _left_out(patch.collected)
    # A person must see a patch that weakens the tests in any case.
    advice = None if patch.collected and patch.collected.weakens else advice
    if supported := criteria_with("supported"):
        doubts.append(f"A judge finds support for: {supported}")
    if passed := criteria_with("passed"):
        facts.append(f"A judge is sure of: {passed}")
    if patch.partners:
        facts.append(f"It passes only together with {', '.join(patch.partners)}.")
    reason = " ".join([*doubts, *facts])
    return (
        GateOutcome("needs_human", "awaiting_human", reason, advice)
        if doubts
        else GateOutcome("pass", "completed", reason)
    )


def under_constraints(session: Session, patch: Patch, outcome: GateOutcome) -> GateOutcome:
    """Hold a patch for a person if it changes a file against one of the user's constraints."""
    files = patch.collected.files if patch.collected else ()
    paths = [path for file in files for path in (file.path, file.old_path) if path]
    said = forbidding(session, session.frame.now.constraints, paths)
    if not said or outcome.verdict not in ("pass", "needs_human"):
        return outcome
    reason = f'It changes files against "{said.text}" {outcome.reason}'
    return GateOutcome("needs_human", "awaiting_human", reason, "Undo those changes.")


def _proof(patches: Patches, patch: Patch, ran: TrialRan) -> bool:
    """Whether some check fails without the patch and passes with it."""
    return bool(ran.fixed or patches.fixed_faults(patch))


def _doubts(patch: Patch, ran: TrialRan) -> Iterator[str]:
    """Yield the ways in which the checks may have missed something."""
    if patch.collected and patch.collected.weakens:
        yield f"It weakens the tests that judge it: {'; '.join(patch.collected.weakens)}."
    if ran.lacks:
        yield "Some tests may fail or be skipped only in hive's workspace, and so show nothing."
    for check in ran.checks:
        if check.before and check.before.dropped:
            yield f"These no longer run: {listed_names(check.before.dropped)}."
        if check.before and check.before.made_flaky:
            tests = listed_names(check.before.made_flaky)
            yield f"These often fail with it, and did not without: {tests}."
        if check.before and check.before.unloaded:
            yield f"These fail, and could not run before: {listed_names(check.before.unloaded)}."
        if check.before and check.before.may_stop_early:
            yield (
                f"`{check.command}` may stop at a failure that was there before, and hide a new "
                "one. Give the test runner's own command, or mend that failure."
            )


def _left_out(collected: PatchCollected | None) -> list[str]:
    """Say which of the worker's changes are not in its patch."""
    kinds = {
        "A patch cannot hold its changes in a submodule": collected and collected.submodule_edits,
        "It leaves out files too large to store": collected and collected.oversized_edits,
        "It leaves out what git ignores": collected and collected.ignored_edits,
    }
    return [f"{words}: {listed_names(paths)}." for words, paths in kinds.items() if paths]


def _describe_fault(fault: FaultChecked) -> str:
    return f"The check of {fault.finding} shows the fault without it, and not with it."


def describe_check(check: GateCheck) -> str:
    """Say how a command ended, and how its tests compare with the run without the patch."""
    sentences, before = [describe_exit(check)], check.before
    kinds = {
        "Fails without it and passes with it": before and before.fixed,
        "Fails only with it": before and before.broken,
        "Failed before, and still does": before and before.failing,
        "Flaky, and not counted": before and before.flaky,
    }
    sentences += [f"{words}: {listed_names(tests)}." for words, tests in kinds.items() if tests]
    if check.lacks:
        sentences.append(f"hive kept {', '.join(check.lacks)} from it. {how_to_allow(check.lacks)}")
    return " ".join(sentences)


def describe_exit(check: GateCheck) -> str:
    """Say in a sentence how a command ended."""
    how = "ran out of time" if check.exit_code is None else f"exited with {check.exit_code}"
    return f"`{check.command}` {how}."
