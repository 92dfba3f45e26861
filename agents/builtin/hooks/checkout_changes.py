"""Tells the queen of a chat what has happened to the user's files while she was not looking."""

from collections.abc import Awaitable, Callable, Iterator, Sequence

from agents.core.hook import Hook
from agents.core.tool import Output, ToolContext
from agents.core.world import observe
from agents.workspace.in_place import InPlaceWorkspace
from store.events.bee import Change, NoticeDelivered
from store.events.checkout import CallCutShort, CheckoutSeen
from store.journal.journal import PendingEvent

MOST_NAMED = 30


class CheckoutChanges(Hook):
    async def prepare(self) -> None:
        checkout = self.session.checkout
        if checkout.was_cut:
            await self.journal.record(
                CallCutShort(change=await self._look(InPlaceWorkspace.checkpoint))
            )
        if checkout.seen_at < self.session.steering.engaged_at:
            change = await self._look(lambda place: place.changed_since(checkout.tree))
            await self.journal.decide(lambda _: self._news(change))

    async def _look(self, at: Callable[[InPlaceWorkspace], Awaitable[Change]]) -> Change:
        async def look(context: ToolContext) -> Output:
            assert isinstance(context.workspace, InPlaceWorkspace)
            change = await at(context.workspace)
            return Output("", change.model_dump(mode="json", exclude={"written"}))

        seen = await observe(self.journal, self.context.world, "checkout", look)
        unchanged = Change(tree=self.session.checkout.tree)
        return unchanged if seen.failed else Change.model_validate(seen.data)

    def _news(self, change: Change) -> Iterator[PendingEvent]:
        checkout = self.session.checkout
        lines = [
            f"The user took back your changes to {_some(each.event.paths)}."
            if each.event.checkpoint
            else f"The user undid the last rewind of {_some(each.event.paths)}."
            for each in checkout.rewinds
            if each.seq > checkout.seen_at
        ]
        if change.paths and checkout.seen_at:
            lines.append(f"Changed since you last looked, so read again: {_some(change.paths)}.")
        yield CheckoutSeen(tree=change.tree, paths=change.paths)
        if lines:
            yield NoticeDelivered(kind="checkout", text="\n".join(lines))


def _some(paths: Sequence[str]) -> str:
    return ", ".join([*paths[:MOST_NAMED], *["more"] * (len(paths) > MOST_NAMED)])
