"""The `try_variables` tool, which finds the withheld variables that a failure depends on.

Only a run can show one that a dependency reads. All that such a run prints or writes is discarded.
"""

from collections.abc import Sequence

from agents.core.tool import Output
from agents.features.triage.records.facts import VariablesTried
from agents.features.triage.tools.run_tests import RunArguments, RunTests, TrialRunner
from agents.features.triage.tools.scratch import ScratchTool
from agents.workspace.workspace import Workspace

_REPEATS = 4
"""How often a test must end alike, with variables and without, to count as not flaky."""

_Endings = dict[str, str]
"""For each test, `passed`, `absent` or the likeness of its error."""


class TryArguments(RunArguments):
    errors: dict[str, str]
    """The likeness of each watched test's error, without the variables."""


class TryVariables(ScratchTool[TryArguments]):
    """Run failing tests with the user's withheld variables, and name those that change an error."""

    name = "try_variables"
    arguments = TryArguments
    comes_with = "run_tests"

    def reason_to_ask(self, arguments: TryArguments) -> str | None:
        return RunTests().reason_to_ask(arguments)

    async def run(self, arguments: TryArguments, workspace: Workspace) -> Output:
        tried = VariablesTried()
        if names := workspace.surroundings.lendable():
            with workspace.surroundings.showing_ignored(arguments.provided):
                async with workspace.test_slot(alone=True):
                    tried = await _Search(arguments, workspace).among(names)
        text = ", ".join(tried.needed) or "No withheld variable is known to matter."
        return Output(text, tried.model_dump(mode="json", exclude_defaults=True))


class _Search:
    """Takes one run if no variable matters."""

    def __init__(self, arguments: TryArguments, workspace: Workspace) -> None:
        self._asked = arguments
        self._workspace = workspace

    async def among(self, names: list[str]) -> VariablesTried:
        errors, with_all = self._asked.errors, await self._endings(names)
        changed = {test: with_all[test] for test in errors if with_all[test] != errors[test]}
        without = await self._endings([]) if changed else {}
        # Such a test may have stopped short of any variable, for lack of the network.
        unclear = [test for test in changed if without[test] == changed[test] != "passed"]
        before = {t: without[t] for t in changed if without[t] not in (changed[t], "passed")}
        sample_for = await self._narrow(names, with_all, without) if before else {}
        before = await self._steady([], {t: before[t] for t in before if sample_for[t] == t})
        changed = await self._steady(names, {test: changed[test] for test in before})
        needed = await self._fewest([], names, changed) if changed else []
        lacking = await self._steady(needed, changed)
        unchanged = (t for t in errors if with_all[t] == errors[t] or without[t] == "passed")
        return VariablesTried(
            tests=tuple(test for test, sample in sample_for.items() if sample in lacking),
            needed=tuple(needed) if lacking else (),
            unchanged=tuple(unchanged) if lacking else (),
            unclear=tuple(unclear),
            cleared=tuple(filter(self._workspace.access.is_self_contained, names)),
        )

    async def _narrow(
        self, names: list[str], with_all: _Endings, without: _Endings
    ) -> dict[str, str]:
        """Go on with one sample of the tests that have ended alike, and return each test's sample.

        That makes the search's many runs short. All tests stay if a sample depends on the others.
        """
        whole, first = self._asked, dict[tuple[str, str, str], str]()
        sample_for = {
            test: first.setdefault((error, with_all[test], without[test]), test)
            for test, error in whole.errors.items()
        }
        if len(first) < len(sample_for):
            errors = {test: whole.errors[test] for test in first.values()}
            selection = {"tests": tuple(errors), "watch": tuple(errors), "errors": errors}
            self._asked = whole.model_copy(update=selection)
            for lent, expected in ((names, with_all), ([], without)):
                if not (await self._endings(lent)).items() <= expected.items():
                    self._asked = whole
                    return {test: test for test in sample_for}
        return sample_for

    async def _endings(self, names: Sequence[str]) -> _Endings:
        run = (await TrialRunner(self._asked, self._workspace, names).trial()).runs[0]
        outcomes = {test: run.outcome(test) for test in self._asked.errors}
        return {t: each if isinstance(each, str) else each.likeness for t, each in outcomes.items()}

    async def _steady(self, names: Sequence[str], expected: _Endings) -> _Endings:
        """Return those of the endings that come about every time with these variables."""
        for _ in range(_REPEATS - 1):
            if expected:
                expected = dict(expected.items() & (await self._endings(names)).items())
        return dict(sorted(expected.items()))

    async def _fewest(self, kept: list[str], names: list[str], wanted: _Endings) -> list[str]:
        """Return the fewest of `names` that, together with `kept`, bring about these endings."""
        if len(names) == 1:
            return names
        first, second = names[: len(names) // 2], names[len(names) // 2 :]
        for half in (first, second):
            if wanted.items() <= (await self._endings([*kept, *half])).items():
                return await self._fewest(kept, half, wanted)
        first = await self._fewest([*kept, *second], first, wanted)
        return [*first, *await self._fewest([*kept, *first], second, wanted)]
