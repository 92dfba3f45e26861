"""Declares the lessons feature: its tool, hooks, projection and storage."""

from agents.core.actor_context import ActorContext
from agents.core.feature import Feature
from agents.core.hook import Hook
from agents.features.lessons.learning import capture_user_rules
from agents.features.lessons.projection import LessonProjection
from agents.features.lessons.recall import RecallLessons
from agents.features.lessons.reflection import CaptureLessons
from agents.features.lessons.remember import Remember
from agents.features.lessons.storage import LessonStorage
from store.journal.journal import Journal


def _hooks(journal: Journal, context: ActorContext) -> list[Hook]:
    return [RecallLessons(journal, context), CaptureLessons(journal, context)]


FEATURE = Feature(
    tools=[Remember()],
    hooks=_hooks,
    projections=[LessonProjection],
    on_message={"learn": capture_user_rules},
    storage=LessonStorage(),
)
