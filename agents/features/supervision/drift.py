"""Reminds an actor of its task when its recent calls no longer serve it."""

from agents.core.hook import Hook
from agents.features.supervision import activity
from judges.points.turn_drift import Drift, DriftState
from store.events.bee import NoticeDelivered

MAX_CALLS = 16
MAX_TASK_CHARACTERS = 1200

BACK_ON_COURSE = (
    "Your last calls seem to have left your task, which is:\n{task}\n"
    "If they do serve it, go on. If not, leave that work, and mention it when you reply."
)


class DriftCheck(Hook):
    """Asks a judge about the latest calls, every `progress.drift_turns` turns."""

    async def prepare(self) -> None:
        rounds, every = self.transcript.rounds, self.session.terms.progress.drift_turns
        if not rounds or len(rounds) % every:
            return
        first, last, actor = rounds[-every][0].turn, rounds[-1][0].turn, self.journal.actor
        # Calls from before the user's last message served a different request.
        asked = max(
            [self.session.steering.job_began(actor), *self.transcript.notices["instruction"]]
        )
        if first < asked or activity.count_notices(self.transcript, "drift", last):
            return
        frame = await self.frame()
        wanted = [frame.goal, *(each.text for each in (*frame.corrections, *frame.subgoals))]
        calls = [each for calls in rounds[-every:] for each in calls][-MAX_CALLS:]
        state = DriftState(
            calls=tuple(map(activity.describe_call, calls)),
            task=activity.abridged(self.task, MAX_TASK_CHARACTERS),
            goal=activity.abridged("\n".join(wanted), MAX_TASK_CHARACTERS),
        )
        subject = f"{actor} turn {last}"
        if (
            await self.context.judges.ask_if_enabled(self.journal, Drift, state, subject, last)
        ).decision:
            notice = NoticeDelivered(kind="drift", text=BACK_ON_COURSE.format(task=state.task))
            await self.journal.record((notice, last))
