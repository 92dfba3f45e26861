"""The progress of a playbook: its bees, and the pending work of the queen and board manager."""

from collections import deque
from dataclasses import dataclass

from store.events.bee import (
    BeeFinished,
    BeeSpawned,
    BeeWoken,
    ToolCalled,
    ToolReturned,
    TurnCompleted,
    TurnStarted,
)
from store.events.dispute import ConflictsAnswered, ConflictsAsked, ConflictSuspected, Pair
from store.events.event import QUEEN, Event, is_outside
from store.events.finding import (
    FindingChecked,
    FindingOffered,
    FindingProposed,
    FindingRelated,
    FindingRestored,
    FindingRetracted,
    FindingWithheld,
)
from store.events.patch import PatchAnswered, PatchCollected, PatchJudged, TrialRan
from store.events.playbook import Playbook, Role, TaskSpec
from store.events.session import EpochOpened, InstructionGiven, SessionFinished
from store.events.swarm import (
    BeeRequested,
    QueenAsked,
    ReportWritten,
    StepStarted,
    SwarmContinued,
    SwarmDismissed,
)
from store.projections.board import Board
from store.projections.finding import Finding, pair_of
from store.projections.messages import Message
from store.projections.steering import Steering


@dataclass(eq=False)
class Bee:
    """The state of one bee."""

    name: str
    role: Role
    lead: TaskSpec
    goal: str
    """The swarm's goal when the bee was spawned."""
    agent: str | None = None
    """The outside agent that plays it, if one does."""
    finish: BeeFinished | None = None
    finished_at: int = 0
    dismissed: bool = False
    wakings: int = 0
    """How many times it was woken because of findings."""

    @property
    def status(self) -> str:
        return self.finish.status if self.finish else "working"

    @property
    def reason(self) -> str:
        """Why it stopped or failed. The rest of a probe's result is what it had found."""
        result = self.finish.result if self.finish else ""
        return result.partition("\n\n")[0] if self.role.probe else result

    @property
    def reads_the_board(self) -> bool:
        """Whether it is offered new findings. A probe gets only those that its task names."""
        return self.finish is None and self.role.probe is None


@dataclass(frozen=True)
class BoardJob:
    """A finding for the board manager to publish or offer. Its receivers are fixed when queued."""

    finding: Finding
    receivers: tuple[Bee, ...]
    is_new: bool
    """False for an earlier finding that is to be offered to a bee that came later."""


@dataclass(frozen=True)
class SpawnRequest:
    """The tasks that one event asked for, and that have no bee yet."""

    seq: int
    leads: deque[TaskSpec]


