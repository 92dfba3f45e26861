from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from agents.builtin.hooks.inbox import corrections
from store.events.dispute import DisputeSettled
from store.events.finding import (
    FindingOffered,
    FindingProposed,
    FindingPublished,
    FindingRechecked,
    FindingRestored,
)
from tests.support.history import History


def due(history, bee):
    return [finding.id for finding in history.board.corrections_due(bee)]


def test_doubt_spreads_to_every_depth_and_every_holder_is_owed_a_correction():
    history = History(bees=3)
    history.note("bee-1", to=["bee-2"])
    history.note("bee-2", to=["bee-3"], builds_on=["F1"])
    history.note("bee-3", builds_on=["F2"])
    history.note("bee-3")

    history.retract("F1")

    assert history.statuses == ["retracted", "doubted", "doubted", "active"]
    assert [due(history, f"bee-{n}") for n in (1, 2, 3)] == [["F1"], ["F1", "F2"], ["F2", "F3"]]


def test_restoring_before_anyone_has_been_told_leaves_nothing_to_correct():
    history = History()
    history.note(to=["bee-2"])
    history.note(builds_on=["F1"])

    history.retract("F1")
    history.add(FindingRestored(finding="F1"))

    assert history.statuses == ["active", "active"]
    assert due(history, "bee-1") == due(history, "bee-2") == []


def test_a_finding_retracted_while_queued_is_not_due_for_delivery():
    history = History()
    history.add(FindingProposed(finding="F1", bee="bee-1", text="x"))
    history.add(FindingPublished(finding="F1"), FindingOffered(finding="F1", to=["bee-2"]))

    history.retract("F1")

    assert history.board.deliveries_due("bee-2") == []
    assert due(history, "bee-2") == []


def test_withdrawing_a_successor_leaves_what_it_superseded_in_doubt():
    history = History()
    history.retract(history.note(), by=history.note())

    history.retract("F2")

    assert history.statuses == ["doubted", "retracted"]


def test_improving_on_a_successor_does_not_revive_the_first_guess():
    history = History()
    history.retract(history.note(), by=history.note())

    history.retract("F2", by=history.note())

    assert history.statuses == ["retracted", "retracted", "active"]


def test_a_finding_is_not_doubted_for_superseding_what_it_builds_on():
    history = History()
    history.note()
    history.note(builds_on=["F1"])

    history.retract("F1", by=history.note(builds_on=["F2"]))

    assert history.statuses == ["retracted", "doubted", "active"]


def test_the_same_words_with_evidence_stand_in_for_the_finding_that_they_supersede():
    history = History()
    history.note(builds_on=[history.note(text="Same.")])

    history.retract("F1", by=history.note(text="Same.", verified=True))
    assert history.statuses == ["retracted", "active", "active"]

    history.retract("F3")
    assert history.statuses == ["retracted", "doubted", "retracted"]


def test_a_dispute_reopens_when_the_finding_that_settled_it_is_retracted():
    history = History()
    history.note(), history.note("bee-2")
    history.relate("F2", "contradicts", "F1")
    assert history.statuses == ["disputed", "disputed"]

    history.add(DisputeSettled(finding=history.note(), between=("F1", "F2")))
    assert history.statuses == ["active"] * 3

    history.retract("F3")
    assert history.statuses == ["disputed", "disputed", "retracted"]


def test_changed_code_puts_a_finding_and_its_dependents_in_doubt_until_it_changes_back():
    history = History()
    history.note(builds_on=[history.note()])

    history.add(FindingRechecked(finding="F1", changed=["shop.py"]))
    assert history.statuses == ["doubted", "doubted"]

    history.add(FindingRechecked(finding="F1"))
    assert history.statuses == ["active", "active"]


BEES = ["bee-1", "bee-2", "bee-3"]
picks = st.integers(0, 20)


class BoardAgainstItsDefinition(RuleBasedStateMachine):
    """The board updates only what a change can touch. Here every status is derived from scratch."""

    def __init__(self):
        super().__init__()
        self.history = History(bees=3)
        self.bases, self.gone, self.quarrels = {}, {}, set()
        self.heard = {bee: {} for bee in BEES}

    def pick(self, number):
        return list(self.bases)[number % len(self.bases)]

    def status(self, id):
        if id in self.gone:
            successor = self.gone[id]
            return "doubted" if self.gone.get(successor, "stands") is None else "retracted"
        if any(self.gone.get(each, id) != id for each in self.below(id)):
            return "doubted"
        rivals = (a if b == id else b for a, b in self.quarrels if id in (a, b))
        is_live = (each not in self.gone or self.status(each) != "retracted" for each in rivals)
        return "disputed" if any(is_live) else "active"

    def below(self, id):
        """What a finding rests on, except through a finding that replaced it."""
        inherited = {each for base in self.bases[id] for each in {base} | self.below(base)}
        return {each for each in inherited if self.gone.get(each) != id}

    @rule(bee=st.sampled_from(BEES), bases=st.sets(picks, max_size=2), shared=st.booleans())
    def note(self, bee, bases, shared):
        bases = sorted({self.pick(each) for each in bases}) if self.bases else []
        to = [each for each in BEES if shared and each != bee]
        id = self.history.note(bee, to=to, builds_on=bases)
        self.bases[id] = bases
        self.heard[bee][id] = "active"
        for each in to:
            self.heard[each][id] = self.status(id)

    @precondition(lambda self: self.bases)
    @rule(number=picks, undo=st.booleans())
    def retract_or_restore(self, number, undo):
        id = self.pick(number)
        if undo:
            self.history.add(FindingRestored(finding=id))
            self.gone.pop(id, None)
        else:
            self.history.retract(id)
            self.gone[id] = None

    @precondition(lambda self: len(self.bases) > 1)
    @rule(number=picks, supersedes=st.booleans())
    def relate(self, number, supersedes):
        *earlier, later = self.bases
        other = earlier[number % len(earlier)]
        if supersedes:
            self.history.retract(other, by=later)
            self.gone[other] = later
        elif (other, later) not in self.quarrels:
            self.history.relate(later, "contradicts", other)
            self.quarrels.add((other, later))

    @rule(bee=st.sampled_from(BEES))
    def take_corrections(self, bee):
        for correction, _ in corrections(self.history.board, bee):
            self.history.add(correction)
            self.heard[bee] |= {
                id: self.status(id) for id in (correction.finding, *correction.shows)
            }
        assert due(self.history, bee) == []

    @invariant()
    def statuses_follow_the_definition(self):
        assert self.history.statuses == [self.status(id) for id in self.bases]

    @invariant()
    def exactly_the_misinformed_are_owed_a_correction(self):
        for bee, heard in self.heard.items():
            assert set(due(self.history, bee)) == {
                id for id in heard if heard[id] != self.status(id)
            }


TestBoardAgainstItsDefinition = BoardAgainstItsDefinition.TestCase
TestBoardAgainstItsDefinition.settings = settings(max_examples=60, stateful_step_count=25)
