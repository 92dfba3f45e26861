"""What the local judge looks at for each point: a pair of texts, and numbers beside them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from judges.local.paths import path_features
from judges.local.text import plain
from judges.nearest import nearest, words
from judges.point import State
from judges.points import DeliverState, PatchState, PublishState, RelateState, RoutingState

Array = NDArray[np.float32]
Meanings = Callable[[list[str]], Array]
"""One unit vector for each text."""

BOARD_ENTRIES = 8
PATCH_FILES = 12
# Below this cosine a board entry cannot be what the note repeats, and reading it only takes time.
SAME_SUBJECT = 0.35


@dataclass(frozen=True)
class Input:
    pair: tuple[str, str] | None
    """What the reader reads together, if anything. The first word tells it which point asks."""
    features: Array


def prepare(state: State, meanings: Meanings) -> Input:
    match state:
        case PublishState():
            return _publish(state, meanings)
        case DeliverState():
            return _deliver(state, meanings)
        case RelateState():
            return _relate(state, meanings)
        case RoutingState():
            return _routing(state, meanings)
        case PatchState():
            return _patch(state, meanings)
    raise TypeError(f"the local judge is not trained on {type(state).__name__}")


def prose(state: State) -> list[str]:
    """The texts that the judge must understand to answer."""
    shown = state.shown()
    return [
        str(shown[key]) for key in ("note", "focus", "later", "earlier", "task") if key in shown
    ]


def _publish(state: PublishState, meanings: Meanings) -> Input:
    entries = nearest(state.note, {entry: entry for entry in state.board}, BOARD_ENTRIES)
    vectors = meanings([state.note, state.goal, state.focus, *entries])
    to_goal, to_focus, *to_board = vectors[1:] @ vectors[0]
    closeness, closest = max(zip(to_board, entries, strict=True), default=(0.0, ""))
    known = closest if closeness >= SAME_SUBJECT else ""
    numbers = [
        to_goal,
        to_focus,
        min(max(to_goal, to_focus), 0.25) * 4,
        *(max(closeness - level, 0) * 2 for level in (SAME_SUBJECT, 0.6, 0.8)),
        _share(state.note, known),
        _share(known, state.note),
    ]
    return Input(_pair("share", known, state.note), _features(numbers, vectors[0]))


def _deliver(state: DeliverState, meanings: Meanings) -> Input:
    note, focus, goal = meanings([state.note, state.focus, state.goal])
    # Everything in a swarm is about its goal, so what counts is what the two share beyond that.
    beyond_goal = note @ focus - (note @ goal) * (focus @ goal)
    numbers = [note @ focus, beyond_goal, note @ goal, focus @ goal]
    numbers += [max(note @ focus - 0.3, 0), _share(state.focus, state.note)]
    # The reader is poor at telling subjects apart, so it is told, and left to spot the exceptions.
    distance = ("far", "off", "near", "close")[np.searchsorted([0.06, 0.16, 0.3], note @ focus)]
    pair = _pair(f"deliver {distance}", state.note, state.focus)
    return Input(pair, _features(numbers, note, focus))


def _relate(state: RelateState, meanings: Meanings) -> Input:
    earlier, later = meanings([state.earlier, state.later])
    cosine = earlier @ later
    numbers = [cosine, min(cosine, 0.35) * 2, max(cosine - 0.7, 0) * 2]
    numbers += [_share(state.earlier, state.later), _share(state.later, state.earlier)]
    return Input(_pair("relate", state.earlier, state.later), _features(numbers, later - earlier))


def _routing(state: RoutingState, meanings: Meanings) -> Input:
    return Input(_pair("route", "", state.task), meanings([state.task])[0])


def _patch(state: PatchState, meanings: Meanings) -> Input:
    others = {file.path: file.path for file in state.files if file.path != state.path}
    siblings = nearest(state.task, others, PATCH_FILES)
    vectors = meanings([state.task, state.path, *siblings])
    own, to_task, to_path = vectors[0] @ vectors[1], *(vectors[:2] @ vectors[2:].T)
    numbers = [
        own,
        min(own, 0.25) * 2,
        own - to_task.max(initial=0),
        to_path.max(initial=0),
        # A file that is close to one that the task asks for probably belongs with it.
        (to_path * to_task).max(initial=0) * 2,
        *path_features(state),
    ]
    return Input(None, _features(numbers, vectors[1]))


def _share(text: str, other: str) -> float:
    """The share of the text's longer words that the other has too."""
    own = {word for word in words(text) if len(word) > 3}
    return len(own & words(other)) / max(len(own), 1)


def _pair(cue: str, first: str, second: str) -> tuple[str, str]:
    return f"{cue} {plain(first)}".strip(), plain(second)


def _features(numbers: list[float], *vectors: Array) -> Array:
    # The heads penalise all weights alike, and a chosen number deserves more than one dimension.
    return np.concatenate([np.multiply(numbers, 3), *vectors], dtype=np.float32)
