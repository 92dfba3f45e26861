"""The local judge's inference: synchronous functions from states to answers."""

import threading
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from judges.core.point import AnyPoint, State
from judges.core.questions import Answers, Probabilities, Question
from judges.core.similarity import highest, word_similarities
from judges.local.card import WEIGHTS
from judges.local.encoders import Encoders
from judges.local.familiarity import familiarity
from judges.local.heads import Head, apply_floor, load_heads

# Embeddings find a paraphrase; shared words tell two findings about different files apart.
WORD_OVERLAP_WEIGHT = 0.5
# An answer's weight on unfamiliar text: enough to rank the options, too little to be sure.
MIN_TRUST = 0.1
# The judge knows nothing of a user's own option, so it cannot be sure that another is better.
MAX_TRUST_WITH_UNKNOWN_OPTIONS = 0.35


class LocalModel:
    """The encoders, heads and known words in one folder of weights."""

    def __init__(self, folder: Path) -> None:
        self.encoders = Encoders(folder)
        self.heads = load_heads(folder / "heads.npz")
        self._known = frozenset((folder / "words.txt").read_text("utf-8").split())

    def answer(
        self, asked: Sequence[tuple[AnyPoint, State]], adapted: Mapping[str, Head]
    ) -> list[Answers]:
        """Answer each point's questions. A head in `adapted` replaces the shipped one."""
        heads = {**self.heads, **adapted}
        inputs = self.encoders.inputs([state for _, state in asked])
        answers = []
        for (point, state), seen, row in zip(
            asked, inputs, self.encoders.rows(inputs), strict=True
        ):
            known = min((familiarity(text, self._known) for text in seen.prose), default=1)
            trust = max(known, MIN_TRUST)
            answers.append(
                {
                    name: _fit_to(
                        question, apply_floor(name, heads[name].probabilities(row)), trust
                    )
                    for name, question in point.questions(state).items()
                }
            )
        return answers

    def nearest(self, text: str, candidates: Mapping[str, str], count: int) -> list[str]:
        """Return the ids of the most similar candidates, by embeddings and shared words."""
        vectors = self.encoders.embed([text, *candidates.values()])
        trust = familiarity(text, self._known)
        cosines, shared = vectors[1:] @ vectors[0], word_similarities(text, candidates)
        scores = {
            key: trust * float(cosine) + WORD_OVERLAP_WEIGHT * shared[key]
            for key, cosine in zip(candidates, cosines, strict=True)
        }
        return highest(scores, count)


def shipped_model() -> LocalModel:
    """Load the weights that ship with hive, once per process."""
    with _LOADING:
        return _model_in(WEIGHTS)


_LOADING = threading.Lock()
_model_in = cache(LocalModel)


def _fit_to(question: Question, learnt: Probabilities, trust: float) -> Probabilities:
    """Map a head's probabilities onto the question's options, flatter the lower `trust` is."""
    offered = {option: learnt.get(option, 0.0) for option in question.options}
    if not offered.keys() <= learnt.keys():
        trust = min(trust, MAX_TRUST_WITH_UNKNOWN_OPTIONS)
    if "other" in offered:
        offered["other"] += sum(p for option, p in learnt.items() if option not in offered)
    flat = (1 - trust) / len(offered)
    return {option: min(round(trust * p + flat, 4), 1.0) for option, p in offered.items()}
