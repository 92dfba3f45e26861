"""Refits the heads to a user's labels, for `hive judge train`. The encoders do not change.

A new head is kept only if, in cross-validation, it corrects clearly more labels than it breaks and
has a lower log loss than the shipped one.
"""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from judges.cases.files import Case
from judges.core.errors import CaseError
from judges.local.card import Card
from judges.local.heads import Head
from judges.local.inputs import Array
from judges.local.linear import Labels, fit, log_loss
from judges.local.model import shipped_model

MIN_LABELS = 10
FOLDS = 5
PENALTY = 3.0
# With labels that are noise, a gain of this many standard errors comes up one time in twenty.
CLEAR_GAIN = 1.64


class Adaptation(BaseModel):
    """The result of refitting one question's head."""

    point: str
    question: str
    labels: int
    before: float | None = None
    """The shipped judge's accuracy on them. None where there are too few to try."""
    after: float | None = None
    """The adapted judge's accuracy, by cross-validation."""
    kept: bool = False


class _Saved(BaseModel):
    digest: str
    weights: dict[str, list[list[float]]]


def adapt(cases: Sequence[Case], path: Path) -> list[Adaptation]:
    """Fit each question to its labels, and store at `path` the fits that beat the shipped judge."""
    model, card = shipped_model(), Card.read()
    # A case that was labelled twice keeps its latest label, and is never tested against itself.
    latest = {(c.point, str(c.state.shown())): c for c in cases if c.point in card.scores}
    rows = model.encoders.rows(model.encoders.inputs([case.state for case in latest.values()]))
    labelled = list(zip(latest.values(), rows, strict=True))
    heads, results = load_adapted(path, warn=lambda _: None), []
    for question, head in model.heads.items():
        own = [(case, row) for case, row in labelled if case.expected.get(question) in head.options]
        if own:
            result, heads_fit = _adapt_one(question, head, own)
            results.append(result)
            if heads_fit:
                heads[question] = heads_fit
    if any(result.kept for result in results):
        weights = {question: head.weights.tolist() for question, head in heads.items()}
        _save(path, _Saved(digest=card.digest, weights=weights))
    return results


def load_adapted(path: Path | None, warn: Callable[[str], None]) -> dict[str, Head]:
    """Return the adapted heads by question. Warn of a stale or unreadable file, and ignore it."""
    if path is None or not path.exists():
        return {}
    shipped = shipped_model().heads
    try:
        saved = _Saved.model_validate_json(path.read_bytes())
        if saved.digest == Card.read().digest:
            return {name: _with(shipped[name], weights) for name, weights in saved.weights.items()}
        fault = "was made for another version of it"
    except (OSError, ValueError, KeyError):
        fault = "cannot be read"
    warn(f"The local judge ignores {path}, which {fault}. Delete it, or run `hive judge train`.")
    return {}


def _with(head: Head, weights: list[list[float]]) -> Head:
    return replace(head, weights=np.array(weights, np.float32).reshape(head.weights.shape))


def _adapt_one(
    question: str, head: Head, labelled: list[tuple[Case, Array]]
) -> tuple[Adaptation, Head | None]:
    cases, rows = [case for case, _ in labelled], np.array([row for _, row in labelled])
    result = Adaptation(point=cases[0].point, question=question, labels=len(cases))
    if len(cases) < MIN_LABELS:
        return result, None
    labels = np.array([head.options.index(case.expected[question]) for case in cases])
    before, after = rows @ head.weights, np.zeros((len(rows), len(head.options)), np.float32)
    folds = _folds(cases)
    for held in (folds == fold for fold in range(FOLDS)):
        after[held] = rows[held] @ fit(rows[~held], labels[~held], head.weights, PENALTY)
    was_right, is_right = before.argmax(1) == labels, after.argmax(1) == labels
    fixed, broken = np.sum(is_right & ~was_right), np.sum(was_right & ~is_right)
    result.before, result.after = float(was_right.mean()), float(is_right.mean())
    gained = bool(fixed - broken > CLEAR_GAIN * math.sqrt(fixed + broken))
    result.kept = gained and log_loss(after, labels) < log_loss(before, labels)
    if not result.kept:
        return result, None
    return result, replace(head, weights=fit(rows, labels, head.weights, PENALTY))


def _folds(cases: Sequence[Case]) -> Labels:
    """Assign each case to a fold, keeping tasks together unless there are fewer than folds."""
    tasks, task_of = np.unique([case.task for case in cases], return_inverse=True)
    return (task_of if len(tasks) >= FOLDS else np.arange(len(cases))) % FOLDS


def _save(path: Path, saved: _Saved) -> None:
    temporary = path.with_name(f"{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.write_text(saved.model_dump_json(), "utf-8")
        temporary.replace(path)  # A running swarm sees the old file or the new, never half of one.
    except OSError as error:
        raise CaseError(f"Cannot write {path}: {error.strerror}.") from None
