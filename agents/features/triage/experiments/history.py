"""The experiment that finds the commit at which a test started to fail.

Uncommitted changes count as the newest commit. The search first uses each commit's own tests. If
that ends at a change to the tests, it takes today's tests further back, since a new test may show
an old bug. Recent commits are tried first, and those that touch the traceback's files. Last, the
commit is taken out of today's code, in case the test was mended and broken again.
"""

from dataclasses import replace
from datetime import date

from agents.core.brains.probe import Experiment
from agents.features.triage.experiments.bisection import (
    ABSENT,
    CANNOT_LOAD,
    PASSED,
    SAME,
    Bisection,
    Place,
)
from agents.features.triage.lab import Lab
from agents.features.triage.records.cases import Suspect
from agents.features.triage.records.facts import Commit
from agents.features.triage.records.runs import Conditions
from agents.features.triage.wording import code, counted, listed
from agents.testing.layout import is_test_case, is_test_side
from agents.workspace.git.fetching import NOT_FETCHED

LONG_STANDING_COMMITS, LONG_STANDING_DAYS = 20, 90
"""After both of these, a project would have noticed that one of its own tests fails."""

MAX_SEARCHES = 3

_MEND = "Mend the code, or the test if the change was meant."


def bisect(lab: Lab) -> Experiment[Suspect | None]:
    search = _HistorySearch(lab)
    suspect = yield from search.suspect()
    if suspect and search.is_good_wrong:
        observed = f"{suspect.observed} It fails at the revision that you gave as good, too."
        return suspect.model_copy(update={"observed": observed.strip()})
    return suspect


