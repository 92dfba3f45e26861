"""The three kinds of question, and the validation of judges' answers to them."""

from collections.abc import Mapping
from dataclasses import dataclass

from judges.core.errors import NoAnswerError

Probabilities = dict[str, float]
"""Option -> probability. The options of a yes/no question are "true" and "false"."""

Answers = dict[str, Probabilities]
"""Question name -> probabilities. Plain JSON, so that it can be recorded and replayed."""

# Services round each probability, so their sum is only near 1.
SUM_TOLERANCE = 0.1


@dataclass(frozen=True)
class YesNo:
    """A yes/no question. `yes` and `no` describe when each answer is right."""

    instructions: str
    yes: str
    no: str

    @property
    def options(self) -> Mapping[str, str]:
        return {"true": self.yes, "false": self.no}


@dataclass(frozen=True)
class Choice:
    """A multiple-choice question."""

    instructions: str
    options: Mapping[str, str]
    """Option -> when to choose it. One of them is a catch-all, such as `other`."""


@dataclass(frozen=True)
class Score:
    """A question whose options are ordered levels."""

    instructions: str
    options: Mapping[str, str]
    """Level -> what it means, lowest first."""


Question = YesNo | Choice | Score
Questions = Mapping[str, Question]


def best(probabilities: Mapping[str, float]) -> str:
    """Return the likeliest option."""
    return max(probabilities, key=probabilities.__getitem__)


def yes_no(yes: object) -> Probabilities:
    """Return both options' probabilities, given that of yes."""
    probability = _probability(yes)
    return {"true": probability, "false": round(1 - probability, 12)}


def validate(questions: Questions, reply: object) -> Answers:
    """Return a reply as `Answers`, or raise `NoAnswerError` if any part of it is invalid.

    An option that the reply leaves out has probability 0.
    """
    if not isinstance(reply, Mapping):
        raise NoAnswerError("the reply is not an object")
    return {name: _validate_one(name, questions[name], reply.get(name)) for name in questions}


def _validate_one(name: str, question: Question, given: object) -> Probabilities:
    if not isinstance(given, Mapping) or not given:
        raise NoAnswerError(f"the reply does not answer '{name}'")
    if not given.keys() <= question.options.keys():
        raise NoAnswerError(f"the answer to '{name}' is not among its options")
    probabilities = {option: _probability(given.get(option, 0)) for option in question.options}
    if abs(sum(probabilities.values()) - 1) > SUM_TOLERANCE:
        raise NoAnswerError(f"the probabilities for '{name}' do not add up to 1")
    return probabilities


def _probability(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise NoAnswerError("a probability is not a number from 0 to 1")
    return float(value)
