"""Whether an item bears on a task: a lesson, a skill, a capability or a file."""

import re

import numpy as np

from judges.core.similarity import words
from judges.local.inputs import Input, Meanings, distance, features, pair, share
from judges.local.paths import KINDS
from judges.local.text import both_ends, plain
from judges.points.capability_disclosure import CapabilityState
from judges.points.files_locate import LocateState
from judges.points.memory_recall import RecallState
from judges.points.skills_disclosure import SkillState

ITEM_CHARACTERS = 300
SAME_SUBJECT = 0.25
_ABOUT_TESTS = re.compile(r"\b(test|spec|fixture|mock|e2e)", re.IGNORECASE)


def recall(state: RecallState, meanings: Meanings) -> Input:
    return _bearing("recall", state.lesson, state.task, meanings)


def skill(state: SkillState, meanings: Meanings) -> Input:
    return _bearing("skill", state.skill, state.task, meanings)


def capability(state: CapabilityState, meanings: Meanings) -> Input:
    return _bearing("tools", state.capability, state.task, meanings)


def locate(state: LocateState, meanings: Meanings) -> Input:
    file = f"{state.path}: {state.outline}"[:ITEM_CHARACTERS]
    sought, whole, path = meanings([state.description, file, state.path])
    is_test = bool(KINDS["test"].search(state.path))
    numbers = [
        *_closeness(file, state.description, meanings),
        sought @ path,
        share(state.description, state.path),
        (is_test != bool(_ABOUT_TESTS.search(state.description))) / 2,
        *(bool(KINDS[kind].search(state.path)) / 2 for kind in ("doc", "fixture", "migration")),
    ]
    texts = pair(f"locate {distance(sought @ whole)}", file, state.description)
    return Input(texts, features(numbers), (state.description,))


def _bearing(cue: str, item: str, task: str, meanings: Meanings) -> Input:
    item, task = item[:ITEM_CHARACTERS], both_ends(task)
    offered, wanted = meanings([item, task])
    # What kind of task it is counts only for an item on its subject, or one need would open all.
    on_subject = np.clip(offered @ wanted / SAME_SUBJECT, 0, 1)
    row = features(_closeness(item, task, meanings), wanted * on_subject)
    return Input(pair(f"{cue} {distance(offered @ wanted)}", item, task), row, (item, task))


def _closeness(item: str, task: str, meanings: Meanings) -> list[float]:
    """A word in common may have two senses, so the two are also compared without such words."""
    shared = {word for word in words(item) & words(task) if len(word) > 3}
    offered, wanted, bare_item, bare_task = meanings(
        [item, task, _without(item, shared), _without(task, shared)]
    )
    cosine = offered @ wanted
    levels = [cosine, min(cosine, 0.15) * 2, max(cosine - 0.35, 0) * 2]
    bare = [bare_item @ wanted, offered @ bare_task, bare_item @ bare_task]
    return [*levels, *bare, share(task, item)]


def _without(text: str, stems: set[str]) -> str:
    if not stems:
        return text
    return " ".join(word for word in plain(text).split() if not words(word) & stems)
