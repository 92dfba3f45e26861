"""Tells the queen of a chat what has happened to the user's files while she was not looking."""

from collections.abc import Iterator, Sequence

from agents.hooks.hook import Hook
from agents.observing import observe
from agents.reach import Reach
from agents.tools.tool import Output
from agents.workspace.in_place import InPlace
from store.events import Change, NoticeDelivered
from store.events.checkout import CheckoutSeen
from store.journal import Draft

MOST_NAMED = 30


class CheckoutNews(Hook):
    async def prepare(self) -> None:
        checkout = self.session.checkout
        if checkout.seen_at > self.session.steering.engaged_at:
            return

        async def look(reach: Reach) -> Output:
            assert isinstance(reach.workspace, InPlace)
            change = await reach.workspace.changed_since(checkout.tree)
            return Output("", change.model_dump(mode="json", include={"tree", "paths"}))

        seen = await observe(self.journal, self.kit.world, "checkout", look)
        change = Change(tree=checkout.tree) if seen.failed else Change.model_validate(seen.data)
        await self.journal.decide(lambda _: self._news(change))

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
