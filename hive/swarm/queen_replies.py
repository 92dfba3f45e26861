"""Turns the queen's replies into events. Her words are read by code, never taken on trust."""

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

MOST_FOCI = 6

_LIST_ITEM = re.compile(r"^ {0,1}(?:[-*•]|\d{1,2}[.)]) +(\S.*)$", re.MULTILINE)
_ANSWERED = re.compile(r"\W*ANSWERED\b\W*(.*)", re.DOTALL)


@dataclass
class QueenReplyParser:
    """The queen's duty to answer the question that she has been asked."""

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
        if ending.status == "stopped":
            return SessionFinished(status="stopped", reason=ending.text)
        if ending.status == "failed":
            return SessionFinished(status="failed", reason=ending.text)
        started, foci = self.session.started, _items(ending.text)
        step = started.playbook.step(asked.step)
        assert step
        leads = [TaskSpec(focus=focus) for focus in foci[:MOST_FOCI] or [started.goal]]
        return steps.start(self.session, step, leads, asked.footing)

    def _watch(self, ending: Ending) -> PendingEvent:
        """Her word ends the swarm only with evidence behind it that stands right now."""
        answered = _ANSWERED.match(ending.text) if ending.status == "done" else None
        if answered and self.session.board.supports(answered[1]):
            return SwarmDismissed(reason=answered[1].strip() or "The goal is answered.")
        return SwarmContinued()


def written_report(session: Session, text: str) -> ReportWritten:
    """Keep only the statements that cite nothing retracted and nothing made up."""
    standing = {
        finding.id for finding in session.board.findings.values() if finding.status != "retracted"
    }
    pieces = statements(text)
    kept = [piece for piece in pieces if standing.issuperset(citations(session.board, piece))]
    return ReportWritten(text="".join(kept).strip(), struck=len(pieces) - len(kept))


def _items(text: str) -> list[str]:
    return list(dict.fromkeys(item.strip() for item in _LIST_ITEM.findall(text)))
