"""Tells the queen of a chat which of the user's files changed since she last worked on them."""

from collections.abc import Awaitable, Callable, Iterator, Sequence

from agents.core.calls import PendingCall
from agents.core.hook import Hook
from agents.core.tool import Output, ToolContext
from agents.core.world import observe
from agents.workspace.in_place import InPlaceWorkspace
from store.events.bee import Change, NoticeDelivered
from store.events.checkout import CallInterrupted, CheckoutSeen
from store.journal.journal import PendingEvent

MAX_PATHS_LISTED = 30


class CheckoutChanges(Hook):
    """Reports the user's edits and rewinds, and records what an interrupted call changed."""

    async def before_tool(self, pending: PendingCall) -> str | None:
        if not pending.tool.read_only:
            await self._record_cut()
        return None

    async def prepare(self) -> None:
        checkout = self.session.checkout
        await self._record_cut()
        # A fork, or a rewind of an interrupted chat, can come in the middle of her work.
        since = [each.seq for each in (*checkout.rewinds[-1:], checkout.forked) if each]
        if checkout.seen_at < max([self.session.steering.engaged_at, *since]):
            change = await self._observe(lambda workspace: workspace.changed_since(checkout.tree))
            await self.journal.decide(lambda _: self._notices(change))

    async def _record_cut(self) -> None:
        if (checkout := self.session.checkout).was_cut:
            change = await self._observe(lambda each: each.interrupted_change(checkout.calls))
            await self.journal.record(CallInterrupted(change=change))

    async def _observe(self, compare: Callable[[InPlaceWorkspace], Awaitable[Change]]) -> Change:
        """Run `compare` on the checkout as a recorded observation. A failure means no change."""

        async def observation(context: ToolContext) -> Output:
            assert isinstance(context.workspace, InPlaceWorkspace)
            change = await compare(context.workspace)
            return Output("", change.model_dump(mode="json", exclude={"written"}))

        seen = await observe(self.journal, self.context.world, "checkout", observation)
        unchanged = Change(tree=self.session.checkout.tree)
        return unchanged if seen.failed else Change.model_validate(seen.data)

    def _notices(self, change: Change) -> Iterator[PendingEvent]:
        """Record the checkout's current state, and yield a notice if there is anything to tell."""
        checkout = self.session.checkout
        lines = [
            f"The user took back your changes to {list_paths(each.event.paths)}."
            if each.event.checkpoint
            else f"The user undid the last rewind of {list_paths(each.event.paths)}."
            for each in checkout.rewinds
            if each.seq > checkout.seen_at
        ]
        if change.paths and checkout.seen_at:
            lines.append(
                f"Changed since you last looked, so read again: {list_paths(change.paths)}."
            )
        yield CheckoutSeen(tree=change.tree, paths=change.paths)
        if lines:
            yield NoticeDelivered(kind="checkout", text="\n".join(lines))


def list_paths(paths: Sequence[str]) -> str:
    """Join the first few paths for a message."""
    return ", ".join([*paths[:MAX_PATHS_LISTED], *["more"] * (len(paths) > MAX_PATHS_LISTED)])
