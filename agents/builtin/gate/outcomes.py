"""The gate's rules: pure functions from a patch's evidence to its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

from agents.core.judging import Judgement
from agents.core.quoting import quoted
from judges.points.result_evidence import EvidenceResult
from store.events.patch import GateCheck, GateVerdict, PatchCollected, Phase, TrialRan
from store.projections.patches import Patch

MORE_EVIDENCE = "Only your diff and the checks' output are evidence. Add a test that shows it."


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
        return GateOutcome("fail", "completed", "The worker changed no file.", "")
    return None


def of_checks(ran: TrialRan) -> GateOutcome | None:
    """Return the outcome of a patch whose commands failed or could not run, or None to go on."""
    if ran.error or ran.tree is None:
        return GateOutcome(None, "blocked", f"It could not be checked. {ran.error or ''}")
    if ran.failures:
        reason = " ".join(map(describe_exit, ran.failures))
        return GateOutcome("fail", "completed", reason, quoted(ran.failures[0].output))
    return None


def of_judgements(
    patch: Patch,
    ran: TrialRan,
    control: TrialRan | None,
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
    doubts, facts = [], list(map(describe_exit, ran.checks))
    if patch.collected and patch.collected.weakens:
        doubts.append(f"It weakens the tests that judge it: {'; '.join(patch.collected.weakens)}.")
    if not (ran.checks or judgements):
        doubts.append("No criterion checks it. Give a --test-command.")
    elif control and control.passed and not judgements:
        doubts.append("The checks also pass without it.")
    if supported := criteria_with("supported"):
        doubts.append(f"A judge finds support for: {supported}")
    if passed := criteria_with("passed"):
        facts.append(f"A judge is sure of: {passed}")
    if patch.partners:
        facts.append(f"It passes only together with {', '.join(patch.partners)}.")
    reason = " ".join([*doubts, *facts])
    return (
        GateOutcome("needs_human", "awaiting_human", reason)
        if doubts
        else GateOutcome("pass", "completed", reason)
    )


def describe_exit(check: GateCheck) -> str:
    """Say in a sentence how a command ended."""
    how = "ran out of time" if check.exit_code is None else f"exited with {check.exit_code}"
    return f"`{check.command}` {how}."
