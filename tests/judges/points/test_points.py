import pytest

from judges.cases.files import make_case
from judges.core.questions import validate, yes_no
from judges.core.settings import PointSettings
from judges.evaluation.asking import label_of
from judges.points import POINTS
from judges.points.hive_deliver import Deliver
from judges.points.hive_publish import Publish
from judges.points.hive_relate import Relate
from judges.points.swarm_patch import PatchScope
from judges.points.swarm_routing import Route, Routing, RoutingState
from tests.judges.states import STATES


def decide(point, answers, **changes):
    return point.decide(STATES[point.name].model_copy(update=changes), answers)


def says(point, yes):
    return None if yes is None else {point.key: yes_no(yes)}


def relation(supersedes=0.0, contradicts=0.0, supports=0.0):
    given = {"supersedes": supersedes, "contradicts": contradicts, "supports": supports}
    return {"relation": {"unrelated": 1 - sum(given.values()), **given}}


@pytest.mark.parametrize("point", [Publish(), Deliver()])
def test_only_a_sure_no_holds_a_note_back(point):
    decisions = [decide(point, says(point, yes)) for yes in (None, 0.2, 0.21, 0.9)]
    assert decisions == [True, False, True, True]


def test_a_remark_needs_a_sure_yes():
    decisions = [decide(Publish(), says(Publish, yes), remark=True) for yes in (None, 0.79, 0.8)]
    assert decisions == [False, False, True]


def test_thresholds_are_settings():
    assert not decide(Deliver(PointSettings(no=0.4)), says(Deliver, 0.35))


def test_a_patch_gets_advice_only_from_a_sure_answer():
    decisions = [decide(PatchScope(), says(PatchScope, yes)) for yes in (None, 0.1, 0.5, 0.9)]
    assert decisions == [None, False, None, True]


@pytest.mark.parametrize(
    ("answers", "facts", "decision"),
    [
        (None, {}, "unrelated"),
        (relation(supersedes=0.9), {}, "supersedes"),
        (relation(supersedes=0.89), {}, "contradicts"),
        (relation(supersedes=0.7), {"same_bee": True}, "supersedes"),
        (relation(supersedes=0.55), {"same_bee": True}, "contradicts"),
        (relation(supersedes=0.99), {"may_supersede": False}, "contradicts"),
        (relation(supersedes=0.35, contradicts=0.35), {}, "contradicts"),
        (relation(0.25, 0.25, 0.25), {}, "unrelated"),
        (relation(supports=0.6), {}, "supports"),
        (relation(supports=0.5), {}, "unrelated"),
    ],
)
def test_a_conflict_retracts_only_when_sure_and_allowed(answers, facts, decision):
    assert decide(Relate(), answers, **facts) == decision


def test_routing_falls_back_on_each_question_separately():
    answers = {
        "role": {"scout": 0.5, "worker": 0.5},
        "difficulty": {"easy": 0.1, "medium": 0.1, "hard": 0.8},
    }
    assert decide(Routing(), answers) == Route(role=None, difficulty="hard")
    assert decide(Routing(), None) == Route(role=None, difficulty="medium")
    assert not Routing().is_sure(answers)


def test_routing_offers_the_playbooks_roles_and_a_catch_all():
    state = RoutingState(task="Check the login flow", roles=("scout", "auditor"))
    assert list(Routing().questions(state)["role"].options) == ["scout", "auditor", "other"]
    answers = {"role": {"scout": 0.0, "auditor": 0.1, "other": 0.9}, "difficulty": {"easy": 1.0}}
    assert Routing().decide(state, answers).role is None
    assert Routing().answer(answers) == {"role": "auditor", "difficulty": "easy"}
    assert not Routing().is_sure(answers)


def test_there_is_a_state_for_each_of_the_42_points_and_no_two_share_a_question():
    assert STATES.keys() == POINTS.keys()
    assert len(POINTS) == 42
    names = [name for point, state in STATES.items() for name in POINTS[point]().questions(state)]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("name", POINTS)
def test_a_persons_choice_is_a_label_by_which_that_answer_is_no_worse_than_none(name):
    point, state = POINTS[name](), STATES[name]
    questions = point.questions(state)
    for end in (0, -1):
        chosen = {key: list(question.options)[end] for key, question in questions.items()}
        line = {"state": state.model_dump(mode="json"), "label": label_of(point, state, chosen)}
        case = make_case(line | {"point": name}, "task", labelled=True)
        answers = validate(questions, {key: {option: 1} for key, option in chosen.items()})
        right, none = (
            point.mistake_cost(point.decide(state, a), case.label) for a in (answers, None)
        )
        assert case.expected == point.expected(point.answer(answers))
        assert right <= none
