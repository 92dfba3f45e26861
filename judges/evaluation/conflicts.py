"""How well `hive.relate` screens for conflicts, which are too rare for accuracy to show."""

from collections.abc import Sequence

from pydantic import BaseModel

from judges.evaluation.asking import Judged
from judges.evaluation.statistics import Estimate, ratio

CONFLICTS = ("supersedes", "contradicts")


class Screening(BaseModel):
    """How many of the conflicts were found, and how many false alarms were raised."""

    conflicts: int
    found: Estimate | None
    """The share of the conflicts that the judge's answer makes hive suspect."""
    others: int
    false_alarms: Estimate | None
    """The share of the other pairs that it makes hive suspect."""


def screening(judged: Sequence[Judged]) -> Screening:
    conflicts = [each for each in judged if each.case.label in CONFLICTS]
    others = [each for each in judged if each.case.label not in CONFLICTS]
    return Screening(
        conflicts=len(conflicts),
        found=_suspected(conflicts),
        others=len(others),
        false_alarms=_suspected(others),
    )


def _suspected(judged: Sequence[Judged]) -> Estimate | None:
    hits = [e.point.decide(e.case.state, e.verdict.answers) in CONFLICTS for e in judged]
    return ratio([each.case.task for each in judged], hits, [1] * len(judged))
