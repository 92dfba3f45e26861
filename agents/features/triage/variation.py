"""The experiment that runs failing tests in other time zones and locales, and with other seeds."""

from collections.abc import Iterator

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab
from agents.features.triage.records import Batch, BatchReport, RunConditions, Suspect
from agents.features.triage.runners.opaque import Opaque
from agents.features.triage.runners.pytest import Pytest
from agents.features.triage.wording import code

ZONES = ("UTC", "America/New_York", "Europe/Berlin", "Asia/Tokyo", "America/Los_Angeles")
RARER_ZONES = (
    "Europe/London", "America/Chicago", "America/Denver", "America/Sao_Paulo", "Europe/Moscow",
    "Asia/Kolkata", "Asia/Shanghai", "Australia/Sydney", "Pacific/Auckland", "Pacific/Honolulu",
)  # fmt: skip
SEEDS = range(8)
RARER_SEEDS = range(8, 32)

_MEANING = {"TZ": "time zone", "LC_ALL": "locale", "PYTHONHASHSEED": "hash seed"}


def vary(lab: Lab, tests: list[str], *, rarer: bool = False) -> Experiment[BatchReport]:
    """Return a suspect for each value of TZ, LC_ALL or PYTHONHASHSEED that makes tests pass.

    With `rarer`, it tries a second, less common set of values.
    """
    remaining = (yield from lab.run("See which tests fail as things are", tests)).failing(tests)
    suspects = []
    for name, value in _variations(lab, rarer):
        if not remaining:
            break
        good = RunConditions(env={name: value}, words=f"with {code(f'{name}={value}')}")
        trial = yield from lab.run(f"Try {name}={value}", remaining, good)
        if fixed := trial.passing(remaining):
            remaining = [test for test in remaining if test not in fixed]
            suspect = Suspect(
                kind="variable",
                tests=tuple(fixed),
                blame=f"because of the {_MEANING[name]} ({code(name)})",
                good=good,
                bad=_current_conditions(name, lab.batch),
                quotes=(trial.quote(fixed[0]),),
            )
            suspects.append(suspect)
    return BatchReport(batch=lab.batch, suspects=tuple(suspects))


def _variations(lab: Lab, rarer: bool) -> Iterator[tuple[str, str]]:
    batch = lab.batch
    is_python = batch.runner in (Pytest.name, Opaque.name)
    values = {
        "TZ": RARER_ZONES if rarer else ZONES,
        "LC_ALL": batch.site.locales[3:] if rarer else batch.site.locales[:3],
        "PYTHONHASHSEED": [str(seed) for seed in (RARER_SEEDS if rarer else SEEDS) if is_python],
    }
    for name, tried in values.items():
        others = [
            value for value in tried if value != _current_conditions(name, batch).env.get(name)
        ]
        for value in others[:2] if lab.is_slow else others:
            yield name, value


def _current_conditions(name: str, batch: Batch) -> RunConditions:
    """Return conditions that set the variable to the value that the tests failed under.

    The value is explicit so that the reported command reproduces the failure in any shell.
    """
    variables = batch.site.variables
    if batch.seed is not None:
        variables = variables | {"PYTHONHASHSEED": str(batch.seed)}
    if not variables.get(name):
        fallback = variables.get("LANG") if name == "LC_ALL" else None
        words = f"with {code(name)} unset" + (
            f" and {code(f'LANG={fallback}')}" if fallback else ""
        )
        return RunConditions(env={"LANG": fallback} if fallback else {}, words=words)
    return RunConditions(
        env={name: variables[name]}, words=f"with {code(f'{name}={variables[name]}')}"
    )
