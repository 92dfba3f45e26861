"""Prints a run's progress to standard error, as plain lines."""

import shlex
from contextlib import suppress
from datetime import UTC, datetime

import anyio

from hive.cli.hints import hint, program
from hive.cli.terminal import print_err
from hive.runtime.observer import RunObserver
from hive.text.events import brief, headline, summary
from hive.text.format import counted, indented, one_line
from store.events.approval import ApprovalAnswered, ApprovalRequested
from store.events.bee import (
    BeeFinished,
    BeeSpawned,
    BeeWoken,
    NoticeDelivered,
    TurnCompleted,
    TurnFailed,
)
from store.events.capability import SkillDrafted
from store.events.dispute import DisputeSettled
from store.events.event import Event
from store.events.finding import (
    CorrectionDelivered,
    FindingDelivered,
    FindingProposed,
    FindingPublished,
    FindingRelated,
    FindingRetracted,
    FindingStrengthened,
    FindingWithheld,
)
from store.events.lesson import LessonOffered, LessonsAssessed, LessonsRecalled
from store.events.patch import PatchesJoined, PatchJudged
from store.events.progress import GoalChecked, SideCallEnded
from store.events.session import SessionFinished, SessionStarted
from store.events.steering import MessageHeard
from store.events.swarm import SwarmDismissed
from store.events.verdict import VerdictRecorded
from store.journal.journal import Journal
from store.projections.session import Session

COUNTDOWN_SECONDS = 15


