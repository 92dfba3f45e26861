"""From cases to a folder of weights."""

import hashlib
import random
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from judges.asking import Judged
from judges.case_files import Case
from judges.evaluation.scores import Evaluation, evaluate
from judges.local.card import Card
from judges.local.encoders import UNREAD, Encoders
from judges.local.familiarity import prose_words
from judges.local.heads import save_heads
from judges.local.inputs import Array
from judges.local.model import Model
from judges.panel import Verdict
from judges.points import POINTS
from judges.training.calibration import Sample, calibrate
from judges.training.examples import Example, examples_of, options_by_question
from judges.training.export import coarsen_tokens, export
from judges.training.finetune import Recipe, finetune, new_heads
from judges.training.pretrained import load_meaning, load_reader
from judges.training.variations import variations

TUNING_ONE_IN = 10


def train(cases: Sequence[Case], folder: Path) -> Iterator[str]:
    """Yields lines of progress. The folder changes only once everything has worked."""
    training, tuning = split(cases)
    yield f"{len(training)} cases to train on, {len(tuning)} to tune on"
    with TemporaryDirectory() as scratch:
        draft = Path(scratch)
        yield from train_encoders(training, draft, Recipe())
        evaluation = fit_heads(training, tuning, draft)
        (draft / "reader_heads.npz").unlink()
        shutil.copytree(draft, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for point in evaluation.points:
        for question in point.questions:
            yield f"{point.point} {question.question}: {question.accuracy:.2f} right in tuning"


def split(cases: Sequence[Case]) -> tuple[list[Case], list[Case]]:
    """By scenario, and by a hash of its name, so that new cases move no old ones across."""
    tunes = {case.task: zlib.crc32(case.task.encode()) % TUNING_ONE_IN == 0 for case in cases}
    return [c for c in cases if not tunes[c.task]], [c for c in cases if tunes[c.task]]


def train_encoders(training: Sequence[Case], folder: Path, recipe: Recipe) -> Iterator[str]:
    torch.manual_seed(0)
    export(*load_meaning(), folder, "meaning")
    examples = examples_of(_varied(training), Encoders(folder).meanings)
    reader, tokenizer = load_reader(text for each in examples for text in each.input.pair or ())
    coarsen_tokens(reader)
    heads = new_heads(options_by_question(training))
    for epoch, loss in enumerate(finetune(reader, tokenizer, examples, heads, recipe), start=1):
        yield f"epoch {epoch} of {recipe.epochs}: loss {loss:.3f}"
    export(reader, tokenizer, folder, "reader")
    matrices = {
        name: np.vstack([own["weight"].T, own["bias"]])
        for name, own in ((name, head.state_dict()) for name, head in heads.items())
    }
    np.savez(folder / "reader_heads.npz", allow_pickle=False, **matrices)


def fit_heads(training: Sequence[Case], tuning: Sequence[Case], folder: Path) -> Evaluation:
    """Runs the exported encoders, so that the heads allow for their rounding."""
    encoders = Encoders(folder)
    varied = _varied(training)
    learnt, held = (examples_of(part, encoders.meanings) for part in (varied, _varied(tuning)))
    # Only the features of a training case are weighed again, so the reader need not read it.
    learnt_rows = [np.r_[UNREAD, each.input.features, 1] for each in learnt]
    held_rows = encoders.rows([each.input for each in held])
    with np.load(folder / "reader_heads.npz") as reader:
        heads = {
            name: calibrate(
                options,
                reader[name],
                _sample(name, learnt, learnt_rows),
                _sample(name, held, held_rows),
            )
            for name, options in options_by_question(training).items()
        }
    save_heads(folder / "heads.npz", heads)
    (folder / "words.txt").write_text("\n".join(_known_words(varied, learnt)) + "\n", "utf-8")
    evaluation = _evaluate(Model(folder), tuning)
    card = Card(
        digest=hashlib.sha256((folder / "heads.npz").read_bytes()).hexdigest()[:16],
        scores={p.point: round(p.score.low, 1) if p.score else 0 for p in evaluation.points},
    )
    (folder / "card.json").write_text(card.model_dump_json(indent=2) + "\n", "utf-8")
    return evaluation


def _varied(cases: Sequence[Case]) -> list[Case]:
    return [*cases, *variations(cases, random.Random(0))]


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


def _evaluate(model: Model, cases: Sequence[Case]) -> Evaluation:
    asked = [(POINTS[case.point](), case.state) for case in cases]
    answered = zip(asked, cases, model.answer(asked, adapted={}), strict=True)
    return evaluate(
        [Judged(p, case, Verdict("local", answers)) for (p, _), case, answers in answered]
    )
