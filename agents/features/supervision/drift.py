"""Every few turns, tells an actor whose calls no longer serve its task."""

from agents.core.hook import Hook
from agents.features.supervision import work
from judges.points.turn_drift import Drift, DriftState
from store.events.bee import NoticeDelivered

MOST_CALLS = 16
LONGEST_TASK = 1200

BACK_ON_COURSE = (
    "Your last calls seem to have left your task, which is:\n{task}\n"
    "If they do serve it, go on. If not, leave that work, and mention it when you reply."
)


class DriftCheck(Hook):
    async def prepare(self) -> None:
        rounds, every = self.transcript.rounds, self.session.terms.progress.drift_turns
        if not rounds or len(rounds) % every:
            return
        first, last, actor = rounds[-every][0].turn, rounds[-1][0].turn, self.journal.actor
        # Calls from before the user's last message served another wish.
        asked = max(
            [self.session.steering.job_began(actor), *self.transcript.notices["instruction"]]
        )
        if first < asked or work.times_told(self.transcript, "drift", last):
            return
        frame = await self.frame()
        wanted = [frame.goal, *(each.text for each in (*frame.corrections, *frame.subgoals))]
        calls = [each for calls in rounds[-every:] for each in calls][-MOST_CALLS:]
        state = DriftState(
            calls=tuple(map(work.described, calls)),
            task=work.abridged(self.task, LONGEST_TASK),
            goal=work.abridged("\n".join(wanted), LONGEST_TASK),
        )
        subject = f"{actor} turn {last}"
        if (
            await self.context.judges.ask_if_enabled(self.journal, Drift, state, subject, last)
        ).decision:
            notice = NoticeDelivered(kind="drift", text=BACK_ON_COURSE.format(task=state.task))
            await self.journal.record((notice, last))
