"""One lesson beside another."""

from judges.local.inputs import Input, Meanings, features, pair, share
from judges.points.memory_merge import MergeState


def merge(state: MergeState, meanings: Meanings) -> Input:
    earlier, later = meanings([state.earlier, state.later])
    cosine = earlier @ later
    growth = (len(state.later) - len(state.earlier)) / max(len(state.later + state.earlier), 1)
    numbers = [cosine, min(cosine, 0.35) * 2, max(cosine - 0.7, 0) * 2, growth]
    numbers += [share(state.earlier, state.later), share(state.later, state.earlier)]
    texts = pair("merge", state.earlier, state.later)
    return Input(texts, features(numbers, later - earlier), (state.later, state.earlier))
