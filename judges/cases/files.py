"""Reads case files: JSON Lines, each with a point, a state and optionally the right answer."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from pydantic import JsonValue, ValidationError

from judges.core.batch import BatchPoint
from judges.core.errors import CaseError
from judges.core.point import State
from judges.points import POINTS

MAX_LINE_BYTES = 8 * 2**20
MAX_DEPTH = 100

CASES = Path(__file__).parent
HELD_OUT = CASES / "held_out.jsonl"
"""The written test cases, made separately from the rest. Training and tuning never read them."""


@dataclass(frozen=True)
class Case:
    """One question for a point, with the right answer as `label` if it is known."""

    point: str
    state: State
    label: JsonValue = None
    task: str = ""
    """Groups related cases, which stay together in bootstrap draws and cross-validation."""

    @property
    def expected(self) -> dict[str, str]:
        """The right option for each question."""
        return POINTS[self.point]().expected(self.label)


def read_cases(path: Path, *, labelled: bool) -> list[Case]:
    """Read a case file. If `labelled`, every case must have a valid label."""
    try:
        with path.open("rb") as lines:
            return parse_cases(lines, str(path), labelled=labelled)
    except OSError as error:
        raise CaseError(f"Cannot read {path}: {error.strerror}.") from None


def parse_cases(file: IO[bytes], source: str, *, labelled: bool) -> list[Case]:
    """Parse one case per line, or raise `CaseError` with the number of the first bad line."""
    cases = []
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES + 1), b""), start=1):
        try:
            if len(line) > MAX_LINE_BYTES:
                raise ValueError(f"it is longer than {MAX_LINE_BYTES >> 20} MB")
            if text := line.decode("utf-8-sig").strip():
                cases.append(make_case(_parsed(text), f"{source}:{number}", labelled=labelled))
        except UnicodeDecodeError:
            raise CaseError(f"{source}, line {number}: not UTF-8. Save it as UTF-8.") from None
        except ValueError as error:
            raise CaseError(f"{source}, line {number}: {error}.") from None
    return cases


def _parsed(text: str) -> JsonValue:
    too_deep = ValueError(f"it is nested more than {MAX_DEPTH} deep")
    try:
        line: JsonValue = json.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise ValueError("not JSON. Write one whole object on each line") from None
    level = [line]
    for _ in range(MAX_DEPTH + 1):
        nested = (each for each in level if isinstance(each, dict | list))
        groups = (each.values() if isinstance(each, dict) else each for each in nested)
        level = [each for group in groups for each in group]
    if level:
        raise too_deep
    return line


def make_case(line: JsonValue, default_task: str, *, labelled: bool) -> Case:
    """Validate one parsed line, or raise `ValueError` naming the field that is wrong."""
    if not isinstance(line, dict) or not isinstance(line.get("state"), dict):
        raise ValueError('a case must be like {"point": "hive.relate", "state": {...}}')
    name = line.get("point")
    if not isinstance(name, str) or name not in POINTS:
        raise ValueError(f"point must be one of {', '.join(POINTS)}")
    point = POINTS[name]()
    try:
        state = point.state.model_validate(line["state"])
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise ValueError(f"state field {field!r} of {name}: {first['msg'].lower()}") from None
    if labelled:
        questions, expected = point.questions(state), point.expected(line.get("label"))
        if isinstance(point, BatchPoint) and len(expected) != len(questions):
            raise ValueError(f"label must have one answer for each of the {len(questions)} items")
        for question, option in expected.items():
            if option not in (options := questions[question].options):
                raise ValueError(f"the label's {question} must be one of {', '.join(options)}")
    task = line.get("task")
    return Case(name, state, line.get("label"), default_task if task is None else str(task))
