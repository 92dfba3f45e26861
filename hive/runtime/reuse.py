"""Starts a run from what earlier sessions found on the same question and is still true."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import anyio

from agents.workspace.git.checkout import Checkout
from hive.sessions.stale_quotes import fold_board, is_in_the_code
from judges.core.similarity import likeness
from store.errors import CorruptionError
from store.events.bee import BeeSpawned
from store.events.event import Payload
from store.events.finding import FindingProposed, FindingPublished
from store.events.session import SessionForked, SessionStarted
from store.log.log import LAST_SEQ, Log
from store.log.summaries import summaries
from store.projections.board import Board
from store.projections.finding import Finding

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
    earlier = []
    for session in alike[-MOST_SESSIONS:]:
        with suppress(CorruptionError):
            earlier.append(await _read(log, session, started.base))
    copies = await anyio.to_thread.run_sync(_Copies, earlier, checkout, started.base)
    return [*copies.events()]


@dataclass(frozen=True)
class _Earlier:
    id: str
    board: Board
    forks: list[SessionForked]
    has_same_files: bool
    changers: set[str]
    """The bees whose files were not the ones that the session started on."""

    def names_of(self, finding: Finding) -> list[str]:
        """A finding from before a fork is the parent's too, and can be retracted there."""
        parents = (each.parent for each in reversed(self.forks) if finding.seq <= each.at)
        return [f"{session}:{finding.id}" for session in (self.id, *parents)]

    def withdrawn(self) -> set[str]:
        """Return the claims that were taken back, and not just said again with better evidence."""
        shown = self.board.shown(retracted=True)
        standing = {each.note.text for each in shown if not each.retraction}
        return {each.note.text for each in shown} - standing


async def _read(log: Log, session: str, base: str) -> _Earlier:
    board, events = await fold_board(log, session, None, LAST_SEQ)
    then = events[0].data
    assert isinstance(then, SessionStarted)
    changers = {
        bee.bee
        for each in events
        if isinstance(bee := each.data, BeeSpawned)
        and (bee.lead.tree or then.playbook.roles[bee.role].makes_patches)
    }
    forked = log.events(session, types=[SessionForked.type])
    forks = [each.data async for each in forked if isinstance(each.data, SessionForked)]
    return _Earlier(session, board, forks, then.base == base, changers)


class _Copies:
    def __init__(self, earlier: Sequence[_Earlier], checkout: Checkout, base: str) -> None:
        self._checkout = checkout
        self._base = base
        withdrawn = (text for session in earlier for text in session.withdrawn())
        self._by_text: dict[str, FindingProposed | None] = dict.fromkeys(withdrawn)
        """None for a claim that is not to be copied from any session."""
        self._made: list[FindingProposed] = []
        # The latest first, so that its doubts about a finding, or a copy of one, count.
        for session in reversed(earlier):
            self._take_from(session)

    def events(self) -> Iterator[Payload]:
        for copy in self._made:
            yield copy
            yield FindingPublished(finding=copy.finding)

    def _take_from(self, session: _Earlier) -> None:
        shown = session.board.shown()
        for finding in shown:
            is_new = finding.status == "active" and finding.note.text not in self._by_text
            if is_new and self._holds(finding, session):
                self._copy(finding, session)
        for finding in shown:
            if finding.status != "active":
                self._by_text.setdefault(finding.note.text, None)

    def _holds(self, finding: Finding, session: _Earlier) -> bool:
        """What a command printed cannot be looked up again, so it needs a run on the same files."""
        is_same_code = session.has_same_files and finding.note.bee not in session.changers
        was_checked = finding.checked and finding.checked.base == self._base
        holds = is_same_code or was_checked or is_in_the_code(finding, self._checkout)
        return bool(finding.note.weight and holds)

    def _copy(self, finding: Finding, session: _Earlier) -> None:
        note, board = finding.note, session.board
        below = (board.findings[each] for each in note.builds_on)
        # A finding may build on one that it went on to replace.
        ground = [self._by_text.get(e.note.text) for e in below if e.superseded_by != finding.id]
        if len(self._made) < MOST_FINDINGS and all(ground):
            copy = FindingProposed(
                finding=f"F{len(self._made) + 1}",
                bee=note.bee if note.origins else f"{session.id}:{note.bee}",
                text=note.text,
                verified=True,
                evidence=note.evidence,
                check=note.check,
                builds_on=tuple(dict.fromkeys(each.finding for each in ground if each)),
                origins=(*session.names_of(finding), *note.origins),
            )
            self._made.append(copy)
            self._by_text[note.text] = copy
