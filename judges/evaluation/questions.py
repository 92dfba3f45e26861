"""Accuracy, AUC and calibration for one question of a point."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from pydantic import BaseModel

from judges.core.questions import Probabilities
from judges.evaluation.asking import Judged
from judges.evaluation.statistics import Bin, Estimate, auc, calibration_error, ratio, reliability

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


class Threshold(BaseModel):
    """The share of answers that would be sure at this threshold, and their accuracy."""

    threshold: float
    share: float
    accuracy: float | None


class SureOption(BaseModel):
    """How often the judge was sure of this option, and how often it was then right."""

    cases: int
    accuracy: Estimate | None


class QuestionScore(BaseModel):
    """A judge's figures for one question."""

    question: str
    accuracy: Estimate | None
    """A case with no answer counts as wrong."""
    auc: float | None
    """The mean over the options, each against the rest."""
    calibration_error: float | None
    sure_share: float
    sure_accuracy: Estimate | None
    sure_options: dict[str, SureOption]
    sweep: list[Threshold]
    reliability: list[Bin]


@dataclass(frozen=True)
class AnswerResult:
    """The expected and the given answer to one question of one case."""

    task: str
    expected: str
    probabilities: Probabilities
    given: str | None = None
    sure: bool = False

    @property
    def right(self) -> bool:
        return self.given == self.expected

    @property
    def confidence(self) -> float:
        return self.probabilities[self.given] if self.given else 0


def answer_result(judged: Judged, question: str) -> AnswerResult:
    point, case, answers = judged.point, judged.case, judged.verdict.answers
    if answers is None:
        return AnswerResult(case.task, case.expected[question], {})
    given, probabilities = point.expected(point.answer(answers))[question], answers[question]
    # A judge that is sure of the catch-all option is not sure of the answer.
    sure = point.is_sure_of(probabilities) and probabilities[given] == max(probabilities.values())
    return AnswerResult(case.task, case.expected[question], probabilities, given, sure)


def score_question(question: str, outcomes: Sequence[AnswerResult]) -> QuestionScore:
    answered = [each for each in outcomes if each.given]
    sure = [each for each in outcomes if each.sure]
    bins = reliability([each.confidence for each in answered], [each.right for each in answered])
    by_option = {
        option: [each for each in sure if each.given == option]
        for option in sorted({each.given for each in sure if each.given})
    }
    return QuestionScore(
        question=question,
        accuracy=_accuracy(outcomes),
        auc=_mean_auc(answered),
        calibration_error=calibration_error(bins),
        sure_share=len(sure) / len(outcomes),
        sure_accuracy=_accuracy(sure),
        sure_options={
            option: SureOption(cases=len(given), accuracy=_accuracy(given))
            for option, given in by_option.items()
        },
        sweep=[_at(threshold, outcomes) for threshold in THRESHOLDS],
        reliability=bins,
    )


def _accuracy(outcomes: Sequence[AnswerResult]) -> Estimate | None:
    tasks = [each.task for each in outcomes]
    return ratio(tasks, [each.right for each in outcomes], [1] * len(outcomes))


def _mean_auc(answered: Sequence[AnswerResult]) -> float | None:
    areas = [
        auc(
            [each.probabilities.get(option, 0) for each in answered],
            [each.expected == option for each in answered],
        )
        for option in sorted({each.expected for each in answered})
    ]
    defined = [area for area in areas if area is not None]
    return fmean(defined) if defined else None


def _at(threshold: float, outcomes: Sequence[AnswerResult]) -> Threshold:
    hits = [each.right for each in outcomes if each.confidence >= threshold]
    accuracy = fmean(hits) if hits else None
    return Threshold(threshold=threshold, share=len(hits) / len(outcomes), accuracy=accuracy)
