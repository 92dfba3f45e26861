"""Tells the queen of a chat what has happened to the user's files while she was not looking."""

from collections.abc import Awaitable, Callable, Iterator, Sequence

from agents.hooks.hook import Hook
from agents.observing import observe
from agents.reach import Reach
from agents.tools.tool import Output
from agents.workspace.in_place import InPlace
from store.events.bee import Change, NoticeDelivered
from store.events.checkout import CallCutShort, CheckoutSeen
from store.journal import Draft

MOST_NAMED = 30


class CheckoutNews(Hook):
    async def prepare(self) -> None:
        checkout = self.session.checkout
        if checkout.was_cut:
            await self.journal.record(CallCutShort(change=await self._look(InPlace.checkpoint)))
        if checkout.seen_at < self.session.steering.engaged_at:
            change = await self._look(lambda place: place.changed_since(checkout.tree))
            await self.journal.decide(lambda _: self._news(change))

    async def _look(self, at: Callable[[InPlace], Awaitable[Change]]) -> Change:
        async def look(reach: Reach) -> Output:
            assert isinstance(reach.workspace, InPlace)
            change = await at(reach.workspace)
            return Output("", change.model_dump(mode="json", exclude={"written"}))

        seen = await observe(self.journal, self.kit.world, "checkout", look)
        unchanged = Change(tree=self.session.checkout.tree)
        return unchanged if seen.failed else Change.model_validate(seen.data)

    def _news(self, change: Change) -> Iterator[Draft]:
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
