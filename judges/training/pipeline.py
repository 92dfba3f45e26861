"""The whole training run, from the committed cases to a folder of weights."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from judges.cases import corpus
from judges.evaluation.scores import Evaluation
from judges.training.examples import Examples, options_by_question
from judges.training.export import export
from judges.training.fitting import fit_heads, write_card
from judges.training.passes import passes
from judges.training.pretrained import load_meaning
from judges.training.reader import Reader


def train(cache: Path, folder: Path) -> Iterator[str]:
    """Train, yielding lines of progress. `folder` changes only once everything has worked."""
    cache.mkdir(parents=True, exist_ok=True)
    written = corpus.written("training")
    with TemporaryDirectory() as scratch:
        draft = Path(scratch)
        export(*load_meaning(), draft, "meaning")
        examples = Examples(draft, cache, options_by_question(written))
        planned = passes(written)
        reader = Reader(examples.of(planned[0][0]), examples.options)
        for number, (cases, recipe) in enumerate(planned, start=1):
            for progress in reader.learn(examples.of(cases), recipe, cache):
                yield f"pass {number} of {len(planned)}: {progress}"
        fit_heads(examples, reader.export(draft), draft)
        on_written, on_recorded = write_card(draft)
        shutil.copytree(draft, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    yield from _summary("written", on_written)
    yield from _summary("recorded", on_recorded)


def _summary(source: str, evaluation: Evaluation) -> Iterator[str]:
    for point in evaluation.points:
        right = ", ".join(f"{each.accuracy:.2f}" for each in point.questions)
        yield f"{point.point}, {source} tuning cases: {right} right"
        if screen := point.screening:
            yield f"  conflicts found {screen.found:.2f}, false alarms {screen.false_alarms:.3f}"
