"""Which patches go together, as far as the trials so far can tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from store.events import PatchesJoined, PatchJudged, Payload, Trial, TrialRan, TrialStarted
from store.projections.patches import Patch
from store.projections.session import Session

MOST_TO_PERMUTE = 4
"""Up to this many failed patches are tried in every combination, and more only all together."""


@dataclass(frozen=True)
class Assembly:
    """Patches that have passed, each by itself and all together."""

    patches: tuple[Patch, ...] = ()
    tree: str | None = None


def assemble(session: Session, patches: Sequence[Patch]) -> Assembly | list[Payload]:
    """Return the assembly of these patches, or else the events that bring it a step nearer."""
    by_step: dict[str | None, list[Patch]] = {}
    for patch in patches:
        by_step.setdefault(patch.lead.step, []).append(patch)
    for siblings in by_step.values():
        if not _is_race(session, siblings[0]) and (events := _join_parts(session, siblings)):
            return events
    passed = [each for siblings in by_step.values() for each in _winners(session, siblings)]
    for patch in passed:
        if lost := [each for each in patch.needs if session.patches.by_id[each].verdict == "fail"]:
            return [_rejection(patch, f"It needs {', '.join(lost)}, which did not pass.")]
    ids = {patch.id for patch in passed}
    ready = [each for each in patches if each.id in ids and ids.issuperset(each.needs)]
    return _fit_together(session, ready) if ready else Assembly()


def holds_up(session: Session, patch: Patch) -> bool:
    """Whether the session must stop for a person or a judge before it can do without a patch."""
    siblings = (
        each for each in session.patches.by_id.values() if each.lead.step == patch.lead.step
    )
    is_beaten = _is_race(session, patch) and any(each.verdict == "pass" for each in siblings)
    return patch.phase in ("awaiting_human", "retry_wait") and not is_beaten


def _is_race(session: Session, patch: Patch) -> bool:
    step = session.started.playbook.step(patch.lead.step)
    return step is not None and step.keep == "best"


def _winners(session: Session, siblings: Sequence[Patch]) -> list[Patch]:
    passed = [patch for patch in siblings if patch.verdict == "pass"]
    # Among those that meet every criterion, the smallest change asks for the least trust.
    return (
        sorted(passed, key=lambda each: each.size)[:1] if _is_race(session, siblings[0]) else passed
    )


def _join_parts(session: Session, siblings: Sequence[Patch]) -> list[Payload]:
    """Workers that each mend one of several faults all fail alone. Find the fewest that pass."""
    if any(patch.verdict in ("pass", "needs_human") or patch.joined for patch in siblings):
        return []
    for some in _combinations([patch for patch in siblings if _fails_only_a_check(session, patch)]):
        trial = _trial(session, some, under=True)
        if trial not in session.patches.trials:
            return [TrialStarted(trial=trial)]
        if session.patches.trials[trial].passed:
            return [PatchesJoined(patches=tuple(patch.id for patch in some), trial=trial)]
    return []


def _fails_only_a_check(session: Session, patch: Patch) -> bool:
    ran = session.patches.trials.get(session.patches.trial_of(patch))
    is_honest = patch.collected is not None and not patch.collected.weakens
    return patch.verdict == "fail" and is_honest and ran is not None and bool(ran.failures)


def _combinations(parts: Sequence[Patch]) -> Iterator[Sequence[Patch]]:
    smallest = 2 if len(parts) <= MOST_TO_PERMUTE else len(parts)
    for size in range(smallest, len(parts) + 1):
        yield from combinations(parts, size)


def _fit_together(session: Session, patches: Sequence[Patch]) -> Assembly | list[Payload]:
    """Try all at once. If that fails, add one at a time, and reject the first that breaks it."""
    trials, whole = session.patches.trials, _trial(session, patches)
    if whole not in trials:
        return [TrialStarted(trial=whole)]
    if trials[whole].passed:
        return Assembly(tuple(patches), trials[whole].tree)
    kept: list[Patch] = []
    for patch in (each for each in patches if each not in kept):
        unit = [
            each
            for each in patches
            if each is patch or (patch.joined and each.joined == patch.joined)
        ]
        trial = _trial(session, [each for each in patches if each in kept or each in unit])
        if trial not in trials:
            return [TrialStarted(trial=trial)]
        if not trials[trial].passed:
            return [_clash(each, kept, trials[trial]) for each in unit]
        kept += unit
    raise AssertionError("the last of these trials is the whole, which failed")


def _trial(session: Session, patches: Sequence[Patch], *, under: bool = False) -> Trial:
    layers = (*(patches[0].lead.layers if under else ()), *(patch.layer for patch in patches))
    return Trial(layers=layers, commands=session.patches.commands(patches))


def _clash(patch: Patch, kept: Sequence[Patch], ran: TrialRan) -> PatchJudged:
    others = ", ".join(each.id for each in kept) or "the rest"
    if ran.error:
        reason = f"It could not be checked with {others}: {ran.error}"
        return PatchJudged(patch=patch.id, verdict=None, phase="blocked", reason=reason)
    if ran.conflicts:
        return _rejection(
            patch, f"It passes alone, but conflicts with {others} in {', '.join(ran.conflicts)}."
        )
    return _rejection(
        patch, f"It passes alone, but with {others}, `{ran.failures[0].command}` fails."
    )


def _rejection(patch: Patch, reason: str) -> PatchJudged:
    return PatchJudged(patch=patch.id, verdict="fail", phase="completed", reason=reason)
