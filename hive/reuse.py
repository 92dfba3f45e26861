"""Starts a run from what earlier sessions found on the same question and is still true."""

from collections.abc import Iterator

import anyio

from agents.workspace import Checkout
from hive.inspection import fold_board
from hive.rechecks import is_in_the_code
from judges.nearest import likeness
from store.errors import CorruptionError
from store.events import FindingProposed, FindingPublished, Payload, SessionStarted
from store.log import LAST_SEQ, Log
from store.projections.board import Board
from store.projections.finding import Finding
from store.summaries import summaries

SAME_QUESTION = 0.6
MOST_SESSIONS = 20
MOST_FINDINGS = 20
"""Every bee reads them all before its first turn."""


async def earlier_findings(log: Log, started: SessionStarted, checkout: Checkout) -> list[Payload]:
    """Return the events that put copies on a new session's board."""
    playbook = started.playbook
    if not playbook.queen or playbook.reviews or playbook.converses:
        return []
    alike = [
        each["session"]
        for each in await summaries(log)
        if each.get("findings") is not None
        and likeness(each["goal"], started.goal) >= SAME_QUESTION
    ]
    copies = _Copies(started, checkout)
    # The latest first, so that its word on a finding, or on a copy of one, is the one that counts.
    for session in reversed(alike[-MOST_SESSIONS:]):
        try:
            board, events = await fold_board(log, session, None, LAST_SEQ)
        except CorruptionError:
            continue
        then = events[0].data
        assert isinstance(then, SessionStarted)
        await anyio.to_thread.run_sync(copies.take_from, session, board, then.base)
    return list(copies.events())


class _Copies:
    def __init__(self, started: SessionStarted, checkout: Checkout) -> None:
        self._started = started
        self._checkout = checkout
        self._by_text: dict[str, FindingProposed | None] = {}
        """None for a claim that a later session no longer holds."""
        self._made: list[FindingProposed] = []

    def take_from(self, session: str, board: Board, base: str) -> None:
        standing = [each for each in board.shown() if each.status == "active"]
        for finding in standing:
            if finding.note.text not in self._by_text and self._holds(finding, base):
                self._copy(session, finding, board)
        for finding in board.shown(retracted=True):
            if finding.status != "active":
                self._by_text.setdefault(finding.note.text, None)

    def events(self) -> Iterator[Payload]:
        for copy in self._made:
            yield copy
            yield FindingPublished(finding=copy.finding)

    def _holds(self, finding: Finding, base: str) -> bool:
        """What a command printed cannot be looked up again, so it holds only for the same files."""
        is_same_code = base == self._started.base
        return finding.note.verified and (is_same_code or is_in_the_code(finding, self._checkout))

    def _copy(self, session: str, finding: Finding, board: Board) -> None:
        note = finding.note
        below = (board.findings[each] for each in note.builds_on)
        # A finding may build on one that it went on to replace.
        ground = [self._by_text.get(e.note.text) for e in below if e.superseded_by != finding.id]
        if len(self._made) < MOST_FINDINGS and all(ground):
            copy = FindingProposed(
                finding=f"F{len(self._made) + 1}",
                bee=note.bee if note.origins else f"{session}:{note.bee}",
                text=note.text,
                verified=True,
                evidence=note.evidence,
                builds_on=tuple(dict.fromkeys(each.finding for each in ground if each)),
                origins=(f"{session}:{finding.id}", *note.origins),
            )
            self._made.append(copy)
            self._by_text[note.text] = copy
