"""A view turns one point's state into the local judge's input. Changing one means retraining."""

from collections.abc import Callable
from typing import Any, get_type_hints

from judges.core.point import State
from judges.local.inputs import Input, Meanings
from judges.local.views import lessons, messages, outside, relevance, replies, swarm

View = Callable[[Any, Meanings], Input]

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
    outside.injection,
)
_BY_STATE = {get_type_hints(view)["state"]: view for view in _VIEWS}


def prepare(state: State, meanings: Meanings) -> Input:
    return _BY_STATE[type(state)](state, meanings)
