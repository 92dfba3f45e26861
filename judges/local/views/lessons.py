"""The view for comparing two lessons."""

from judges.local.inputs import Embed, Input, features, pair, word_overlap
from judges.points.memory_merge import MergeState


def merge(state: MergeState, embed: Embed) -> Input:
    earlier, later = embed([state.earlier, state.later])
    cosine = earlier @ later
    growth = (len(state.later) - len(state.earlier)) / max(len(state.later + state.earlier), 1)
    numbers = [cosine, min(cosine, 0.35) * 2, max(cosine - 0.7, 0) * 2, growth]
    numbers += [word_overlap(state.earlier, state.later), word_overlap(state.later, state.earlier)]
    texts = pair("merge", state.earlier, state.later)
    return Input(texts, features(numbers, later - earlier), (state.later, state.earlier))
