"""Ties a lesson to the findings that it was drawn from, and retires it when they fall."""

import re
from collections.abc import AsyncIterator, Sequence

from agents.features.lessons.merging import RefusedError, stems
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

SHARED_WORDS = 0.6
"""A lesson that cites nothing is drawn from a finding that has this share of its words."""

_CITED = re.compile(r" ?[\[(](F[1-9]\d*)(?:, ?F[1-9]\d*)*[\])]")


async def sources_of_lesson(
    log: Log, session: Session, actor: str, text: str, named: Sequence[str]
) -> tuple[SourceFinding, ...]:
    board = session.board
    cited = dict.fromkeys([*named, *CITATION.findall(text)])
    findings = [board.findings[each] for each in cited if each in board.findings]
    if not findings:
        restated = _restated(board, actor, text)
        # A retracted claim must not come back as a lesson just by leaving its id out.
        findings = [each for each in restated if not _is_retracted(board, each)] or restated
    if fallen := [each.id for each in findings if _is_retracted(board, each)]:
        raise RefusedError(f"{', '.join(fallen)} is retracted")
    hashes = await log.hashes(session.id, [each.seq for each in findings])
    return tuple(SourceFinding(finding=each.id, hash=hashes[each.seq]) for each in findings)


def without_citations(text: str, board: Board) -> str:
    """A finding's id would mean another finding in a later session."""
    return _CITED.sub(lambda cited: "" if cited[1] in board.findings else cited[0], text).strip()


async def follow_findings(log: Log, session: Session) -> list[str]:
    """Bring the lessons into line with a session's board. Return those whose standing moved."""
    store = LessonStore(log, LOCAL)
    if not await _changes(store, session):
        return []
    async with store.locked():
        if await _is_behind(log, session):
            return []
        await store.append(BOARD, changes := await _changes(store, session))
    return list(dict.fromkeys(each.lesson for each in changes))


async def _is_behind(log: Log, session: Session) -> bool:
    """Another process has moved a finding since this fold, and sees to its lessons itself."""
    moves = [FindingRetracted.type, FindingRestored.type]
    return bool([each async for each in log.events(session.id, after=session.seq, types=moves)])


def _restated(board: Board, actor: str, text: str) -> list[Finding]:
    own = stems(text)
    return [
        finding
        for finding in board.findings.values()
        if actor in finding.holders
        and len(own & stems(finding.note.text)) >= max(2, SHARED_WORDS * len(own))
    ]


def _is_retracted(board: Board, finding: Finding) -> bool:
    if successor := board.restatement(finding):
        return _is_retracted(board, successor)
    return finding.status == "retracted"


async def _changes(store: LessonStore, session: Session) -> list[LibraryEvent]:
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
            changes += [each async for each in _of_the_replaced(store, lesson, source)]
    return changes


async def _of_the_replaced(
    store: LessonStore, lesson: Lesson, source: SourceEvent
) -> AsyncIterator[LibraryEvent]:
    """A wrong finding must not cost the library the lessons that it pushed out."""
    for earlier in (await store.get(lesson.added.replaces)).values():
        if lesson.shaken and not lesson.retirement and earlier.replaced_by == lesson.id:
            yield LessonRestored(lesson=earlier.id, source=source)
        elif lesson.is_active and not earlier.retirement:
            reason = f"replaced by {lesson.id}"
            yield LessonRetired(
                lesson=earlier.id, reason=reason, replaced_by=lesson.id, source=source
            )
