"""The experiments, each of which looks for one kind of cause, and the order in which they run.

An experiment returns a suspect, or else None after telling the lab what it has ruled out.
"""

from collections.abc import Callable

from agents.core.brains.probe import Experiment
from agents.features.triage.experiments import (
    dependency,
    history,
    interpreter,
    needs,
    order,
    repetition,
    variation,
)
from agents.features.triage.lab import Lab
from agents.features.triage.records.cases import Case, Suite, Suspect

EXPERIMENTS: dict[str, tuple[str, Callable[[Lab], Experiment[Suspect | None]]]] = {
    "polluter": ("isolator", order.polluter),
    "earlier": ("isolator", order.earlier_test),
    "repeat": ("repeater", repetition.repeat),
    "service": ("varier", needs.service),
    "variable": ("varier", needs.variable),
    "file": ("varier", needs.file),
    "settings": ("varier", variation.settings),
    "clock": ("varier", variation.clock),
    "interpreter": ("varier", interpreter.interpreter),
    "dependency": ("varier", dependency.package_in_error),
    "packages": ("varier", dependency.any_package),
    "history": ("bisector", history.bisect),
}
"""Each experiment by name, with the role that makes it when it is a case's first."""

_UNPROMPTED = (
    "earlier", "service", "file", "settings", "clock", "variable", "interpreter", "packages",
)  # fmt: skip
_SUGGESTS_STATE = ("variable", "file")


def plan(case: Case, suite: Suite) -> list[str]:
    """Return the experiments that are left for a case, in the order in which to make them."""
    clues = case.clues.points_to
    if case.is_reported:
        names = ["settings", "repeat"]
    elif case.passes_alone:
        names = ["polluter", "repeat"]
    else:
        is_state = bool(suite.passing_order) or any(name in clues for name in _SUGGESTS_STATE)
        is_state |= "seed=" in suite.steady
        # A test that has also passed may be flaky, and then no commit can be found to blame.
        again = ["settings", "repeat"] * bool(suite.passing_steady)
        names = [*["earlier"] * is_state, *clues, *again, "history", *_UNPROMPTED]
    return [name for name in dict.fromkeys(names) if name not in case.tried]


def make(name: str, lab: Lab) -> Experiment[Suspect | None]:
    """Make one experiment, and note in the case that it has been made."""
    suspect = yield from EXPERIMENTS[name][1](lab)
    lab.update(tried=(*lab.case.tried, name))
    if suspect and not suspect.evidence:
        return suspect.model_copy(update={"evidence": lab.last_summary})
    return suspect
