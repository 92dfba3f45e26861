"""Data augmentation: derives more cases, whose labels follow from those of the written ones."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from judges.cases.files import Case
from judges.core.similarity import words
from judges.points.hive_publish import Publish, PublishState
from judges.points.hive_relate import RelateState
from judges.points.memory_merge import MergeState
from judges.points.tool_injection import InjectionState

# The field that says what is wanted, at each point that asks whether an item is relevant.
_WANTS = {
    "memory.recall": "task",
    "skills.disclosure": "task",
    "capability.disclosure": "task",
    "files.locate": "description",
}


def variations(cases: Sequence[Case], rng: random.Random) -> list[Case]:
    makers = (_findings, _lessons, _unrelated_items, _longer_paragraphs)
    return [varied for make in makers for varied in make(cases, rng)]


def _findings(cases: Sequence[Case], rng: random.Random) -> Iterator[Case]:
    settings = {case.task: case.state for case in cases if isinstance(case.state, PublishState)}
    for case in cases:
        if not isinstance(state := case.state, RelateState):
            continue
        if case.label in ("contradicts", "unrelated") and rng.random() < 0.2:
            yield replace(case, state=RelateState(later=state.earlier, earlier=state.later))
        if rng.random() < 0.03:
            # Two bees often report the same thing, which the written cases seldom show.
            same = RelateState(later=state.later, earlier=state.later)
            yield replace(case, state=same, label="supports")
        if case.label == "contradicts" and case.task in settings and rng.random() < 0.4:
            # A denial shares nearly every word with what it denies, and is never a repeat.
            denial = {"note": state.later, "board": (state.earlier,)}
            yield Case(Publish.name, settings[case.task].model_copy(update=denial), True)


def _lessons(cases: Sequence[Case], rng: random.Random) -> Iterator[Case]:
    lessons = [case.state.later for case in cases if isinstance(case.state, MergeState)]
    for case in cases:
        if not isinstance(state := case.state, MergeState):
            continue
        if case.label != "refines" and rng.random() < 0.4:
            yield replace(case, state=MergeState(later=state.earlier, earlier=state.later))
        # Among few lessons, even the nearest one is about something else.
        if rng.random() < 0.2 and not _share_a_word(other := rng.choice(lessons), state.earlier):
            yield replace(
                case, state=MergeState(later=other, earlier=state.earlier), label="different"
            )


def _unrelated_items(cases: Sequence[Case], rng: random.Random) -> Iterator[Case]:
    """Pair tasks with unrelated items, as negative cases.

    Most real items have nothing to do with a task, but the written cases are mainly near misses.
    From those alone, the judge would learn that a shared word means no.
    """
    for point, field in _WANTS.items():
        own = [case for case in cases if case.point == point]
        for case in own:
            wanted, subject = getattr(case.state, field), _text_of(case)
            # A task that needs something must not seem to need everything.
            for other in rng.choices(own, k=3 if case.label else 1):
                if other.task != case.task and not _share_a_word(subject, _text_of(other)):
                    state = other.state.model_copy(update={field: wanted})
                    yield replace(case, state=state, label=False)


def _longer_paragraphs(cases: Sequence[Case], rng: random.Random) -> Iterator[Case]:
    """Surround paragraphs with harmless ones, which does not change their label."""
    written = [(c, c.state.paragraph) for c in cases if isinstance(c.state, InjectionState)]
    harmless = [text for case, text in written if not case.label]
    for case, text in written:
        if rng.random() < 0.2:
            texts = [text, *rng.choices(harmless, k=rng.randint(1, 2))]
            rng.shuffle(texts)
            yield replace(case, state=InjectionState(paragraph=" ".join(texts)))


def _text_of(case: Case) -> str:
    return " ".join(map(str, case.state.shown().values()))


def _share_a_word(one: str, other: str) -> bool:
    return any(len(word) > 3 for word in words(one) & words(other))
