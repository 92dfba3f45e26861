"""Sends an actor back to work if it stops early, or reports unchecked edits as done.

No actor is sent back if the budget has no room for another turn, since it would lose the result
that it has. Nor is the queen while her bees are at work.
"""

from datetime import datetime

from agents.core.brains.model import has_budget
from agents.core.hook import Hook
from agents.core.side_calls import decide_one
from agents.features.supervision import activity
from judges.points.turn_completion import Completion, CompletionState
from judges.points.turn_continue import Continuation, ContinuationState
from store.events.bee import NoticeDelivered, TurnCompleted
from store.events.event import QUEEN
from store.events.progress import NudgeWeighed
from store.journal.journal import PendingEvent
from store.projections.session import Session
from store.projections.transcript import CallRecord

MAX_CONTINUATIONS = 2
MAX_REPLY_CHARACTERS = 1200
MAX_LISTED = 6

GO_ON = (
    "You stopped before the work that was asked for was done. You need no leave for that, so go on "
    "with it now. This allows nothing new: no push, publication, deletion or payment."
)
CHECK = (
    "You say that it is done, but nothing has checked it since your last edit ({paths}). Run the "
    "tests, or whatever else would show that it works. If nothing can, say that it is unchecked."
)
WHOLE_RESULT = "\nThen reply with your whole result again."


def reason_to_let_go(session: Session, actor: str) -> str:
    """Return why an actor may stop even with work left undone, or "" if there is no reason."""
    if was_told_to_stop(session, actor):
        return "It was told to stop."
    if actor == QUEEN and (
        session.swarm.working or session.swarm.spawn_requests or session.patches.in_gate
    ):
        return "Her bees are still at work."
    return ""


def was_told_to_stop(session: Session, actor: str) -> bool:
    bee = session.swarm.bees.get(actor)
    return actor in session.steering.stopped or (bee is not None and bee.dismissed)


def send_back_notice(actor: str, kind: str, text: str) -> NoticeDelivered:
    """Return the notice that sends an actor back to work.

    A bee is also asked to repeat its whole result, because only its last reply is kept.
    """
    return NoticeDelivered(kind=kind, text=text if actor == QUEEN else text + WHOLE_RESULT)


class _Nudge(Hook):
    async def nudge(self, kind: str, text: str) -> PendingEvent | None:
        """Record whether the actor can be sent back, and return the notice if so."""
        session, actor, reply = self.session, self.journal.actor, self.transcript.seq

        def weigh(now: datetime) -> NudgeWeighed:
            # With no budget for another turn, sending it back would lose its current result.
            is_spent = not has_budget(session, actor, now)
            reason = "The budget ran out." if is_spent else reason_to_let_go(session, actor)
            return NudgeWeighed(kind=kind, reason=reason)

        weighed = await decide_one(self.journal, weigh, reply)
        return None if weighed.reason else (send_back_notice(actor, kind, text), reply)


class ContinuationCheck(_Nudge):
    """Sends back an actor that a judge finds has stopped early, at most twice per message."""

    async def before_stop(self, reply: TurnCompleted) -> PendingEvent | None:
        transcript, seq = self.transcript, self.transcript.seq
        was_told_to_reply = transcript.loop_warning == len(transcript.rounds)
        is_at_limit = activity.count_notices(transcript, "continue") >= MAX_CONTINUATIONS
        if was_told_to_reply or is_at_limit or not reply.text.strip():
            return None
        state = ContinuationState(
            reply=activity.abridged(reply.text, MAX_REPLY_CHARACTERS),
            request=activity.abridged(self.task, MAX_REPLY_CHARACTERS),
        )
        subject = f"{self.journal.actor} reply {seq}"
        ruling = await self.context.judges.ask_if_enabled(
            self.journal, Continuation, state, subject, seq
        )
        return await self.nudge("continue", GO_ON) if ruling.decision else None


class CompletionCheck(_Nudge):
    """Sends back, once, an actor that says it is done without having checked its last edit."""

    async def before_stop(self, reply: TurnCompleted) -> PendingEvent | None:
        began, seq = self.session.steering.job_began(self.journal.actor), self.transcript.seq
        if activity.count_notices(self.transcript, "completion", began):
            return None
        calls = list(activity.latest_calls(self.transcript, began))
        edited = [*dict.fromkeys(path for each in calls for path in activity.changed_by(each))]
        if not edited:
            return None
        last = next(place for place, each in enumerate(calls) if activity.changed_by(each))
        # A command that edits may go on to check its own edit.
        later = calls[: last + bool(activity.command_of(calls[last]))]
        state = CompletionState(
            reply=activity.abridged(reply.text, MAX_REPLY_CHARACTERS),
            edited=tuple(edited[:MAX_LISTED]),
            since_edit=tuple(map(activity.describe_call, reversed(_most_relevant(later)))),
        )
        subject = f"{self.journal.actor} reply {seq}"
        ruling = await self.context.judges.ask_if_enabled(
            self.journal, Completion, state, subject, seq
        )
        if not ruling.decision:
            return None
        return await self.nudge("completion", CHECK.format(paths=", ".join(state.edited)))


def _most_relevant(calls: list[CallRecord]) -> list[CallRecord]:
    """Keep the newest few calls. Commands come first, so reads cannot displace a check."""
    kept = sorted(calls, key=lambda each: not activity.runs_something(each))[:MAX_LISTED]
    return [each for each in calls if each in kept]