class Swarm:
    """The state of a session's steps and bees, and the queues of work that coordinates them."""

    def __init__(self, playbook: Playbook, board: Board, steering: Steering) -> None:
        self._steering = steering
        self._playbook = playbook
        self._board = board
        self.bees: dict[str, Bee] = {}
        self.steps: dict[str, list[Bee]] = {}
        """The bees of each step that has started."""
        self.left_out: list[str] = []
        """The foci that got no bee because of `max_bees`."""
        self.spawn_requests: deque[SpawnRequest] = deque()
        self.headcount = 0
        """How many bees have been spawned or requested, except helping probes."""
        self.settlers = 0
        """How many bees have been requested to settle disputes."""
        self.settling: set[Pair] = set()
        """The disputes that have had a settler since they were last opened."""
        self.suspicions: dict[Pair, None] = {}
        """The suspected conflicts that the model has yet to be asked about, in order."""
        self.confirming: tuple[int, ConflictsAsked] | None = None
        """The open question to the model about suspected conflicts, with its `seq`."""
        self.board_jobs: deque[BoardJob] = deque()
        self.asked: QueenAsked | None = None
        """What the queen has been asked and has not yet answered."""
        self.has_news = False
        """A bee has finished since the queen was last asked."""
        self.findings_when_asked = 0
        """How many findings there were when the queen was last asked."""
        self.dismissal: str | None = None
        """The answer for which the queen dismissed the bees, if she has."""
        self.report: ReportWritten | None = None
        self.report_is_current = False
        self.trees: dict[str, str] = {}
        """The git tree of the files of each actor that has run a tool that changes files."""
        self.checkpoints: set[str] = set()
        """Every git tree that a workspace or a trial has had. A fork must keep them."""

    @property
    def working(self) -> list[Bee]:
        return [bee for bee in self.bees.values() if bee.finish is None]

    @property
    def has_pending_work(self) -> bool:
        """Whether the board manager has a finding or conflict to handle, or a task needs a bee."""
        return bool(self.board_jobs or self.spawn_requests or self.suspicions or self.confirming)

    @property
    def has_work_left(self) -> bool:
        """Whether resuming a session that is done would do anything."""
        lacks_report = not self.report_is_current or bool(self.report and self.report.missing)
        return lacks_report or any(map(self.was_cut_short, self.bees.values()))

    def undermined(self, bee: Bee) -> list[Finding]:
        """Return the retracted or doubted findings that a bee's result depends on."""
        basis = map(self._board.findings.__getitem__, bee.finish.rests_on if bee.finish else ())
        return [finding for finding in basis if finding.status in ("retracted", "doubted")]

    def undermined_except_by_queen(self, bee: Bee) -> list[Finding]:
        """Like `undermined`, without what the queen retracted: she has allowed for that."""

        def is_hers(finding: Finding) -> bool:
            below = map(self._board.findings.__getitem__, finding.doubted_because_of)
            causes = [finding] if finding.retraction or finding.is_stale else below
            return all(each.retraction and each.retraction.by == QUEEN for each in causes)

        return [finding for finding in self.undermined(bee) if not is_hers(finding)]

    def can_read_again(self, bee: Bee) -> bool:
        """Whether a bee has finished, and can be woken for a message."""
        return bee.status == "done" and not (bee.role.probe or bee.name in self._steering.stopped)

    def missed_by(self, bee: Bee) -> Message | None:
        """Return a message that a finished bee has not read, and should be woken for."""
        if not self.can_read_again(bee):
            return None
        unread = (
            each for each in self._steering.undelivered(bee.name) if each.given.kind == "message"
        )
        for each in unread:
            # A message to everyone counts if it came before this bee finished, as it may have
            # during its last turn.
            if each.given.to or each.seq < bee.finished_at or bee.name in (each.given.wakes or ()):
                return each
        return None

    def apply(self, event: Event) -> None:
        match data := event.data:
            case TurnStarted() | TurnCompleted() | ToolCalled():
                pass  # These are frequent, and change nothing here.
            case ToolReturned():
                if data.change:
                    self.trees[event.actor] = data.change.tree
                    self.checkpoints.add(data.change.tree)
            case PatchCollected():
                self.trees[event.actor] = data.tree
                self.checkpoints.add(data.tree)
            case TrialRan(tree=str() as tree):
                self.checkpoints.add(tree)
            case BeeSpawned():
                self._spawn(data)
            case BeeFinished():
                self.bees[event.actor].finish = data
                self.bees[event.actor].finished_at = event.seq
                self.has_news, self.report_is_current = True, False
            case BeeWoken():
                self._wake(self.bees[event.actor], data)
            case FindingProposed(origins=()):
                receivers = [
                    b for b in self.bees.values() if b.reads_the_board and b.name != data.bee
                ]
                self.board_jobs.append(
                    BoardJob(self._board.findings[data.finding], tuple(receivers), True)
                )
            case FindingOffered() | FindingWithheld():
                self.board_jobs.popleft()
            case ConflictSuspected():
                self.suspicions[pair_of(data.finding, data.other)] = None
            case ConflictsAsked():
                self.confirming = event.seq, data
                for pair in data.pairs:
                    del self.suspicions[pair]
            case ConflictsAnswered():
                self.confirming = None
            case FindingRelated(relation="contradicts"):
                self.settling.discard((data.other, data.finding))
            case FindingRetracted() | FindingRestored() | FindingChecked(holds=False) if is_outside(
                event.actor
            ):
                self.report_is_current = False
            case PatchJudged() | PatchAnswered() | InstructionGiven():
                self.report_is_current = False
            case EpochOpened():
                self._reopen()
            case _:
                self._follow_queen(event)

    def _follow_queen(self, event: Event) -> None:
        match data := event.data:
            case QueenAsked():
                self.asked, self.has_news = data, False
                self.findings_when_asked = len(self._board.findings)
                self.report_is_current = data.purpose == "report"
            case StepStarted():
                self.asked = None
                self.steps[data.step] = []
                self.left_out += data.left_out
                self._request_bees(event.seq, data.leads)
            case BeeRequested():
                self._request_bees(event.seq, (data.lead,))
            case SwarmContinued():
                self.asked = None
            case SwarmDismissed():
                self.asked, self.dismissal = None, data.reason
                for bee in self.working:
                    bee.dismissed = True
            case ReportWritten():
                # If something changed while the queen was writing, her report stays out of date.
                self.report_is_current |= self.asked is None
                self.asked, self.report = None, data
            case SessionFinished() if not is_outside(event.actor):
                self.asked = None

    def _request_bees(self, seq: int, leads: tuple[TaskSpec, ...]) -> None:
        if leads:
            self.spawn_requests.append(SpawnRequest(seq, deque(leads)))
            self.report_is_current = False
        self.headcount += sum(not self._playbook.is_helping_probe(lead) for lead in leads)
        self.settling.update(lead.settles for lead in leads if lead.settles)
        self.settlers += sum(bool(lead.settles) for lead in leads)

    def _spawn(self, spawned: BeeSpawned) -> None:
        self.spawn_requests[0].leads.popleft()
        if not self.spawn_requests[0].leads:
            self.spawn_requests.popleft()
        role, goal = self._playbook.roles[spawned.role], self._steering.frame.now.goal
        bee = Bee(spawned.bee, role, spawned.lead, goal, spawned.agent)
        self.bees[bee.name] = bee
        if bee.lead.step:
            self.steps[bee.lead.step].append(bee)
        if bee.lead.tree:
            self.trees[bee.name] = bee.lead.tree
        if bee.reads_the_board:
            self.board_jobs.extend(
                BoardJob(finding, (bee,), is_new=False)
                for finding in self._board.findings.values()
                if finding.status != "retracted" and finding.id not in bee.lead.findings
            )

    def _wake(self, bee: Bee, woken: BeeWoken) -> None:
        bee.finish, bee.dismissed = None, False
        bee.wakings += bool(woken.findings)

    def _reopen(self) -> None:
        """At a new epoch, retry what a budget, an outage or a wrong answer cut short.

        Bees that were dismissed go back to work if the board no longer supports the queen's answer.
        Those that the user stopped do not.
        """
        if self.dismissal and not self._board.supports(self.dismissal):
            self.dismissal = None
            for bee in self.bees.values():
                bee.dismissed = False
        for bee in self.bees.values():
            if bee.name in self._steering.stopped:
                continue
            if self.was_cut_short(bee) or (bee.status == "dismissed" and not bee.dismissed):
                bee.finish = None
        if self.report and self.report.missing and self.asked is None:
            self.report_is_current = False

    def was_cut_short(self, bee: Bee) -> bool:
        """Whether a resume restarts a bee: it was stopped, or it failed and no later step began."""
        later = (
            step for step in self._playbook.steps if step.roles and bee.lead.step in step.needs
        )
        is_passed_by = any(step.name in self.steps for step in later)
        return bee.status == "stopped" or (bee.status == "failed" and not is_passed_by)
