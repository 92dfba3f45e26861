"""Links a lesson to the findings that it came from, and retires it if they are retracted."""

import re
from collections.abc import AsyncIterator, Sequence

from agents.features.lessons.keywords import stems
from agents.features.lessons.merging import LessonRefusedError
from store.events.event import BOARD
from store.events.finding import FindingRestored, FindingRetracted
from store.events.lesson import (
    LessonRestored,
    LessonRetired,
    LessonShaken,
    LibraryEvent,
    SourceEvent,
    SourceFinding,
)
from store.lessons.lesson import LOCAL, Lesson
from store.lessons.store import LessonStore
from store.log.log import Log
from store.projections.board import CITATION, Board
from store.projections.finding import Finding
from store.projections.session import Session

MIN_SHARED_KEYWORDS = 0.6
"""A lesson restates a text, such as a finding, that contains this share of its keywords."""

_CITED = re.compile(r" ?[\[(](F[1-9]\d*)(?:, ?F[1-9]\d*)*[\])]")


async def sources_of_lesson(
    log: Log, session: Session, actor: str, text: str, named: Sequence[str]
) -> tuple[SourceFinding, ...]:
    """Return the findings that a lesson cites or, if it cites none, those that it restates.

    Raise `LessonRefusedError` if one of them is retracted.
    """
    board = session.board
    cited = dict.fromkeys([*named, *CITATION.findall(text)])
    findings = [board.findings[each] for each in cited if each in board.findings]
    if not findings:
        restated = _restated(board, actor, text)
        # A retracted claim must not come back as a lesson just by leaving its id out.
        findings = [each for each in restated if not _is_retracted(board, each)] or restated
    if retracted := [each.id for each in findings if _is_retracted(board, each)]:
        raise LessonRefusedError(f"{', '.join(retracted)} is retracted")
    hashes = await log.hashes(session.id, [each.seq for each in findings])
    return tuple(SourceFinding(finding=each.id, hash=hashes[each.seq]) for each in findings)


def without_citations(text: str, board: Board) -> str:
    """Remove citations such as `[F2]`, which would mean another finding in a later session."""
    return _CITED.sub(lambda cited: "" if cited[1] in board.findings else cited[0], text).strip()


async def follow_findings(log: Log, session: Session) -> list[str]:
    """Retire or restore lessons to match a session's board. Return the ids that changed.

    A running session does this within two seconds of a retraction. If its process is killed first,
    `hive resume` or `hive prune` catches up.
    """
    store = LessonStore(log, LOCAL)
    if not await _changes(store, session):
        return []
    async with store.locked():
        if await _is_behind(log, session):
            return []
        await store.append(BOARD, changes := await _changes(store, session))
    return list(dict.fromkeys(each.lesson for each in changes))


async def lessons_to_follow(log: Log, session: Session) -> list[str]:
    """Return the ids that `follow_findings` would change, without changing them."""
    changes = await _changes(LessonStore(log, LOCAL), session)
    return list(dict.fromkeys(each.lesson for each in changes))


async def _is_behind(log: Log, session: Session) -> bool:
    """Whether another process has since retracted or restored a finding. It updates the lessons."""
    moves = [FindingRetracted.type, FindingRestored.type]
    return bool([each async for each in log.events(session.id, after=session.seq, types=moves)])


def _restated(board: Board, actor: str, text: str) -> list[Finding]:
    """Return the findings that an actor holds and that a lesson's text restates."""
    own = stems(text)
    return [
        finding
        for finding in board.findings.values()
        if actor in finding.holders
        and len(own & stems(finding.note.text)) >= max(2, MIN_SHARED_KEYWORDS * len(own))
    ]


def _is_retracted(board: Board, finding: Finding) -> bool:
    if successor := board.restatement(finding):
        return _is_retracted(board, successor)
    return finding.status == "retracted"


async def _changes(store: LessonStore, session: Session) -> list[LibraryEvent]:
    """Return the events that bring the lessons up to date with a session's board."""
    by_seq = {each.seq: each for each in session.board.findings.values()}
    hashes = await store.log.hashes(session.id, by_seq) if by_seq else {}
    findings = {hash: by_seq[seq] for seq, hash in hashes.items()}
    changes: list[LibraryEvent] = []
    for lesson in await store.tagged(findings):
        grounds = [findings[each.hash] for each in lesson.added.grounds if each.hash in findings]
        retracted = tuple(each.id for each in grounds if _is_retracted(session.board, each))
        if retracted != lesson.shaken.get(session.id, ()):
            source = SourceEvent(session=session.id, seq=max(each.status_since for each in grounds))
            changes.append(
                shaken := LessonShaken(lesson=lesson.id, retracted=retracted, source=source)
            )
            lesson.apply(shaken)
            changes += [each async for each in _update_replaced(store, lesson, source)]
    return changes


async def _update_replaced(
    store: LessonStore, lesson: Lesson, source: SourceEvent
) -> AsyncIterator[LibraryEvent]:
    """Restore the lessons that `lesson` replaced if it lost a source, or retire them again.

    Otherwise a wrong finding would permanently cost the library the lessons that it displaced.
    """
    for earlier in (await store.get(lesson.added.replaces)).values():
        if lesson.shaken and not lesson.retirement and earlier.replaced_by == lesson.id:
            yield LessonRestored(lesson=earlier.id, source=source)
        elif lesson.is_active and not earlier.retirement:
            reason = f"replaced by {lesson.id}"
            yield LessonRetired(
                lesson=earlier.id, reason=reason, replaced_by=lesson.id, source=source
            )
