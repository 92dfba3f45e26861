"""Events of the user's own checkout, which the queen of a chat edits."""

from store.events.bee import Change
from store.events.event import Payload


class CheckoutEvent(Payload):
    """Base of the events from which checkpoints and rewinds are derived."""


class CheckoutSeen(CheckoutEvent):
    """Your files were snapshotted for the queen.

    This happens when the queen of a chat starts work.
    """

    type = "checkout.seen"

    tree: str
    paths: tuple[str, ...] = ()
    """The files that have changed since she last saw them."""


class CallInterrupted(CheckoutEvent):
    """An interrupted call had changed your files."""

    type = "checkout.cut"

    change: Change


class RewindProposed(CheckoutEvent):
    """hive suggested a rewind after repeated failures."""

    type = "rewind.proposed"

    command: str
    """The command that keeps failing."""
    checkpoint: str | None = None
    """None for a bee, which is told how to restore its own workspace."""


class CheckoutRewound(CheckoutEvent):
    """A rewind of your files began.

    It is recorded before the files change, so that `before` is never lost.
    """

    type = "checkout.rewound"

    checkpoint: str | None
    """None undoes the last rewind."""
    before: str
    after: str
    paths: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    """Files that are not reverted, because the user has changed the same lines."""
    everything: bool = False
    """Also revert files that changed during the queen's commands, and maybe not by them."""
    record: str = ""
    """Names the record, outside the log, of what it does to ignored files."""


class RewindFailed(CheckoutEvent):
    """The rewind failed and changed nothing."""

    type = "rewind.failed"

    reason: str
