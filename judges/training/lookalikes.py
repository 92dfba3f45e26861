"""Generates pairs of similarly worded findings, which conflict only if their subject matches."""

import random

from judges.cases.files import Case
from judges.points.hive_relate import Relate, RelateState

_WORDINGS = (
    "{thing} sets its {quantity} to {number} {unit}",
    "In {thing} the {quantity} is {number} {unit}.",
    "The default {quantity} of {thing} is {number}.",
    "{thing} is called from {number} places.",
    "Measured {thing}: {number} {unit} a call.",
    "{thing} was last changed in release 2.{number}.",
    "{thing} {outcome} on empty input.",
    "With a negative {quantity}, {thing} {outcome}.",
    "Ran {thing} twice in a row and it {outcome}.",
)
_SHAPES = ("{0}.py", "{0}.js", "src/{0}.go", "{0}/{1}.py", "load_{0}", "`{0}_{1}()`", "test_{0}")
_NOUNS = (
    "order invoice user session parser lexer mailer upload search billing report router queue"
    " ledger stock coupon profile export token avatar"
)
_VALUES = {
    "quantity": ("timeout", "delay", "retry interval", "lifetime", "deadline", "poll period"),
    "unit": ("seconds", "ms", "minutes"),
    "number": (2, 3, 5, 8, 15, 20, 30, 45, 60, 250),
    "outcome": ("raises ValueError", "returns None", "hangs", "returns an empty list"),
}


def lookalikes(count: int, rng: random.Random) -> list[Case]:
    return [_lookalike(rng) for _ in range(count)]


def _lookalike(rng: random.Random) -> Case:
    wording, shape = rng.choice(_WORDINGS), rng.choice(_SHAPES)
    one, other, shared = rng.sample(_NOUNS.split(), 3)
    first = {name: rng.choice(values) for name, values in _VALUES.items()}
    second = first.copy()
    is_same_thing, is_same_value = rng.random() < 0.4, rng.random() < 0.2
    if not is_same_value:
        for name in ("number", "outcome"):
            second[name] = rng.choice([each for each in _VALUES[name] if each != first[name]])
    state = RelateState(
        earlier=wording.format(thing=shape.format(one, shared), **first),
        later=wording.format(thing=shape.format(one if is_same_thing else other, shared), **second),
    )
    agreement = "supports" if is_same_value else "contradicts"
    return Case(Relate.name, state, agreement if is_same_thing else "unrelated", "lookalikes")