class LineObserver(RunObserver):
    """Prints a line for each event that the user might act on.

    With `verbose`, it adds how the swarm works: verdicts, deliveries and corrections. Turns and
    tool calls are left to `hive log`.
    """

    session: Session
    has_begun = False
    is_live_view = False
    """Whether what each bee is doing is shown apart from these lines."""
    has_countdown = False
    """Whether the seconds of a pause are counted down apart from these lines."""

    def __init__(self, *, verbose: bool = False) -> None:
        self.verbose = verbose
        self._experiments: set[str] = set()

    def begin(self, session: Session) -> None:
        self.session, self.has_begun = session, True
        self.write(f"Session {session.id}")

    def event(self, event: Event) -> None:
        has_model = self.session.started.playbook.needs_model
        line = (self._progress_line if has_model else self._probes_line)(event)
        if line := line or (_detail_line(event) if self.verbose else None):
            self.write(line)

    async def attend(self, user: Journal) -> None:
        """Count a long pause down, so that a log does not look as if the run hung."""
        shown: dict[int, int] = {}
        while True:
            await anyio.sleep(1)
            now = datetime.now(UTC)
            for pause in self.session.pauses.latest:
                left = pause.seconds_left(now)
                if left and shown.setdefault(pause.seq, left) - left >= COUNTDOWN_SECONDS:
                    shown[pause.seq] = left
                    self.write(one_line(pause.countdown(now), 160))

    def add_lesson_command(self, text: str) -> str:
        """Return the command that the user can run to add `text` as a lesson."""
        dashes = ["--"] * text.startswith("-")
        return f"{program()} lessons add " + shlex.join([*dashes, " ".join(text.split())])

    def warn(self, message: str) -> None:
        self.write(hint(f"hive: {message}"))

    def write(self, line: str) -> None:
        # The run must continue even if the pipe or terminal has closed.
        with suppress(OSError):
            print_err(line)

    def approval_prompt(self, bee: str, request: ApprovalRequested) -> str:
        """Format a request for approval. The action is never cut, as that could hide a danger."""
        id = f"{self.session.id}:{request.approval}"
        answers = f"Answer with `{program()} approve {id}` or `{program()} deny {id}`."
        who = "Triage" if self.session.role_of(bee).probe else bee
        asks = f"{who} asks ({request.approval}). {request.reason}"
        return "\n".join([asks, indented(request.action), answers])

    def _pause_line(self, event: Event) -> str | None:
        """Return one line for a pause, however many calls were turned away."""
        for pause in self.session.pauses.latest:
            if pause.seq == event.seq and (pause.count == 1 or not self.has_countdown):
                return one_line(pause.countdown(event.time), 160)
        return None

    def _probes_line(self, event: Event) -> str | None:
        """Return the line for an event of a run with no model, which tells of experiments only."""
        match data := event.data:
            case TurnCompleted(calls=(_, *_)) if self.verbose or not self.is_live_view:
                is_new = data.text not in self._experiments
                self._experiments.add(data.text)
                return one_line(data.text, 160) if is_new or self.verbose else None
            case FindingProposed() | FindingStrengthened():
                note = self.session.board.findings[data.finding].note
                return one_line(f"{data.finding}: {headline(note)}", 160)
            case FindingRetracted() | ApprovalRequested() | ApprovalAnswered() | SessionFinished():
                return self._progress_line(event)
        return None

    def _retraction_line(self, event: Event, retraction: FindingRetracted) -> str | None:
        """Return one line for a finding that proved wrong, however many bees are corrected."""
        finding = self.session.board.findings[retraction.finding]
        if not finding.published or self.session.board.restatement(finding):
            return None
        told = sum(
            each != event.actor and each in self.session.swarm.bees for each in finding.holders
        )
        line = one_line(f"{finding.id} is retracted: {retraction.reason}", 160)
        return f"{line} ({counted(told, 'bee')} told)" if told else line

    def _progress_line(self, event: Event) -> str | None:
        match data := event.data:
            case SessionStarted():
                return data.subject
            case BeeSpawned():
                who = f"{data.bee} ({data.agent})" if data.agent else data.bee
                return one_line(f"{who} starts as {data.role}: {data.lead.focus}", 160)
            case BeeFinished():
                why = "" if data.status == "done" else f": {data.result}"
                return one_line(f"{event.actor} is finished ({data.status}){why}", 160)
            case FindingProposed(origins=(origin, *_)):
                return one_line(f"{data.finding} is reused from {origin}: {data.text}", 160)
            case GoalChecked():
                outcome = data.outcome.replace("_", " ")
                return one_line(f"{event.actor}'s goal is {outcome}: {data.reason}", 160)
            case MessageHeard(changes=changes) if changes or data.ends_task:
                parts = "; ".join(f"{x.part.replace('_', ' ')}: {x.text}" for x in changes)
                ended = "The last task's constraints end. " * data.ends_task
                return one_line(ended + f"The frame takes a {parts}" * bool(changes), 160)
            case FindingPublished():
                note = self.session.board.findings[data.finding].note
                found = f"{note.bee} finds {data.finding} ({note.label}) {headline(note)}"
                return None if note.origins else one_line(found, 160)
            case FindingRetracted():
                return self._retraction_line(event, data)
            case FindingStrengthened(evidence=(_, *_)) | DisputeSettled():
                return one_line(summary(data), 160)
            case FindingRelated(relation="contradicts"):
                return f"{data.finding} contradicts {data.other}"
            case TurnFailed(is_busy=True) | SideCallEnded(is_busy=True):
                return self._pause_line(event)
            case TurnFailed(retryable=True) if data.kind != "interrupted":
                return one_line(f"{event.actor}'s call failed: {data.message}", 160)
            case PatchJudged() | PatchesJoined() | ApprovalAnswered():
                return one_line(summary(data), 160)
            case ApprovalRequested():
                return self.approval_prompt(event.actor, data)
            case LessonOffered(lesson=str(id)):
                outcome = f"{data.outcome} To drop it: `{program()} lessons retire {id}`."
                return f"A lesson for later sessions: {one_line(data.text, 160)}\n  {outcome}"
            case LessonOffered(needs_confirming=True):
                command = self.add_lesson_command(data.text)
                return f"Not kept for later sessions. If it is a rule: {command}"
            case LessonOffered(is_the_users=True):
                return one_line(data.outcome, 160)
            case LessonsAssessed(retired=retired) if retired:
                return hint(
                    f"Retired as never followed: {', '.join(retired)}. See `hive lessons restore`."
                )
            case SkillDrafted():
                return hint(f"A skill is drafted, {data.name}. See it with `hive skills drafts`.")
            case SwarmDismissed():
                return one_line(f"The queen ends the swarm: {data.reason}", 160)
            case SessionFinished(status="interrupted"):
                return f"Interrupted. Go on with `{program()} resume {event.session}`."
        return None


def _detail_line(event: Event) -> str | None:
    """Return the line for an event that only `--verbose` shows."""
    match data := event.data:
        case VerdictRecorded() if data.judge != "none":
            return brief(data, 160)
        case FindingWithheld():
            return f"{data.finding} is withheld as routine or already known"
        case FindingDelivered():
            return f"{data.finding} is delivered to {data.to}"
        case FindingRetracted():
            return one_line(f"{data.finding} is retracted: {data.reason}", 160)
        case FindingProposed(origins=()) | FindingStrengthened():
            return one_line(f"{event.actor} notes {summary(data)}", 160)
        case CorrectionDelivered():
            return f"{data.to} is corrected: {data.finding} is {data.status}"
        case BeeWoken():
            return f"{event.actor} is woken: {summary(data)}"
        case NoticeDelivered(kind="unanswered"):
            return f"{event.actor}'s reply was no whole answer, so it is asked to go on"
        case LessonsRecalled(lessons=lessons) if lessons:
            return f"{event.actor} recalls {', '.join(each.id for each in lessons)}"
    return None
