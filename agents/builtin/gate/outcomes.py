"""The gate's rules: what a patch's evidence comes to."""

from collections.abc import Mapping
from dataclasses import dataclass

from agents.core.judging import Judgement
from agents.core.quoting import quoted
from judges.points.result_evidence import Showing
from store.events.patch import Check, GateVerdict, PatchCollected, Phase, TrialRan
from store.projections.patches import Patch

MORE_EVIDENCE = "Only your diff and the checks' output are evidence. Add a test that shows it."


@dataclass(frozen=True)
class Outcome:
    verdict: GateVerdict | None
    phase: Phase
    reason: str
    for_the_worker: str | None = None
    """The evidence to send the worker back with, if another try could help."""


def of_collection(collected: PatchCollected, worker_status: str) -> Outcome | None:
    """Return the outcome of a patch that is not worth checking."""
    if worker_status == "stopped":
        return Outcome(None, "pending", "The budget stopped the worker.")
    if collected.error:
        return Outcome(None, "blocked", f"It could not be collected. {collected.error}")
    if not collected.files:
        return Outcome("fail", "completed", "The worker changed no file.", "")
    return None


def of_checks(ran: TrialRan) -> Outcome | None:
    """Return the outcome of a patch that its commands have not passed."""
    if ran.error or ran.tree is None:
        return Outcome(None, "blocked", f"It could not be checked. {ran.error or ''}")
    if ran.failures:
        reason = " ".join(map(ending, ran.failures))
        return Outcome("fail", "completed", reason, quoted(ran.failures[0].output))
    return None


def of_rulings(
    patch: Patch, ran: TrialRan, control: TrialRan | None, rulings: Mapping[str, Judgement[Showing]]
) -> Outcome:
    """Return the outcome of a patch that its commands have passed. `rulings` are by criterion."""

    def those(showing: Showing) -> str:
        return "; ".join(text for text, ruling in rulings.items() if ruling.decision == showing)

    if violated := those("violated"):
        return Outcome("fail", "completed", f"The evidence goes against: {violated}", "")
    if unanswered := those("no answer"):
        if all(each.is_outage for each in rulings.values() if not each.answered):
            return Outcome(None, "retry_wait", f"The judge is unreachable, for: {unanswered}")
        return Outcome(None, "blocked", f"No judge gave a valid answer on: {unanswered}")
    if unknown := those("unknown"):
        return Outcome(None, "blocked", f"The evidence does not show: {unknown}", MORE_EVIDENCE)
    doubts, facts = [], list(map(ending, ran.checks))
    if patch.collected and patch.collected.weakens:
        doubts.append(f"It weakens the tests that judge it: {'; '.join(patch.collected.weakens)}.")
    if not (ran.checks or rulings):
        doubts.append("No criterion checks it. Give a --test-command.")
    elif control and control.passed and not rulings:
        doubts.append("The checks also pass without it.")
    if supported := those("supported"):
        doubts.append(f"A judge finds support for: {supported}")
    if passed := those("passed"):
        facts.append(f"A judge is sure of: {passed}")
    if patch.partners:
        facts.append(f"It passes only together with {', '.join(patch.partners)}.")
    reason = " ".join([*doubts, *facts])
    return (
        Outcome("needs_human", "awaiting_human", reason)
        if doubts
        else Outcome("pass", "completed", reason)
    )


def ending(check: Check) -> str:
    how = "ran out of time" if check.exit_code is None else f"exited with {check.exit_code}"
    return f"`{check.command}` {how}."
