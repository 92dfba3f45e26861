"""The local judge as a plain function of states."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from judges.core.point import AnyPoint, State
from judges.core.questions import Answers, Probabilities, Question
from judges.core.similarity import highest, overlaps
from judges.local.card import WEIGHTS
from judges.local.encoders import Encoders
from judges.local.familiarity import familiarity
from judges.local.heads import Head, cautious, load_heads

# Meaning finds a paraphrase; shared words tell two findings about different files apart.
WORDS_BESIDE_MEANING = 0.5
# What is left of an answer on foreign input: enough to rank the options, too little to be sure.
LEAST_TRUST = 0.1
# The judge knows nothing of a user's own option, so it cannot be sure that another is better.
TRUST_BESIDE_UNKNOWN_OPTIONS = 0.35


class Model:
    def __init__(self, folder: Path) -> None:
        self.encoders = Encoders(folder)
        self.heads = load_heads(folder / "heads.npz")
        self._known = frozenset((folder / "words.txt").read_text("utf-8").split())

    def answer(
        self, asked: Sequence[tuple[AnyPoint, State]], adapted: Mapping[str, Head]
    ) -> list[Answers]:
        heads = {**self.heads, **adapted}
        inputs = self.encoders.inputs([state for _, state in asked])
        answers = []
        for (point, state), seen, row in zip(
            asked, inputs, self.encoders.rows(inputs), strict=True
        ):
            known = min((familiarity(text, self._known) for text in seen.prose), default=1)
            trust = max(known, LEAST_TRUST)
            answers.append(
                {
                    name: _fit_to(question, cautious(name, heads[name].probabilities(row)), trust)
                    for name, question in point.questions(state).items()
                }
            )
        return answers

    def nearest(self, text: str, candidates: Mapping[str, str], count: int) -> list[str]:
        vectors = self.encoders.meanings([text, *candidates.values()])
        trust = familiarity(text, self._known)
        cosines, shared = vectors[1:] @ vectors[0], overlaps(text, candidates)
        scores = {
            key: trust * float(cosine) + WORDS_BESIDE_MEANING * shared[key]
            for key, cosine in zip(candidates, cosines, strict=True)
        }
        return highest(scores, count)


@cache
def shipped_model() -> Model:
    """One copy for the process, however many panels there are."""
    return Model(WEIGHTS)


def _fit_to(question: Question, learnt: Probabilities, trust: float) -> Probabilities:
    """Spread the probabilities over the options on offer, flatter the less they are trusted."""
    offered = {option: learnt.get(option, 0.0) for option in question.options}
    if not offered.keys() <= learnt.keys():
        trust = min(trust, TRUST_BESIDE_UNKNOWN_OPTIONS)
    if "other" in offered:
        offered["other"] += sum(p for option, p in learnt.items() if option not in offered)
    flat = (1 - trust) / len(offered)
    return {option: min(round(trust * p + flat, 4), 1.0) for option, p in offered.items()}
