"""The state of the user's steering: messages, the frame, stop orders and a chat's exchanges."""

from collections.abc import Mapping

from store.events.event import QUEEN, Event
from store.events.progress import GoalChecked
from store.events.session import EpochOpened, InstructionGiven, SessionStarted
from store.events.steering import (
    FrameDelivered,
    MessageHeard,
    QueenEngaged,
    QueenReplied,
    StopOrdered,
)
from store.projections.frame import Frame, FrameHistory
from store.projections.messages import Message, Messages
from store.projections.transcript import Transcript

STEERING_EVENTS = (
    FrameDelivered,
    InstructionGiven,
    MessageHeard,
    StopOrdered,
    QueenEngaged,
    QueenReplied,
    GoalChecked,
)
"""The event types that `Steering.apply` handles."""


class Steering:
    """Tracks what the user has said, and which actors have read it."""

    def __init__(self, transcripts: Mapping[str, Transcript]) -> None:
        self._transcripts = transcripts
        self.messages = Messages()
        self.frame = FrameHistory()
        self.engaged_at = 0
        """The event at which a chat's queen last started work."""
        self.is_engaged = False
        """A chat's queen has started work and not yet replied."""
        self.reply: QueenReplied | None = None
        self.frames_delivered: dict[str, Frame] = {}
        """The frame as each actor last received it."""
        self.stopped: set[str] = set()
        """The actors that the user has stopped. For the queen it lasts until she replies."""

    def job_began(self, actor: str) -> int:
        """Return the `seq` where an actor's current job began. Only a chat's queen has several."""
        return self.engaged_at if actor == QUEEN else 0

    def delivered(self, actor: str) -> list[Message]:
        """Return the user's messages that an actor has read."""
        addressed = self.messages.to(actor)
        return addressed and addressed[: self._messages_read(actor)]

    def undelivered(self, actor: str) -> list[Message]:
        addressed = self.messages.to(actor)
        return addressed and addressed[self._messages_read(actor) :]

    def must_report(self, actor: str) -> bool:
        """Whether the last message that an actor read was an order to give its result now."""
        if not any(message.given.kind == "report" for message in self.delivered(actor)[-1:]):
            return False
        # The order applies only to the job during which it was read, and not after a waking.
        notices = self._transcripts[actor].notices
        began = self.engaged_at if actor == QUEEN else max(notices["woken"], default=0)
        return notices["instruction"][-1] > began

    def apply(self, event: Event) -> None:
        match data := event.data:
            case InstructionGiven():
                self._add_instruction(event.seq, data)
            case MessageHeard():
                self.frame.apply_classified(self.messages.classify(data), data)
            case FrameDelivered():
                self.frames_delivered[event.actor] = self.frame.now
            case StopOrdered() if data.to != QUEEN or self.is_engaged:
                self.stopped.add(data.to)
            case GoalChecked(outcome="met") if event.actor == QUEEN:
                self.frame.change("until", "", event.seq)
            case QueenEngaged():
                self.is_engaged, self.engaged_at = True, event.seq
            case QueenReplied():
                self.is_engaged, self.reply = False, data
                self.stopped.discard(QUEEN)

    def open_epoch(self, seq: int, epoch: EpochOpened, criteria: list[str]) -> None:
        """Add an epoch's goal, constraints, condition and criteria to the frame."""
        if isinstance(epoch, SessionStarted) and epoch.goal:
            self.frame.change("goal", epoch.goal, seq)
            if epoch.playbook.needs_model and epoch.goal != epoch.playbook.goal:
                goal = Message(seq, InstructionGiven(text=epoch.goal), is_goal=True)
                self.messages.add(goal, is_delivered=False)
        for constraint in epoch.constraints:
            self.frame.change("constraint", constraint, seq)
        if epoch.until:
            self.frame.change("until", epoch.until, seq)
        self.frame.set_criteria(criteria, seq)

    def _messages_read(self, actor: str) -> int:
        transcript = self._transcripts.get(actor)
        return len(transcript.notices["instruction"]) if transcript else 0

    def _add_instruction(self, seq: int, given: InstructionGiven) -> None:
        if is_goal := given.kind in ("message", "until") and not self.frame.now.goal:
            self.frame.change("goal", given.text, seq)
        if given.kind in ("constraint", "lift", "until"):
            self.frame.change(given.kind, given.text, seq)
        doing = {
            actor: transcript.doing
            for actor, transcript in self._transcripts.items()
            if given.to in (None, actor) and transcript.doing
        }
        # The other kinds reach actors through the frame. A goal mode condition is also delivered as
        # a message, because it must start the work.
        is_delivered = given.kind in ("message", "report", "until") and bool(given.text)
        message = Message(seq, given, doing, is_goal, self._has_answered())
        self.messages.add(message, is_delivered=is_delivered)

    def _has_answered(self) -> bool:
        if not self.reply or self.is_engaged or self.undelivered(QUEEN):
            return False
        return self.reply.status == "done" and not self.reply.text.rstrip().endswith("?")
