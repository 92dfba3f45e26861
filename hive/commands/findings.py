"""`hive retract` and `hive restore`, for a finding of a running or a finished session."""

from collections.abc import Callable, Iterator
from copy import copy, deepcopy
from datetime import datetime

from agents.registry import on_findings_changed, preview_findings_changed
from hive.sessions import finding_copies
from hive.sessions.references import item_at, item_id
from hive.sessions.results import Amendment
from hive.sessions.user_events import masked, record_user_events
from store.errors import InputError
from store.events.event import USER, Payload
from store.events.finding import FindingRestored, FindingRetracted, Status
from store.journal.journal import PendingEvent
from store.log.log import Log
from store.projections.finding import Finding
from store.projections.session import Session

MAX_REASON_LENGTH = 8000


def retraction_of(
    session: Session, finding: str, reason: str, actor: str = USER
) -> FindingRetracted:
    """Return the event for a retraction from outside. Raise if the finding is retracted."""
    found = session.board.get(item_id(finding, "F"))
    if found.status == "retracted":
        raise InputError(f"{found.id} is already retracted: {found.reason}.")
    if actor == USER:
        return FindingRetracted(finding=found.id, reason=reason)
    return FindingRetracted(finding=found.id, reason=f"{actor} retracted it: {reason}", by=actor)


async def retract(
    log: Log, reference: str, session: str | None, reason: str, actor: str = USER
) -> Amendment:
    """Retract a finding, and its copies and lessons with it. Return what changed."""
    if not 0 < len(reason.strip()) <= MAX_REASON_LENGTH:
        raise InputError(
            f"Give a reason of 1 to {MAX_REASON_LENGTH} characters. "
            "It is passed on to every bee that knows the finding."
        )
    loaded, name = await _load_session_of(log, reference, session)
    reason = await masked(log, loaded, reason.strip())
    return await _amend(
        log, loaded, name, lambda: retraction_of(loaded, name, reason, actor), actor
    )


async def preview(log: Log, reference: str, prefix: str | None) -> Amendment:
    """Return what `retract` would change, without recording anything."""
    session, name = await _load_session_of(log, reference, prefix)
    simulated = copy(session)
    simulated.board, simulated.patches = deepcopy((simulated.board, simulated.patches))
    before = _statuses(simulated)
    simulated.board.amend(retraction_of(simulated, name, reason=""), simulated.seq + 1)
    copied = [":".join(each) for each in await finding_copies.copies_of(log, session.id, name)]
    lessons = (await preview_findings_changed(log, simulated)).get("lessons", [])
    return _amendment(log, simulated, name, before, copied, lessons)


async def restore(log: Log, reference: str, session: str | None) -> Amendment:
    """Undo a finding's retraction, also for its copies and lessons. Return what changed."""
    loaded, name = await _load_session_of(log, reference, session)
    origins = loaded.board.get(name).note.origins
    retractions_by_origin = await finding_copies.retractions(log, origins)

    def restoration() -> FindingRestored:
        if not loaded.board.get(name).retraction:
            raise InputError(f"{name} is not retracted, so there is nothing to restore.")
        if origin := next(filter(retractions_by_origin.get, origins), None):
            raise InputError(f"{name} is a copy. Restore its original, {origin}.")
        return FindingRestored(finding=name)

    return await _amend(log, loaded, name, restoration)


async def _load_session_of(log: Log, reference: str, prefix: str | None) -> tuple[Session, str]:
    """Return the session that has a finding, and the finding's id."""
    id, name = await item_at(log, reference, prefix, "F", to_change=True)
    return await log.load(id), name


async def _amend(
    log: Log, session: Session, name: str, change: Callable[[], Payload], actor: str = USER
) -> Amendment:
    finding = session.board.get(name)
    before: dict[Finding, Status] = {}

    def decide(_: datetime) -> Iterator[PendingEvent]:
        # This runs under the write lock, so of two users who retract at once, one is refused.
        before.update(_statuses(session))
        yield change(), finding.seq

    await record_user_events(log, session, decide, actor=actor)
    lessons = (await on_findings_changed(log, session)).get("lessons", [])
    return _amendment(
        log, session, name, before, await finding_copies.update_copies(log, session, actor), lessons
    )


def _statuses(session: Session) -> dict[Finding, Status]:
    return {each: each.status for each in session.board.findings.values()}


def _amendment(
    log: Log,
    session: Session,
    name: str,
    before: dict[Finding, Status],
    copied: list[str],
    lessons: list[str],
) -> Amendment:
    finding, playbook = session.board.get(name), session.started.playbook
    moved = [each for each, status in before.items() if each.status != status]
    return {
        "session": session.id,
        "finding": name,
        "text": finding.note.text,
        "status": finding.status,
        "affected": [each.as_json() for each in moved if each is not finding],
        "holders": list(dict.fromkeys(holder for each in moved for holder in each.holders)),
        "patches": [
            patch.id
            for patch in session.patches.by_id.values()
            if any(name in (x.id, *x.doubted_because_of) for x in session.patches.flags(patch))
        ],
        "copies": copied,
        "lessons": lessons,
        "resumable": playbook.needs_model and not (playbook.is_notebook or playbook.converses),
        "live": log.drivers.is_driven(session.id),
    }
