"""Parses the queen's replies into events, and checks what they claim against the board."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from agents.core.hook import Ending
from hive.swarm import steps
from store.events.playbook import TaskSpec
from store.events.session import SessionFinished
from store.events.swarm import QueenAsked, ReportWritten, SwarmContinued, SwarmDismissed
from store.journal.journal import PendingEvent
from store.projections.report import citations, statements
from store.projections.session import Session

MAX_FOCI = 6

_LIST_ITEM = re.compile(r"^ {0,1}(?:[-*•]|\d{1,2}[.)]) +(\S.*)$", re.MULTILINE)
_ANSWERED = re.compile(r"\W*ANSWERED\b\W*(.*)", re.DOTALL)


@dataclass
class QueenReplyParser:
    """The queen's `LoopTask` for one question. It ends with the event that her reply means."""

    session: Session

    @property
    def is_open(self) -> bool:
        return self.session.swarm.asked is not None

    @property
    def is_report(self) -> bool:
        asked = self.session.swarm.asked
        return asked is not None and asked.purpose == "report"

    def conclude(self, ending: Ending) -> Iterable[PendingEvent]:
        asked = self.session.swarm.asked
        assert asked
        match asked.purpose:
            case "plan":
                yield self._plan(asked, ending)
            case "watch":
                yield self._watch(ending)
            case _ if ending.status == "done":
                yield written_report(self.session, ending.text)
            case _:
                yield ReportWritten(
                    text="", missing=ending.text, over_budget=ending.status == "stopped"
                )

    def _plan(self, asked: QueenAsked, ending: Ending) -> PendingEvent:
        """Start the step with one bee for each item that she lists.

        She is told to send one bee for a narrow question, and a plan with no list gets one bee.
        """
        if ending.status == "stopped":
            return SessionFinished(status="stopped", reason=ending.text)
        if ending.status == "failed":
            return SessionFinished(status="failed", reason=ending.text)
        started, foci = self.session.started, _items(ending.text)
        step = started.playbook.step(asked.step)
        assert step
        specs = [TaskSpec(focus=focus) for focus in foci[:MAX_FOCI] or [started.goal]]
        return steps.start(self.session, step, specs, asked.footing)

    def _watch(self, ending: Ending) -> PendingEvent:
        """Dismiss the swarm only if she says ANSWERED and cites evidence that still stands."""
        answered = _ANSWERED.match(ending.text) if ending.status == "done" else None
        if answered and self.session.board.supports(answered[1]):
            return SwarmDismissed(reason=answered[1].strip() or "The goal is answered.")
        return SwarmContinued()


def written_report(session: Session, text: str) -> ReportWritten:
    """Return the report without the statements that cite a retracted or unknown finding."""
    standing = {
        finding.id for finding in session.board.findings.values() if finding.status != "retracted"
    }
    pieces = statements(text)
    kept = [piece for piece in pieces if standing.issuperset(citations(session.board, piece))]
    return ReportWritten(text="".join(kept).strip(), struck=len(pieces) - len(kept))


def _items(text: str) -> list[str]:
    return list(dict.fromkeys(item.strip() for item in _LIST_ITEM.findall(text)))
