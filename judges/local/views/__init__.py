"""Views: functions that turn a point's state into the local judge's input.

Changing a view requires retraining. To teach the judge another point, add a view here and cases in
`judges/cases/`, then run `make train`.
"""

from collections.abc import Callable
from typing import Any, get_type_hints

from judges.core.point import State
from judges.local.inputs import Embed, Input
from judges.local.views import lessons, messages, relevance, replies, swarm, untrusted

View = Callable[[Any, Embed], Input]

_VIEWS: tuple[View, ...] = (
    swarm.publish,
    swarm.deliver,
    swarm.relate,
    swarm.routing,
    swarm.patch,
    messages.frame,
    messages.capture,
    messages.preflight,
    messages.interjection,
    lessons.merge,
    relevance.recall,
    relevance.skill,
    relevance.capability,
    relevance.locate,
    replies.completion,
    replies.continuation,
    untrusted.injection,
)
_BY_STATE = {get_type_hints(view)["state"]: view for view in _VIEWS}


def prepare(state: State, embed: Embed) -> Input:
    """Apply the view for this type of state."""
    return _BY_STATE[type(state)](state, embed)
