"""Copies findings that still hold from earlier sessions with a similar goal into a new one.

A finding is not reused if any of those sessions retracted it, if a later one doubts or disputes it,
or if it builds on one that is not copied.
"""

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

MIN_GOAL_SIMILARITY = 0.6
"""The `likeness` at which two goals count as the same question."""
MAX_SESSIONS = 20
MAX_FINDINGS = 20
"""Few are copied, because every bee reads them all before its first turn."""


async def earlier_findings(log: Log, started: SessionStarted, checkout: Checkout) -> list[Payload]:
    """Return the events that put the copies on a new session's board."""
    playbook = started.playbook
    if not playbook.queen or playbook.reviews or playbook.converses:
        return []
    similar = [
        each["session"]
        for each in await summaries(log)
        if each.get("findings") is not None
        and likeness(each["goal"], started.goal) >= MIN_GOAL_SIMILARITY
    ]
    earlier = []
    for session in similar[-MAX_SESSIONS:]:
        with suppress(CorruptionError):
            earlier.append(await _read(log, session, started.base))
    copies = await anyio.to_thread.run_sync(_Copies, earlier, checkout, started.base)
    return [*copies.events()]


@dataclass(frozen=True)
class _EarlierSession:
    """An earlier session with a similar goal."""

    id: str
    board: Board
    forks: list[SessionForked]
    has_same_files: bool
    bees_with_other_files: set[str]
    """The bees whose files may have differed from those that the session started with."""

    def names_of(self, finding: Finding) -> list[str]:
        """Return a finding's ids as `SESSION:F1`, in this session and in those it forked from.

        A finding from before a fork belongs to the parent too, and can be retracted there.
        """
        parents = (each.parent for each in reversed(self.forks) if finding.seq <= each.at)
        return [f"{session}:{finding.id}" for session in (self.id, *parents)]

    def withdrawn(self) -> set[str]:
        """Return the texts of findings that were retracted and not noted again."""
        shown = self.board.shown(retracted=True)
        standing = {each.note.text for each in shown if not each.retraction}
        return {each.note.text for each in shown} - standing


async def _read(log: Log, session: str, base: str) -> _EarlierSession:
    board, events = await fold_board(log, session, None, LAST_SEQ)
    started_then = events[0].data
    assert isinstance(started_then, SessionStarted)
    bees_with_other_files = {
        bee.bee
        for each in events
        if isinstance(bee := each.data, BeeSpawned)
        and (bee.lead.tree or started_then.playbook.roles[bee.role].makes_patches)
    }
    forked = log.events(session, types=[SessionForked.type])
    forks = [each.data async for each in forked if isinstance(each.data, SessionForked)]
    return _EarlierSession(session, board, forks, started_then.base == base, bees_with_other_files)


class _Copies:
    """Chooses the findings to copy, and renumbers them. Building one blocks on reading files."""

    def __init__(self, earlier: Sequence[_EarlierSession], checkout: Checkout, base: str) -> None:
        self._checkout = checkout
        self._base = base
        withdrawn = (text for session in earlier for text in session.withdrawn())
        self._by_text: dict[str, FindingProposed | None] = dict.fromkeys(withdrawn)
        """None for a claim that is not to be copied from any session."""
        self._made: list[FindingProposed] = []
        # The latest session first, so that its doubts about a finding keep older copies out.
        for session in reversed(earlier):
            self._take_from(session)

    def events(self) -> Iterator[Payload]:
        for copy in self._made:
            yield copy
            yield FindingPublished(finding=copy.finding)

    def _take_from(self, session: _EarlierSession) -> None:
        shown = session.board.shown()
        for finding in shown:
            is_new = finding.status == "active" and finding.note.text not in self._by_text
            is_new &= not finding.note.cause  # Triage runs again, and packages may have changed.
            if is_new and self._holds(finding, session):
                self._copy(finding, session)
        for finding in shown:
            if finding.status != "active":
                self._by_text.setdefault(finding.note.text, None)

    def _holds(self, finding: Finding, session: _EarlierSession) -> bool:
        """Whether a finding has evidence that still applies to the current files.

        Quoted code can be looked up again. A command's output cannot, so it counts only if the
        command ran on the same files, although it may depend on more than those.
        """
        is_same_code = (
            session.has_same_files and finding.note.bee not in session.bees_with_other_files
        )
        was_checked = finding.checked and finding.checked.base == self._base
        holds = is_same_code or was_checked or is_in_the_code(finding, self._checkout)
        return bool(finding.note.weight and holds)

    def _copy(self, finding: Finding, session: _EarlierSession) -> None:
        """Copy a finding, if there is room and all that it builds on has been copied."""
        note, board = finding.note, session.board
        below = (board.findings[each] for each in note.builds_on)
        # A finding may build on one that it went on to replace.
        basis = [self._by_text.get(e.note.text) for e in below if e.superseded_by != finding.id]
        if len(self._made) < MAX_FINDINGS and all(basis):
            copy = FindingProposed(
                finding=f"F{len(self._made) + 1}",
                bee=note.bee if note.origins else f"{session.id}:{note.bee}",
                text=note.text,
                verified=True,
                evidence=note.evidence,
                check=note.check,
                builds_on=tuple(dict.fromkeys(each.finding for each in basis if each)),
                origins=(*session.names_of(finding), *note.origins),
            )
            self._made.append(copy)
            self._by_text[note.text] = copy
