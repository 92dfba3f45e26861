"""A judge's score at each point and overall."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median

import numpy as np
from pydantic import BaseModel

from judges.core.batch import BatchPoint
from judges.core.errors import CaseError
from judges.evaluation.asking import Judged
from judges.evaluation.conflicts import Screening, screening
from judges.evaluation.questions import AnswerResult, QuestionScore, answer_result, score_question
from judges.evaluation.statistics import Estimate, Numbers, bootstrap, ratio
from judges.points import POINTS
from judges.points.hive_relate import Relate

WEIGHTS = {"safety": 3, "every turn": 2}


class PointScore(BaseModel):
    """A judge's figures at one point."""

    point: str
    cases: int
    answered: int
    questions: list[QuestionScore]
    sure_share: float
    """The share of verdicts that are sure of every question."""
    sure_accuracy: Estimate | None
    median_ms: float
    cost: float
    score: Estimate | None
    """The percentage of the cost of mistakes with no judge that this judge removes."""
    screening: Screening | None = None
    """For `hive.relate` alone."""


class Evaluation(BaseModel):
    """A judge's figures over all the cases, as `hive judge eval` prints them."""

    cases: int
    tasks: int
    points: list[PointScore]
    mean_accuracy: float
    """Over the questions."""
    sure_accuracy: Estimate | None
    median_ms: float
    cost: float
    score: Estimate | None
    """The weighted score over all points. 0 is no better than no judge, and less is worse."""
    errors: list[str]
    """The first few distinct errors that the judges gave."""


def evaluate(judged: Sequence[Judged]) -> Evaluation:
    if not judged:
        raise CaseError("There are no cases to score. Give a file with one labelled case a line.")
    groups = ([each for each in judged if each.point.name == name] for name in POINTS)
    points = [_score_point(group) for group in groups if group]
    questions = [question for point in points for question in point.questions]
    return Evaluation(
        cases=len(judged),
        tasks=len({each.case.task for each in judged}),
        points=points,
        mean_accuracy=fmean(each.accuracy.value for each in questions if each.accuracy),
        sure_accuracy=_sure_accuracy(judged),
        median_ms=median(each.verdict.ms for each in judged),
        cost=sum(point.cost for point in points),
        score=_score(judged),
        errors=list(dict.fromkeys(e.verdict.error for e in judged if e.verdict.error))[:5],
    )


def _score_point(judged: Sequence[Judged]) -> PointScore:
    return PointScore(
        point=judged[0].point.name,
        cases=len(judged),
        answered=sum(each.verdict.answers is not None for each in judged),
        questions=[score_question(*each) for each in _outcomes_by_question(judged).items()],
        sure_share=fmean(map(_is_sure, judged)),
        sure_accuracy=_sure_accuracy(judged),
        median_ms=median(each.verdict.ms for each in judged),
        cost=sum(each.verdict.bill.cost for each in judged),
        score=_score(judged),
        screening=screening(judged) if isinstance(judged[0].point, Relate) else None,
    )


def _outcomes_by_question(judged: Sequence[Judged]) -> dict[str, list[AnswerResult]]:
    """Group outcomes by question. All the items of a batch point count as one question."""
    outcomes = defaultdict(list)
    for each in judged:
        for question in each.case.expected:
            name = each.point.key if isinstance(each.point, BatchPoint) else question
            outcomes[name].append(answer_result(each, question))
    return outcomes


def _is_sure(judged: Judged) -> bool:
    return bool(judged.summary()["sure"])


def _sure_accuracy(judged: Sequence[Judged]) -> Estimate | None:
    sure = [each for each in judged if _is_sure(each)]
    right = [all(answer_result(each, name).right for name in each.case.expected) for each in sure]
    return ratio([each.case.task for each in sure], right, [1] * len(sure))


def _score(judged: Sequence[Judged]) -> Estimate | None:
    """Return the percentage of the cost of mistakes that the judge saves.

    That is 100 * sum(w * (f - r)) / sum(w * f) over the points, where w is a point's weight, and f
    and r are its mean cost of mistakes with no judge and with this one.
    """
    names = list(dict.fromkeys(each.point.name for each in judged))
    weights = np.array([WEIGHTS.get(POINTS[name].kind, 1) for name in names])
    rows = np.zeros((len(judged), 3, len(names)))
    for row, each in zip(rows, judged, strict=True):
        point, case = each.point, each.case
        decisions = (point.decide(case.state, answers) for answers in (None, each.verdict.answers))
        row[:, names.index(point.name)] = [
            1,
            *(point.mistake_cost(d, case.label) for d in decisions),
        ]

    def score(sums: Numbers) -> float:
        cases, without, with_judge = sums.reshape(3, -1)
        per_case = weights / np.maximum(cases, 1)
        return float(100 * (per_case @ (without - with_judge)) / (per_case @ without))

    return bootstrap([each.case.task for each in judged], rows.reshape(len(judged), -1), score)
