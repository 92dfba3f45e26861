"""What the web feature adds."""

from agents.core.actor_context import ActorContext
from agents.core.feature import Feature
from agents.core.hook import Hook
from agents.core.tool import ToolProvider
from agents.features.web.held_back import HeldBack
from agents.features.web.injection_filter import InjectionFilter
from store.journal.journal import Journal


def _hooks(journal: Journal, context: ActorContext) -> list[Hook]:
    return [InjectionFilter(journal, context)]


def _provider() -> ToolProvider:
    from agents.features.web.provider import WebProvider

    return WebProvider()


FEATURE = Feature(hooks=_hooks, providers={"web": _provider}, projections=[HeldBack])
