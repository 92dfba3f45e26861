"""Works through the cases of a triage, for one bee: first guesses, or else final causes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from agents.core.brains.probe import Experiment
from agents.features.triage import experiments, notes
from agents.features.triage.cases import prepare
from agents.features.triage.confirmation import Confirmation, Verdict
from agents.features.triage.lab import Lab, Memory
from agents.features.triage.records.cases import Batch, Case, Note, Suspect
from agents.features.triage.wording import code, counted, failing, listed
from agents.testing.errors import Failure, headline

MAX_CASES = 12
"""How many cases get experiments of their own. The rest are explained only by a shared cause."""

Publish = Callable[[Note | None, Sequence[str]], Experiment[str]]
"""Puts a note on the board in place of some earlier findings, and returns its id.

With no note, it only retracts those.
"""


@dataclass
class Explained:
    """A cause that has been put on the board."""

    lab: Lab
    verdict: Verdict
    note: Note
    finding: str


@dataclass
class Inquiry:
    """The cases that are still open, each in its lab."""

    labs: list[Lab]
    publish: Publish
    remarks: list[str] = field(default_factory=list)
    explained: list[Explained] = field(default_factory=list)
    _memory: Memory = field(default_factory=dict)

    @classmethod
    def of(cls, batches: Sequence[Batch], good: str | None, publish: Publish) -> "Inquiry":
        labs = [Lab(each.site, each.suite, case, good) for each in batches for case in each.cases]
        return cls(labs, publish)

    def batches(self) -> list[Batch]:
        """Return the open cases, to hand them to another bee."""
        by_suite: dict[int, list[Lab]] = {}
        for lab in self.labs:
            by_suite.setdefault(id(lab.suite), []).append(lab)
        return [
            Batch(site=labs[0].site, suite=labs[0].suite, cases=tuple(lab.case for lab in labs))
            for labs in by_suite.values()
        ]

    def so_far(self) -> str:
        """Return what is known about each open case, except one whose guess is on the board."""
        lines = []
        for case in (lab.case for lab in self.labs[:MAX_CASES] if not lab.case.guess):
            known = " ".join(filter(None, [notes.ruled_out(case.ruled_out), case.progress]))
            error = code(headline(case.failure.error))
            said = known or "Nothing is ruled out yet."
            lines.append(f"- {failing(list(case.failures))} with {error}. {said}")
        open_cases = ["Not explained yet:", "\n".join(lines)] if lines else []
        return "\n\n".join([*self.remarks, *open_cases])

    def guess(self, role: str) -> Experiment[None]:
        """Make the experiments of a role that come first for each case, and note first guesses."""
        covered: set[str] = set()
        for lab in self.labs[:MAX_CASES]:
            if lab.test in covered:
                continue
            lab.share(self._others(lab), self._memory)
            if suspect := (yield from self._guess_at(lab, role)):
                covered |= yield from self._also_explained_by(suspect, lab)

    def _guess_at(self, lab: Lab, role: str | None) -> Experiment[Suspect | None]:
        """Make a case's next experiments, for as long as they are of one role, and note a guess."""
        yield from prepare(lab)
        role = role or first_role(lab)
        while role and first_role(lab) == role:
            name = experiments.plan(lab.case, lab.suite)[0]
            if suspect := (yield from experiments.make(name, lab)):
                lab.update(suspect=suspect)
                lab.update(guess=(yield from self.publish(notes.guess(lab.case, suspect), ())))
                return suspect
        return None

    def _also_explained_by(self, suspect: Suspect, lab: Lab) -> Experiment[set[str]]:
        """Return the later cases' tests that a suspect may explain, to save their searches."""
        later = [each for each in self.labs[self.labs.index(lab) + 1 :] if _share_suite(each, lab)]
        tests = [each.test for each in later if each.test not in lab.suite.without]
        if not (tests and suspect.good):
            return set()
        is_polluter = suspect.kind == "pollution"
        conditions = suspect.bad if is_polluter else suspect.good
        trial = yield from lab.run("See what else it explains", conditions, also=tests)
        return {test for test in tests if bool(trial.passes(test)) != is_polluter}

    def conclude(self, *, shows_guesses: bool = True) -> Experiment[None]:
        """Explain every case, and note one finding for each cause."""
        self.labs.sort(key=lambda lab: not lab.case.suspect)
        count = 0
        while self.labs and (count < MAX_CASES or self.labs[0].case.guess):
            count, lab = count + 1, self.labs[0]
            lab.share(others := self._others(lab), self._memory)
            if shows_guesses and not lab.case.tried:
                yield from self._guess_at(lab, None)
            verdict = yield from Confirmation(lab, others).verdict()
            yield from self._note(lab, verdict)
            self._close(verdict.failures)
        if tests := [test for lab in self.labs for test in lab.case.failures]:
            more = counted(len(tests), "more failure")
            self.remarks.append(f"Not looked into: {more}, {listed(tests)}.")
            self.labs = []

    def _others(self, lab: Lab) -> dict[str, Failure]:
        labs = (each for each in self.labs if _share_suite(each, lab))
        return {test: failure for each in labs for test, failure in each.case.failures.items()}

    def _note(self, lab: Lab, verdict: Verdict) -> Experiment[None]:
        guesses = [x.case.guess for x in self.labs if x.case.guess and x.test in verdict.failures]
        if same := next((x for x in self.explained if _is_same_cause(x, lab, verdict)), None):
            same.verdict.failures |= verdict.failures
            same.note = notes.written(same.lab, same.verdict, same.note.proof)
            yield from self.publish(same.note, [same.finding, *guesses])
        elif note := (yield from notes.reproduce(lab, verdict)):
            finding = yield from self.publish(note, guesses)
            self.explained.append(Explained(lab, verdict, note, finding))
        else:
            self.remarks.append(
                f"{failing(list(verdict.failures))} only under hive's reporter, which says nothing "
                "about the project."
            )
            yield from self.publish(None, guesses)

    def _close(self, explained: dict[str, Failure]) -> None:
        """Take tests out of their cases. One that loses its own test starts again, and last."""
        kept, restarted = [], []
        for lab in self.labs:
            left = {test: each for test, each in lab.case.failures.items() if test not in explained}
            if lab.test in left:
                lab.update(failures=left)
                kept.append(lab)
            elif left:
                is_reported = lab.case.is_reported
                case = Case(
                    failures=left, is_reported=is_reported, passes_alone=is_reported or None
                )
                restarted.append(Lab(lab.site, lab.suite, case, lab.good))
        self.labs = kept + restarted


def first_role(lab: Lab) -> str:
    """Return the role whose experiment is next for a case, or an empty string if none is left."""
    names = experiments.plan(lab.case, lab.suite)
    return experiments.EXPERIMENTS[names[0]][0] if names else ""


def _share_suite(one: Lab, other: Lab) -> bool:
    return one.suite.command == other.suite.command


def _is_same_cause(earlier: Explained, lab: Lab, verdict: Verdict) -> bool:
    old, new = earlier.verdict.suspect or notes.UNKNOWN, verdict.suspect or notes.UNKNOWN
    is_alike = (old.title, earlier.verdict.is_confirmed) == (new.title, verdict.is_confirmed)
    if new.kind == "unknown":
        return is_alike and earlier.lab.case.failure.error == lab.case.failure.error
    return is_alike and new.kind != "flaky"
