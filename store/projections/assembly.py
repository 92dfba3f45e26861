"""Chooses the patches that pass together, and says which trial to run next to find that out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from store.events.event import Payload
from store.events.patch import PatchesJoined, PatchJudged, Trial, TrialRan
from store.projections.patches import Patch
from store.projections.session import Session

MAX_LEFT_OUT = 2
"""Patches that fail alone are tried all together, and then without up to this many of them."""


@dataclass(frozen=True)
class Assembly:
    """Patches that have each passed the gate and also pass together, and their combined tree."""

    patches: tuple[Patch, ...] = ()
    tree: str | None = None
    failing: tuple[str, ...] = ()
    """The tests that fail with them, as they did without."""


def assemble(session: Session, patches: Sequence[Patch]) -> Assembly | list[Payload]:
    """Return the assembly of these patches, or else the events to record as the next step."""
    by_step: dict[str | None, list[Patch]] = {}
    for patch in patches:
        by_step.setdefault(patch.lead.step, []).append(patch)
    for patch in patches:
        if any(session.patches.by_id[each].joined != patch.joined for each in patch.partners):
            reason = "A patch that it passed together with has changed."
            return [_rejection(patch, reason).model_copy(update={"parts_company": True})]
    parts = [each for siblings in by_step.values() for each in _joinable(session, siblings)]
    for layers in dict.fromkeys(patch.lead.layers for patch in parts):
        if events := _join(session, [each for each in parts if each.lead.layers == layers]):
            return events
    passed = [each for siblings in by_step.values() for each in _winners(session, siblings)]
    for patch in passed:
        if lost := [each for each in patch.needs if session.patches.by_id[each].verdict == "fail"]:
            return [_rejection(patch, f"It needs {', '.join(lost)}, which did not pass.")]
    ids = {patch.id for patch in passed}
    ready = [each for each in patches if each.id in ids and ids.issuperset(each.needs)]
    return _fit_together(session, ready) if ready else Assembly()


def blocks_session(session: Session, patch: Patch) -> bool:
    """Whether the session must stop because this patch waits for a person or a judge.

    It need not if the patch is in a race that another patch has already won.
    """
    siblings = (
        each for each in session.patches.by_id.values() if each.lead.step == patch.lead.step
    )
    is_beaten = session.patches.is_racing(patch) and any(
        each.verdict == "pass" for each in siblings
    )
    return patch.phase in ("awaiting_human", "retry_wait") and not is_beaten


def _winners(session: Session, siblings: Sequence[Patch]) -> list[Patch]:
    """Return a step's passing patches. A race keeps only one."""

    def rank(patch: Patch) -> tuple[int, int]:
        # Of those that leave the fewest tests failing, the smallest is the least to review.
        ran = _evidence(session, patch)
        return len(ran.failing) if ran else 0, patch.size

    passed = [patch for patch in siblings if patch.verdict == "pass"]
    return sorted(passed, key=rank)[:1] if session.patches.is_racing(siblings[0]) else passed


def _evidence(session: Session, patch: Patch) -> TrialRan | None:
    return session.patches.trials.get(session.patches.trial_of(patch))


def _joinable(session: Session, siblings: Sequence[Patch]) -> list[Patch]:
    """Return a step's patches that leave tests failing and fix none, and so may need each other.

    There are none in a race, or if one of the step's patches has been joined, or leaves nothing
    failing. A patch that weakens the tests, or that the user has denied, is never one.
    """
    honest = [each for each in siblings if each.collected and not each.collected.weakens]
    tried = [(each, ran) for each in honest if (ran := _evidence(session, each))]
    is_done = any(
        each.joined or (each.verdict in ("pass", "needs_human") and not ran.failing)
        for each, ran in tried
    )
    if is_done or session.patches.is_racing(siblings[0]):
        return []
    return [
        each
        for each, ran in tried
        if each.verdict in ("fail", "needs_human") and not each.binding_answer
        if ran.failures or (ran.failing and not (ran.fixed or session.patches.fixed_faults(each)))
    ]


