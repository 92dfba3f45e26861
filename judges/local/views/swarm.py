"""Views for the points about findings, delegated tasks and patches."""

import re

from judges.core.similarity import likeness, nearest, words
from judges.local.claims import claim_features, length, subject_features
from judges.local.inputs import Embed, Input, distance, features, pair, word_overlap
from judges.local.paths import path_features, tie_features
from judges.points.hive_deliver import DeliverState
from judges.points.hive_publish import PublishState
from judges.points.hive_relate import RelateState
from judges.points.swarm_patch import PatchState
from judges.points.swarm_routing import RoutingState

BOARD_ENTRIES = 8
PATCH_FILES = 12
# Below this cosine a board entry cannot be what the note repeats, and reading it only takes time.
SAME_SUBJECT = 0.35

_CITES_A_FINDING = re.compile(r"\[F\d")


def publish(state: PublishState, embed: Embed) -> Input:
    entries = nearest(state.note, {entry: entry for entry in state.board}, BOARD_ENTRIES)
    vectors = embed([state.note, state.goal, state.focus, *entries])
    to_goal, to_focus, *to_board = vectors[1:] @ vectors[0]
    closeness, closest = max(zip(to_board, entries, strict=True), default=(0.0, ""))
    known = closest if closeness >= SAME_SUBJECT else ""
    numbers = [
        to_goal,
        to_focus,
        min(max(to_goal, to_focus), 0.25) * 4,
        *(max(closeness - level, 0) * 2 for level in (SAME_SUBJECT, 0.6, 0.8)),
        word_overlap(state.note, known),
        word_overlap(known, state.note),
    ]
    texts = pair("share", known, state.note)
    return Input(texts, features(numbers, vectors[0]), (state.note, state.focus))


def deliver(state: DeliverState, embed: Embed) -> Input:
    note, focus, goal = embed([state.note, state.focus, state.goal])
    # Everything in a swarm is about its goal, so what counts is what the two share beyond that.
    beyond_goal = note @ focus - (note @ goal) * (focus @ goal)
    numbers = [note @ focus, beyond_goal, note @ goal, focus @ goal]
    numbers += [max(note @ focus - 0.3, 0), word_overlap(state.focus, state.note)]
    own_words = {word for word in words(state.focus) - words(state.goal) if len(word) > 3}
    numbers += [likeness(state.note, state.focus), min(len(own_words & words(state.note)), 3) / 6]
    numbers += [bool(_CITES_A_FINDING.search(state.focus)) / 3, length(state.focus)]
    texts = pair(f"deliver {distance(note @ focus)}", state.note, state.focus)
    return Input(texts, features(numbers, note, focus), (state.note, state.focus))


def relate(state: RelateState, embed: Embed) -> Input:
    earlier, later = embed([state.earlier, state.later])
    cosine = earlier @ later
    numbers = [cosine, min(cosine, 0.35) * 2, max(cosine - 0.7, 0) * 2]
    numbers += [word_overlap(state.earlier, state.later), word_overlap(state.later, state.earlier)]
    numbers += [likeness(state.earlier, state.later), *subject_features(state.earlier, state.later)]
    numbers += [*claim_features(state.earlier), *claim_features(state.later)]
    # The reader was pretrained to say whether its first text entails or contradicts its second.
    texts = pair("relate", state.later, state.earlier)
    return Input(texts, features(numbers), (state.later, state.earlier))


def routing(state: RoutingState, embed: Embed) -> Input:
    return Input(pair("route", "", state.task), embed([state.task])[0], (state.task,))


def patch(state: PatchState, embed: Embed) -> Input:
    others = {file.path: file.path for file in state.files if file.path != state.path}
    siblings = nearest(state.task, others, PATCH_FILES)
    vectors = embed([state.task, state.path, *siblings])
    vectors[0] *= bool(state.task)
    own, to_task, to_path = vectors[0] @ vectors[1], *(vectors[:2] @ vectors[2:].T)
    numbers = [
        own,
        min(own, 0.25) * 2,
        own - to_task.max(initial=0),
        to_path.max(initial=0),
        # A file that is close to one that the task asks for probably belongs with it.
        (to_path * to_task).max(initial=0) * 2,
        *path_features(state),
        *tie_features(state),
        not state.task,
    ]
    prose = () if state.ties and not state.task else (state.task,)
    return Input(None, features(numbers, vectors[1]), prose)
