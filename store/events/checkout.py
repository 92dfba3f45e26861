"""Events of the user's own checkout, in which the queen of a chat works."""

from store.events.bee import Change
from store.events.event import Payload


class CheckoutEvent(Payload):
    pass


class CheckoutSeen(CheckoutEvent):
    """The user's files as the queen finds them when she sets to work."""

    type = "checkout.seen"

    tree: str
    paths: tuple[str, ...] = ()
    """What has changed since she last saw them."""


class CallCutShort(CheckoutEvent):
    """What a call of the queen's had changed when it was broken off."""

    type = "checkout.cut"

    change: Change


class RewindProposed(CheckoutEvent):
    type = "rewind.proposed"

    command: str
    """What keeps failing."""
    checkpoint: str | None = None
    """None for a bee, which is told how to put its own workspace back."""


class CheckoutRewound(CheckoutEvent):
    """Recorded before the files change, so that `before` is never lost."""

    type = "checkout.rewound"

    checkpoint: str | None
    """None undoes the last rewind."""
    before: str
    after: str
    paths: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    """Files that stay as they are, since the user has changed the same lines."""
    everything: bool = False
    """It also takes back what changed while her commands ran."""


class RewindFailed(CheckoutEvent):
    """The last rewind changed no file after all."""

    type = "rewind.failed"

    reason: str
