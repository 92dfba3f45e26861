"""Events of checkout."""

from store.events.event import Payload


class CheckoutEvent(Payload):
    pass