class _HistorySearch:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._bisection = Bisection(lab)
        self.is_good_wrong = False

    def suspect(self) -> Experiment[Suspect | None]:
        lab, bisection = self._lab, self._bisection
        today = Place((yield from bisection.line(lab.site.today, lab.good)), 0, Conditions())
        for _ in range(MAX_SEARCHES):
            suspect, start, broken = yield from self._search(today)
            if not (suspect and suspect.commit and broken and bisection.has_skipped(start, broken)):
                return suspect
            # Halving takes the test to have failed ever since, but it may have been mended and
            # broken again.
            remark = f"Take {suspect.commit.hash[:8]} back out of today's files"
            if (yield from lab.passes(remark, Conditions(revert=suspect.commit.hash))):
                observed = f"{suspect.observed} Taking it out of today's code makes the test pass."
                return suspect.model_copy(
                    update={"observed": observed.strip(), "earlier_passes": 1}
                )
            if not (yield from bisection.finds_a_later_pass(start, broken, suspect.commit.files)):
                return suspect
        return None

    def _search(self, today: Place) -> Experiment[tuple[Suspect | None, Place, Place | None]]:
        """Return a suspect, the place at which the search for it began, and its commit's place."""
        bisection = self._bisection
        first = oldest = yield from bisection.first_with_same_error(today)
        if (good := today.line.good) is not None:
            self.is_good_wrong = (yield from bisection.state(today.at(good))) == SAME
        commit = yield from bisection.describe(first)
        self._lab.update(dates=(commit.date,))
        before = (yield from bisection.state(first.parent)) if first.parent else ABSENT
        file, is_old = self._file_to_carry(commit), self._is_long_standing(first, commit)
        if first.parent and file and not is_old:
            oldest = yield from self._with_todays_tests(first, commit, file)
        if (before == PASSED or not is_old) and (
            broken := (yield from bisection.first_after_a_pass(oldest))
        ):
            start = today if broken.commit == first.commit else replace(first, tests=broken.tests)
            return (
                (yield from self._broken_by(broken, first)),
                start,
                replace(broken, tests=start.tests),
            )
        # A change to nothing but the test shows that the code never did what the test now asks.
        if before == PASSED and (commit.changes_code or file not in commit.files):
            return (yield from self._broken_by(first, first)), today, first
        if self._rule_out_history(first, oldest, commit, is_new=before == ABSENT or bool(file)):
            return None, today, None
        never = yield from self._never_passed(first, oldest, is_changed=before == PASSED)
        return never, today, None

    def _file_to_carry(self, commit: Commit) -> str:
        """Return the test's file, if the commit changes tests and that file holds nothing else."""
        file = self._lab.case.clues.test_file or next(filter(is_test_case, commit.files), "")
        return file if commit.changes_tests and is_test_side(file) else ""

    def _with_todays_tests(self, first: Place, commit: Commit, file: str) -> Experiment[Place]:
        """Take today's tests back from the commit that changed them, whole or else line by line."""
        bisection = self._bisection
        start = replace(first, tests=Conditions(carry=file))
        oldest = yield from bisection.first_with_same_error(start)
        if oldest.parent and (yield from bisection.state(oldest.parent)).startswith(CANNOT_LOAD):
            grafted = Conditions(carry=file, graft_since=commit.parents[0])
            if (yield from bisection.state(replace(oldest.parent, tests=grafted))) in (
                SAME,
                PASSED,
            ):
                return (yield from bisection.first_with_same_error(replace(oldest, tests=grafted)))
        return oldest

    def _is_uncommitted(self, commit: Commit) -> bool:
        return commit.hash == self._lab.site.today and self._lab.site.is_dirty

    def _is_long_standing(self, place: Place, commit: Commit) -> bool:
        site = self._lab.site
        age = date.fromisoformat(site.head_date) - date.fromisoformat(commit.landed)
        is_on_a_branch = not site.today.startswith(place.line.commits[0])
        is_far = place.index >= LONG_STANDING_COMMITS or is_on_a_branch
        return is_far and age.days >= LONG_STANDING_DAYS

    def _broken_by(self, place: Place, first: Place) -> Experiment[Suspect]:
        """Blame the commit at `place`. `first` is the one since which its own tests have failed."""
        assert place.parent
        commit = yield from self._bisection.describe(place)
        shown_by = yield from self._bisection.describe(first)
        is_carried = bool(place.tests.carry) and shown_by != commit
        suspect = Suspect(
            kind="commit",
            title=f"Commit {commit.hash[:8]}: {code(commit.subject)}",
            blame=f"because of {_named(commit)}",
            advice=f"Read `git show {commit.hash[:8]}`. {_MEND}",
            good=place.parent.conditions,
            bad=place.conditions,
            good_words="just before that commit" + " with today's tests" * is_carried,
            bad_words="at it",
            commit=commit,
            is_long_standing=not is_carried and self._is_long_standing(place, commit),
            # A change to nothing but prose is more often the luck of a flaky test.
            controls=3 if commit.changes_code or commit.changes_tests else 8,
        )
        update: dict[str, object] = {}
        if self._is_uncommitted(commit):
            shown = commit.excerpt.partition("\n")[0].removeprefix("--- ")
            files = listed(sorted(commit.files, key=lambda path: path != shown))
            update = {
                "kind": "uncommitted",
                "title": f"The uncommitted changes to {files}",
                "blame": f"because of the uncommitted changes to {files}",
                "advice": f"Read `git diff HEAD`. {_MEND}",
                "good_words": "without them",
                "bad_words": "with them",
            }
        elif (yield from self._bisection.state(place)) != SAME:
            observed = "It passes just before that commit, and fails at it with another error."
            update = {"good": None, "observed": observed}
        elif is_carried and self._is_uncommitted(shown_by):
            update = {"observed": "The test that shows it is not committed yet."}
        elif is_carried:
            update = {"observed": f"The test has had its present form since {shown_by.hash[:8]}."}
        return suspect.model_copy(update=update)

    def _rule_out_history(
        self, first: Place, oldest: Place, commit: Commit, *, is_new: bool
    ) -> bool:
        """Note why it cannot be said that the test never passed, if it cannot."""
        lab, tried = self._lab, f"{counted(self._bisection.runs + 1, 'revision')} tried"
        # A server or an untracked file is as it is today, at every commit.
        uses_more = lab.suite.provided or lab.suite.network
        if lab.lacks_commits:
            why = f"this clone lacks their files, which {NOT_FETCHED} from its remote"
            lab.rule_out(f"the commits back to {first.commit[:8]}, but not older ones: {why}")
        elif first.parent is None and first.line.end != "root":
            why = "this clone is shallow, and `git fetch --unshallow` gets them"
            if first.line.end == "limit":
                why = f"triage reads only the latest {len(first.line.commits):,}"
            lab.rule_out(f"the commits at hand ({tried}), but not older ones: {why}")
        elif not is_new or self._is_long_standing(first, commit) or uses_more:
            since = f"{oldest.commit[:8]} of {commit.date}" if first.parent else "the first commit"
            lab.rule_out(f"a commit, since it fails alike back to {since} ({tried})")
        else:
            return False
        return True

    def _never_passed(
        self, first: Place, oldest: Place, *, is_changed: bool
    ) -> Experiment[Suspect]:
        commit = yield from self._bisection.describe(first, for_tests=True)
        tried = counted(self._bisection.runs + 1, "revision")
        end = "the first commit" if oldest.line.end == "root" else "the end of this shallow clone"
        reach = (
            f"It fails alike back to {oldest.commit[:8] if oldest.parent else end} ({tried} tried)."
        )
        is_committed = not self._is_uncommitted(commit)
        where = f"in {_named(commit)}" if is_committed else "by your uncommitted changes"
        return Suspect(
            kind="never_passed",
            title="A test that has never passed" + f", from {commit.hash[:8]}" * is_committed,
            blame="at every commit that was tried" + ", as written now" * is_changed,
            advice="Either the test is wrong, or the code has never done what it asks.",
            observed=f"It was {'changed' if is_changed else 'added'} {where}. {reach}",
            commit=commit if is_committed else None,
        )


def _named(commit: Commit) -> str:
    subject, author = code(commit.subject), code(commit.author)
    return f"commit {commit.hash} ({subject}), by {author} on {commit.date}"
