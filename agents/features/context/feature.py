"""What the context feature adds."""

from agents.core.actor_context import ActorContext
from agents.core.feature import Feature
from agents.core.hook import Hook
from agents.features.context.admission import FilterOutput
from agents.features.context.compaction import Compaction
from agents.features.context.forgetting import ForgetStaleResults
from agents.features.context.judge_items import JudgeItems
from agents.features.context.locate import LocateFiles
from agents.features.context.recall import RECALL, OfferRecall
from agents.features.context.usage_notice import UsageNotice
from store.journal.journal import Journal


def _hooks(journal: Journal, context: ActorContext) -> list[Hook]:
    """Return the hooks, ordered from the cheapest way to save space to the most costly."""
    kinds = (OfferRecall, FilterOutput, UsageNotice, ForgetStaleResults, Compaction)
    return [kind(journal, context) for kind in kinds]


FEATURE = Feature(tools=[RECALL, LocateFiles(), JudgeItems()], hooks=_hooks)