def _join(session: Session, parts: Sequence[Patch]) -> list[Payload]:
    """Look for a set of failing patches that pass together, and return the next events.

    Workers that each fix one of several faults all fail alone, but may pass together.
    """
    sizes = range(len(parts), max(1, len(parts) - MAX_LEFT_OUT - 1), -1)
    for some in (some for size in sizes for some in combinations(parts, size)):
        trial = _trial(session, some, under=True)
        if trial not in session.patches.trials:
            return [session.patches.start(trial)]
        ran = session.patches.trials[trial]
        if ran.passed and (ran.fixed or not ran.failing):
            return _minimise(session, some, ran)
    return []


def _minimise(session: Session, passing: Sequence[Patch], whole: TrialRan) -> list[Payload]:
    """Drop each patch that the rest do not need, so that none passes on the others' merit."""
    for patch in list(passing):
        rest = [each for each in passing if each is not patch]
        if len(rest) < 2:
            break
        trial = _trial(session, rest, under=True)
        if trial not in session.patches.trials:
            return [session.patches.start(trial)]
        ran = session.patches.trials[trial]
        if ran.passed and ran.fixed >= whole.fixed and ran.failing <= whole.failing:
            passing = rest
    ids = tuple(patch.id for patch in passing)
    return [PatchesJoined(patches=ids, trial=_trial(session, passing, under=True))]


def _fit_together(session: Session, patches: Sequence[Patch]) -> Assembly | list[Payload]:
    """Try all patches at once. If that fails, add them singly and reject the first that fails."""
    trials, whole = session.patches.trials, _trial(session, patches)
    if whole not in trials:
        return [session.patches.start(whole)]
    if not _clash(session, patches, trials[whole]):
        failing = sorted({test for _, test in trials[whole].failing})
        return Assembly(tuple(patches), trials[whole].tree, tuple(failing))
    kept: list[Patch] = []
    for patch in (each for each in patches if each not in kept):
        unit = [
            each
            for each in patches
            if each is patch or (patch.joined and each.joined == patch.joined)
        ]
        trial = _trial(session, some := [each for each in patches if each in kept or each in unit])
        if trial not in trials:
            return [session.patches.start(trial)]
        if clash := _clash(session, some, trials[trial]):
            return [_failed_together(each, kept, trials[trial], clash) for each in unit]
        kept += unit
    raise AssertionError("the last of these trials is the whole, which failed")


def _trial(session: Session, patches: Sequence[Patch], *, under: bool = False) -> Trial:
    """Return the trial of some patches. `under` adds the layers that their workers started on."""
    layers = (*(patches[0].lead.layers if under else ()), *(patch.layer for patch in patches))
    fixed = {each.finding for patch in patches for each in session.patches.fixed_faults(patch)}
    faults = (each for patch in patches for each in patch.faults if each.finding in fixed)
    return Trial(
        layers=layers,
        commands=session.patches.commands(patches),
        faults=tuple(dict.fromkeys(faults)) if len(patches) > 1 and not under else (),
    )


def _clash(session: Session, patches: Sequence[Patch], ran: TrialRan) -> str:
    """Say what fails in a trial of patches that each passed, or return an empty string."""
    if not ran.passed:
        return f"`{ran.failures[0].command}` fails" if ran.failures else "it cannot be checked"
    fixed = {test for each in patches if (own := _evidence(session, each)) for test in own.fixed}
    undone = [f"`{test}` fails again" for _, test in sorted(fixed & ran.failing)]
    undone += [f"{each.finding} shows again" for each in ran.faults if not each.is_fixed]
    return undone[0] if undone else ""


def _failed_together(patch: Patch, kept: Sequence[Patch], ran: TrialRan, clash: str) -> PatchJudged:
    """Return the verdict on a patch whose trial together with `kept` did not pass."""
    others = ", ".join(each.id for each in kept) or "the rest"
    if ran.error:
        reason = f"It could not be checked with {others}: {ran.error}"
        return PatchJudged(patch=patch.id, verdict=None, phase="blocked", reason=reason)
    if ran.conflicts:
        return _rejection(
            patch, f"It passes alone, but conflicts with {others} in {', '.join(ran.conflicts)}."
        )
    return _rejection(patch, f"It passes alone, but with {others}, {clash}.")


def _rejection(patch: Patch, reason: str) -> PatchJudged:
    return PatchJudged(patch=patch.id, verdict="fail", phase="completed", reason=reason)
