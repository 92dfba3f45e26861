"""What the diagnostics feature adds."""

from agents.core.actor_context import ActorContext
from agents.core.feature import Feature
from agents.core.hook import Hook
from agents.features.diagnostics.projection import DiagnosticsProjection
from store.journal.journal import Journal


def _hooks(journal: Journal, context: ActorContext) -> list[Hook]:
    if not journal.session.terms.diagnosed:
        return []
    from agents.features.diagnostics.delivery import DeliverDiagnostics

    return [DeliverDiagnostics(journal, context)]


FEATURE = Feature(hooks=_hooks, projections=[DiagnosticsProjection])
