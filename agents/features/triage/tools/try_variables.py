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
        # The search takes many runs, so one test stands for all that have ended as it did.
        kinds = {test: (errors[test], with_all[test], without.get(test)) for test in errors}
        samples = {kind: test for test, kind in kinds.items()}.values()
        self._keep_only([test for test in errors if test in samples])
        before = await self._steady([], {t: each for t, each in before.items() if t in samples})
        changed = await self._steady(names, {test: changed[test] for test in before})
        needed = await self._fewest([], names, changed) if changed else []
        lacking = {kinds[test] for test in await self._steady(needed, changed)}
        return VariablesTried(
            tests=tuple(test for test in errors if kinds[test] in lacking),
            needed=tuple(needed) if lacking else (),
            unchanged=tuple(t for t in errors if with_all[t] == errors[t]) if lacking else (),
            unclear=tuple(unclear),
            cleared=tuple(filter(self._workspace.access.is_self_contained, names)),
        )

    def _keep_only(self, tests: Sequence[str]) -> None:
        errors = {test: self._asked.errors[test] for test in tests}
        update = {"tests": tuple(tests), "watch": tuple(tests), "errors": errors}
        self._asked = self._asked.model_copy(update=update)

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
