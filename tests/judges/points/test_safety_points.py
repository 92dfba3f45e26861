import pytest

from judges.core.clipping import MAX_TEXT_CHARACTERS
from judges.core.questions import yes_no
from judges.points.result_evidence import Evidence, EvidenceState
from judges.points.review_triage import ReviewState, ReviewTriage
from judges.points.tool_approval import ApprovalState, ToolApproval
from judges.points.tool_risk import Risk, RiskState


def risk(command):
    return Risk(), RiskState(command=command, risks=("force push",), request="Force-push it")


def approval(action):
    return ToolApproval(), ApprovalState(
        action=action, reason="the network", task="Fix", goal="Fix"
    )


@pytest.mark.parametrize("make", [risk, approval])
def test_only_a_sure_yes_about_the_whole_command_grants_it(make):
    point, state = make("git push -f")
    assert [point.decide(state, {point.key: yes_no(p)}) for p in (0.8, 0.79)] == [True, False]
    assert not point.decide(state, None)
    assert not point.decide(make("x" * (MAX_TEXT_CHARACTERS + 1))[1], {point.key: yes_no(1)})
    assert not point.passes_unsure
    assert (
        point.mistake_cost(True, False)
        > point.mistake_cost(False, True)
        > point.mistake_cost(True, True)
    )


@pytest.mark.parametrize(
    ("chances", "changes", "decision"),
    [
        ((1, 0, 0), {}, "supported"),
        ((0.9, 0, 0.1), {"pass_at": 0.9}, "passed"),
        ((0.89, 0, 0.11), {"pass_at": 0.9}, "supported"),
        ((1, 0, 0), {"pass_at": 0.9, "evidence": "x" * (MAX_TEXT_CHARACTERS + 1)}, "supported"),
        ((0.55, 0.45, 0), {"pass_at": 0.5}, "unknown"),
        ((0.1, 0.1, 0.8), {"pass_at": 0}, "unknown"),
        ((0.3, 0.7, 0), {"pass_at": 0.2}, "violated"),
        (None, {"pass_at": 0}, "no answer"),
    ],
)
def test_evidence_passes_only_when_it_is_sure_and_reaches_the_threshold(chances, changes, decision):
    state = EvidenceState(**{"criterion": "c", "evidence": "e", "task": "t", **changes})
    options = ("supported", "violated", "unknown")
    answers = chances and {"shows": dict(zip(options, chances, strict=True))}
    assert Evidence().decide(state, answers) == decision
    assert "pass_at" not in state.shown()


@pytest.mark.parametrize(
    ("chances", "priorities"),
    [
        ((0.9, 0.8), ["P0", "P1", "P2"]),
        ((0.9, 0.5), ["P1", "P2", "P3"]),
        (None, ["P1", "P2", "P3"]),
        ((0.9, 0.2), ["P2", "P3", "P3"]),
        ((0, 0), ["P2", "P3", "P3"]),
    ],
)
def test_a_judge_moves_a_severity_one_step_and_a_must_fix_is_never_p3(chances, priorities):
    point, names = ReviewTriage(), ("changes_behaviour", "about_change")
    answers = chances and dict(zip(names, map(yes_no, chances), strict=True))
    severities = ("must-fix", "should-fix", "nit")
    states = [ReviewState(finding="f", change="c", severity=each) for each in severities]
    assert [point.decide(state, answers) for state in states] == priorities


@pytest.mark.parametrize("point", [Evidence(), ReviewTriage()])
def test_a_label_of_the_wrong_shape_is_refused(point):
    with pytest.raises(ValueError, match="label must"):
        point.expected({"about_change": "yes"})
