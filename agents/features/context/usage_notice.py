"""Tells a model, once, that its context is filling up."""

from agents.core.hook import Hook
from judges.points.notify_routing import NotifyRouting, NotifyState
from store.events.bee import NoticeDelivered

KIND = "context"
FILLING_UP = (
    "Your context is filling up, so older results will be cut or left out, and `recall` gets them "
    "back. Ask for small outputs, and record what you have learnt so far."
)


class UsageNotice(Hook):
    """Past `context.notify_at`, sends the notice at the time that `NotifyRouting` picks."""

    async def prepare(self) -> None:
        terms, transcript = self.session.terms, self.transcript
        threshold = (transcript.capacity(terms) or 0) * terms.context.notify_at
        if not 0 < threshold <= transcript.estimated_tokens or transcript.notices.get(KIND):
            return
        calls = transcript.last_round
        doing = "; ".join(each.summary for each in calls)
        state = NotifyState(event=FILLING_UP, doing=doing, task=self.task)
        subject = f"{self.journal.actor} {KIND}"
        ruling = await self.context.judges.ask_if_enabled(
            self.journal, NotifyRouting, state, subject, transcript.seq
        )
        is_pause = not any(each.changed for each in calls)
        if ruling.decision == "now" or (ruling.decision == "pause" and is_pause):
            await self.journal.record(NoticeDelivered(kind=KIND, text=FILLING_UP))
