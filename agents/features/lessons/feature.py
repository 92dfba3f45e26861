"""What the lessons feature adds."""

from agents.core.actor_context import ActorContext
from agents.core.feature import Feature
from agents.core.hook import Hook
from agents.features.lessons.learning import hear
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
    on_message={"learn": hear},
    storage=LessonStorage(),
)
