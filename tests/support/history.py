"""Sessions made of a list of events, with no database."""

from datetime import UTC, datetime, timedelta

from store.events.bee import BeeSpawned, ToolCall, ToolCalled, ToolReturned, TurnCompleted
from store.events.finding import (
    FindingDelivered,
    FindingOffered,
    FindingProposed,
    FindingPublished,
    FindingRelated,
    FindingRetracted,
)
from store.events.playbook import Playbook, Role, Step, TaskSpec
from store.events.session import EpochConfig, Limits, SessionStarted
from store.events.swarm import StepStarted
from store.journal.journal import Lane
from store.journal.live import RowBatch
from store.projections.session import Session

START = datetime(2026, 1, 1, tzinfo=UTC)


def started(queen=None, probe=None, **limits):
    playbook = Playbook(
        name="test",
        steps=[Step(name="look", roles=["scout"])],
        roles={"scout": Role(name="scout", probe=probe)},
        prompts={},
        queen=queen,
    )
    limits = Limits(**{"turns": 100, "tokens": 10**6, "seconds": 1000} | limits)
    return SessionStarted(
        hive="0", terms=EpochConfig(limits=limits), goal="Why?", playbook=playbook
    )


class History:
    def __init__(self, bees=2, start=None):
        self.session = Session("test")
        self.batch = RowBatch()
        self.board = self.session.board
        self.add(start or started(), actor="user")
        leads = [TaskSpec(focus=f"focus {number}") for number in range(bees)]
        self.add(StepStarted(step="look", leads=leads), actor="queen")
        for number, lead in enumerate(leads, 1):
            self.add(
                BeeSpawned(bee=f"bee-{number}", role="scout", lead=lead, brief=""),
                actor="queen",
            )

    def add(self, *payloads, actor="board", at=0):
        for data in payloads:
            self.batch.add(self.session, Lane(actor), data, None, START + timedelta(seconds=at))

    def note(self, bee="bee-1", to=(), **fields):
        """Publish a finding and deliver it."""
        id = self.board.next_id
        self.add(FindingProposed(finding=id, bee=bee, **{"text": f"claim {id}"} | fields))
        self.add(FindingPublished(finding=id), FindingOffered(finding=id, to=to))
        for receiver in to:
            status = self.board.findings[id].status
            self.add(FindingDelivered(finding=id, to=receiver, status=status, text=""))
        return id

    def retract(self, finding, by=None):
        if by:
            self.relate(by, "supersedes", finding)
        self.add(FindingRetracted(finding=finding, reason="wrong", superseded_by=by))

    def relate(self, later, relation, earlier):
        self.add(FindingRelated(finding=later, other=earlier, relation=relation))

    def exchange(self, tool, arguments, text, **result):
        """Let bee-1 make one call."""
        turn = TurnCompleted(calls=[ToolCall(id="1", tool=tool, arguments=arguments)])
        called = ToolCalled(tool=tool, arguments=arguments)
        self.add(turn, called, ToolReturned(tool=tool, text=text, **result), actor="bee-1")

    @property
    def statuses(self):
        return [finding.status for finding in self.board.findings.values()]
