"""The last stage of training: the heads, the list of known words and the card."""

import hashlib
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from judges.cases import corpus
from judges.cases.files import Case
from judges.evaluation.asking import Judged
from judges.evaluation.conflicts import CONFLICTS
from judges.evaluation.scores import Evaluation, evaluate
from judges.local.card import Card
from judges.local.encoders import NO_READER_VECTOR, Encoders
from judges.local.familiarity import prose_words
from judges.local.heads import Head, apply_floor, save_heads
from judges.local.inputs import Array
from judges.local.model import LocalModel
from judges.panel import Verdict
from judges.points import POINTS
from judges.points.hive_deliver import Deliver
from judges.points.hive_relate import Relate, RelateState
from judges.training.calibration import Sample, bias_towards, calibrate
from judges.training.examples import Example, Examples
from judges.training.lookalikes import lookalikes
from judges.training.variations import variations

FALSE_ALARMS = 0.07
"""The share of the tuning runs' compatible pairs that `hive.relate` may suspect."""
LOOKALIKES = 300
# Their written cases are balanced where a real board is not, so only real boards set their heads.
_FROM_BOARDS = (Relate.name, Deliver.name)
_SOUGHT: dict[str, tuple[str, ...]] = {Relate.key: CONFLICTS, Deliver.key: ("true",)}


def fit_heads(examples: Examples, reader: Mapping[str, Array], folder: Path) -> None:
    """Fit and write the heads and the known words.

    This runs the exported encoders, so that the heads allow for their quantisation.
    """
    written = _varied(corpus.written("training"))
    training = [
        *_outside_boards(written),
        *corpus.recorded("training"),
        *lookalikes(LOOKALIKES, random.Random(0)),
    ]
    tuning = [*_outside_boards(_varied(corpus.written("tuning"))), *corpus.recorded("tuning")]
    learnt, held = examples.of(training), examples.of(tuning)
    # Only the features' weights are fitted on the training cases, so those skip the reader.
    learnt_rows = [np.r_[NO_READER_VECTOR, each.input.features, 1] for each in learnt]
    held_rows = Encoders(folder).rows([each.input for each in held])
    heads = {
        name: calibrate(
            options,
            reader[name],
            _sample(name, learnt, learnt_rows),
            _sample(name, held, held_rows),
            sought=_SOUGHT.get(name),
        )
        for name, options in examples.options.items()
    }
    heads[Relate.key] = _as_a_screen(heads[Relate.key], _sample(Relate.key, held, held_rows))
    save_heads(folder / "heads.npz", heads)
    words = _known_words([*written, *training], [*examples.of(written), *learnt])
    (folder / "words.txt").write_text("\n".join(words) + "\n", "utf-8")


def write_card(folder: Path) -> tuple[Evaluation, Evaluation]:
    """Score the weights on the written and on the recorded tuning cases, and keep the scores."""
    model = LocalModel(folder)
    written = _evaluate(model, corpus.written("tuning"))
    recorded = _evaluate(model, corpus.recorded("tuning"))
    card = Card(
        digest=hashlib.sha256((folder / "heads.npz").read_bytes()).hexdigest()[:16],
        scores=_low_ends(written),
        recorded=_low_ends(recorded),
    )
    (folder / "card.json").write_text(card.model_dump_json(indent=2) + "\n", "utf-8")
    return written, recorded


def _as_a_screen(head: Head, tuning: Sample) -> Head:
    """Bias `hive.relate` towards conflicts, up to the allowed rate of false alarms.

    A model checks each suspicion, so a false alarm is cheap and a missed conflict is not.
    """
    compatible = tuning.rows[~np.isin(np.array(head.options)[tuning.labels], CONFLICTS)]
    point, state = Relate(), RelateState(later="", earlier="")

    def is_allowed(leaning: Head) -> bool:
        chances = (apply_floor(point.key, leaning.probabilities(row)) for row in compatible)
        alarms = sum(point.decide(state, {point.key: each}) in CONFLICTS for each in chances)
        return alarms <= FALSE_ALARMS * len(compatible)

    return bias_towards(head, CONFLICTS, is_allowed)


def _varied(cases: Sequence[Case]) -> list[Case]:
    return [*cases, *variations(cases, random.Random(0))]


def _outside_boards(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if case.point not in _FROM_BOARDS]


def _known_words(cases: Sequence[Case], examples: Sequence[Example]) -> list[str]:
    uses = {
        (word, case.task)
        for case, example in zip(cases, examples, strict=True)
        for text in example.input.prose
        for word in prose_words(text)
    }
    scenarios = Counter(word for word, _ in uses)
    # A rare short word, such as `de` or `es`, is likely to be common in another language.
    return sorted(word for word, count in scenarios.items() if len(word) > 2 or count >= 10)


def _sample(question: str, examples: Sequence[Example], rows: Sequence[Array]) -> Sample:
    own = [index for index, example in enumerate(examples) if question in example.labels]
    labels = np.array([examples[index].labels[question] for index in own])
    return Sample(np.array([rows[index] for index in own], np.float32), labels)


def _evaluate(model: LocalModel, cases: Sequence[Case]) -> Evaluation:
    asked = [(POINTS[case.point](), case.state) for case in cases]
    answered = zip(asked, cases, model.answer(asked, adapted={}), strict=True)
    return evaluate(
        [Judged(p, case, Verdict("local", answers)) for (p, _), case, answers in answered]
    )


def _low_ends(evaluation: Evaluation) -> dict[str, float]:
    return {each.point: round(each.score.low, 1) if each.score else 0 for each in evaluation.points}
