"""The experiments that run a test with another release of a package, in a scratch folder."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab, ToolFailedError, call
from agents.features.triage.project.packages import RUNNERS, is_in_range, version_of
from agents.features.triage.records.cases import Suspect
from agents.features.triage.records.facts import Package
from agents.features.triage.records.runs import Conditions
from agents.features.triage.wording import code, joined

MAX_PACKAGES = 4
_STEPS_BACK = (1, 2, 4, 8)
"""Which earlier series of a package to try, counting back from the installed one."""


def package_in_error(lab: Lab) -> Experiment[Suspect | None]:
    """Try other releases of the package that the error names, unless it is the pinned one."""
    named = [each for each in (yield from _unsettled(lab)) if each.is_in_error]
    return (yield from _try_packages(lab, named[:2]))


def any_package(lab: Lab) -> Experiment[Suspect | None]:
    """Try other releases of the packages that the failing code uses."""
    has_tried = "dependency" in lab.case.tried
    packages = [x for x in (yield from _unsettled(lab)) if not (has_tried and x.is_in_error)]
    return (yield from _try_packages(lab, packages[:MAX_PACKAGES]))


def _unsettled(lab: Lab) -> Experiment[list[Package]]:
    runtime = yield from lab.runtime()
    packages = runtime.packages if runtime else ()
    return [each for each in packages if each.is_mismatched or not each.pinned]


def _try_packages(lab: Lab, packages: Sequence[Package]) -> Experiment[Suspect | None]:
    if not packages:
        return None
    if not (packages[0].installed or packages[0].is_wanted):
        # A name that the project does not ask for could be anyone's package.
        return _blame(packages[0], "Install it, and add it to the project's requirements.")
    untested = list(packages)
    advice = "No other release of it made the test pass, so look for a second cause."
    if (yield from lab.may_install(f"other releases of {joined([x.name for x in packages])}")):
        for package in packages:
            search = _ReleaseSearch(lab, package)
            if suspect := (yield from search.suspect()):
                return suspect
            if search.has_only_failed_alike:
                lab.rule_out(f"the release of {code(package.name)}")
                untested.remove(package)
    else:
        advice = "To try other releases in a scratch folder, run `hive triage --install`."
        lab.update(untried=advice)
    is_named = "dependency" in lab.case.clues.points_to
    for package in untested:
        if package.is_in_error and is_named:
            return _blame(package, advice).model_copy(update={"is_final": package.is_mismatched})
        if package.is_mismatched and package.name not in RUNNERS:
            return _blame(package, advice).model_copy(update={"is_weak": True})
    return None


def _blame(package: Package, advice: str, first_bad: str = "") -> Suspect:
    name, installed = code(package.name), package.installed
    facts = [f"{name} {installed} is installed" if installed else f"{name} is not installed"]
    if package.pinned:
        facts.append(f"{code(package.pinned_in)} pins {package.pinned}")
    if package.declared:
        verb = "allows" if package.is_in_range else "asks for"
        facts.append(f"the project {verb} {code(package.declared)}")
    which = f"the dependency {name} {first_bad or installed or 'is missing'}"
    return Suspect(
        kind="dependency",
        title=f"T{which[1:]}",
        blame=f"because of {which}" if installed else f"because {which}",
        advice=advice,
        observed=f"{joined(facts)}." + f" The first bad release is {first_bad}." * bool(first_bad),
    )


class _ReleaseSearch:
    """Looks for a release of one package with which the test passes, then for the first bad one."""

    def __init__(self, lab: Lab, package: Package) -> None:
        self._lab = lab
        self._package = package
        self._alike: list[bool] = []

    @property
    def has_only_failed_alike(self) -> bool:
        return bool(self._alike) and all(self._alike)

    def suspect(self) -> Experiment[Suspect | None]:
        package = self._package
        if package.installed is None:
            return (yield from self._added())
        releases, own = (yield from self._releases()), version_of(package.installed)
        earlier = [each for each in releases if own and (version_of(each) or own) < own]
        for release in dict.fromkeys(self._worth_trying(releases, earlier)):
            if (yield from self._passes_with(release)):
                return (yield from self._narrowed(release, earlier))
        return None

    def _added(self) -> Experiment[Suspect | None]:
        package = self._package
        releases = yield from self._releases()
        allowed = [each for each in releases if is_in_range(each, package.declared)]
        release = package.pinned or next(reversed(allowed), None)
        conditions = Conditions(added=(self._spelt(release or ""),))
        if not (release and (yield from self._lab.passes(f"Add {package.name}", conditions))):
            return None
        update = {"good": conditions, "good_words": f"with {release}", "bad_words": "without it"}
        return _blame(package, f"Install {code(self._spelt(release))}.").model_copy(update=update)

    def _releases(self) -> Experiment[list[str]]:
        python = None if self._lab.is_on_node else self._lab.suite.python
        with suppress(ToolFailedError):
            listed = yield from call("list_releases", package=self._package.name, python=python)
            assert isinstance(listed.data, list)
            return list(map(str, listed.data))
        return []

    def _worth_trying(self, releases: list[str], earlier: list[str]) -> list[str]:
        """Return the pinned release, one that the project allows, and some earlier series' last."""
        package = self._package
        allowed = [each for each in releases if is_in_range(each, package.declared)]
        likely = [package.pinned, *(() if package.is_in_range else allowed[-1:])]
        lasts = [list(group)[-1] for _, group in groupby(earlier, lambda it: it.split(".")[:2])]
        series = (package.installed or "").split(".")[:2]
        lasts = [each for each in lasts if each.split(".")[:2] != series] or lasts
        majors = [list(group)[-1] for _, group in groupby(lasts, lambda it: it.split(".")[0])]
        back = [lasts[-steps] for steps in _STEPS_BACK if steps <= len(lasts)]
        oldest = allowed[:1] if package.declared else []
        tried = [*likely, *back[:2], *reversed(majors[-3:]), *oldest, *back[2:], *earlier[-1:]]
        return [each for each in tried if each and each != package.installed]

    def _narrowed(self, good: str, earlier: list[str]) -> Experiment[Suspect]:
        """Halve the releases between a good one and the installed one."""
        package = self._package
        between = earlier[earlier.index(good) + 1 :] if good in earlier else []
        first_bad = (package.installed or "") if good in earlier else ""
        while between:
            middle = len(between) // 2
            match (yield from self._passes_with(between[middle])):
                case True:
                    good, between = between[middle], between[middle + 1 :]
                case False:
                    first_bad, between = between[middle], between[:middle]
                case None:
                    del between[middle]
        remedy = "Install the release that the project asks for"
        if first_bad and not package.is_mismatched:
            remedy = "Require " + code(f"{package.name}{'@' * self._lab.is_on_node}<{first_bad}")
        advice = f"{remedy}, or update the code for {first_bad or package.installed}."
        return _blame(package, advice, first_bad).model_copy(
            update={
                "good": Conditions(packages=(self._spelt(good),)),
                "good_words": f"with {good}",
                "bad_words": f"with {package.installed}",
            }
        )

    def _passes_with(self, release: str) -> Experiment[bool | None]:
        """Return whether the test passes with a release, or None if it could not be run with it."""
        conditions = Conditions(packages=(self._spelt(release),))
        outcome = yield from self._lab.outcome(f"Try {self._package.name} {release}", conditions)
        if outcome == "absent":
            return None
        self._alike.append(self._lab.is_same(outcome))
        return outcome == "passed"

    def _spelt(self, release: str) -> str:
        return f"{self._package.name}{'@' if self._lab.is_on_node else '=='}{release}"
