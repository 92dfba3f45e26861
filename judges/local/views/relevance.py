"""Views for whether a lesson, a skill, a capability or a file is relevant to a task."""

import re

import numpy as np

from judges.core.similarity import words
from judges.local.inputs import Embed, Input, distance, features, pair, word_overlap
from judges.local.paths import KINDS
from judges.local.text import both_ends, normalise
from judges.points.capability_disclosure import CapabilityState
from judges.points.files_locate import LocateState
from judges.points.memory_recall import RecallState
from judges.points.skills_disclosure import SkillState

ITEM_CHARACTERS = 300
SAME_SUBJECT = 0.25
_ABOUT_TESTS = re.compile(r"\b(test|spec|fixture|mock|e2e)", re.IGNORECASE)


def recall(state: RecallState, embed: Embed) -> Input:
    return _relevance("recall", state.lesson, state.task, embed)


def skill(state: SkillState, embed: Embed) -> Input:
    return _relevance("skill", state.skill, state.task, embed)


def capability(state: CapabilityState, embed: Embed) -> Input:
    return _relevance("tools", state.capability, state.task, embed)


def locate(state: LocateState, embed: Embed) -> Input:
    file = f"{state.path}: {state.outline}"[:ITEM_CHARACTERS]
    sought, whole, path = embed([state.description, file, state.path])
    is_test = bool(KINDS["test"].search(state.path))
    numbers = [
        *_closeness(file, state.description, embed),
        sought @ path,
        word_overlap(state.description, state.path),
        (is_test != bool(_ABOUT_TESTS.search(state.description))) / 2,
        *(bool(KINDS[kind].search(state.path)) / 2 for kind in ("doc", "fixture", "migration")),
    ]
    texts = pair(f"locate {distance(sought @ whole)}", file, state.description)
    return Input(texts, features(numbers), (state.description,))


def _relevance(cue: str, item: str, task: str, embed: Embed) -> Input:
    item, task = item[:ITEM_CHARACTERS], both_ends(task)
    offered, wanted = embed([item, task])
    # The task's vector counts only for an item on its subject. Otherwise a task that needs
    # one item would make every item look relevant.
    on_subject = np.clip(offered @ wanted / SAME_SUBJECT, 0, 1)
    row = features(_closeness(item, task, embed), wanted * on_subject)
    return Input(pair(f"{cue} {distance(offered @ wanted)}", item, task), row, (item, task))


def _closeness(item: str, task: str, embed: Embed) -> list[float]:
    """Return similarity features, also without the shared words, which may have two senses."""
    shared = {word for word in words(item) & words(task) if len(word) > 3}
    offered, wanted, bare_item, bare_task = embed(
        [item, task, _without(item, shared), _without(task, shared)]
    )
    cosine = offered @ wanted
    levels = [cosine, min(cosine, 0.15) * 2, max(cosine - 0.35, 0) * 2]
    bare = [bare_item @ wanted, offered @ bare_task, bare_item @ bare_task]
    return [*levels, *bare, word_overlap(task, item)]


def _without(text: str, stems: set[str]) -> str:
    if not stems:
        return text
    return " ".join(word for word in normalise(text).split() if not words(word) & stems)
