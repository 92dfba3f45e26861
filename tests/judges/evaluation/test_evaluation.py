from xml.etree import ElementTree

import pytest

from judges.cases.files import Case
from judges.core.errors import CaseError
from judges.core.judge import Bill
from judges.core.questions import yes_no
from judges.evaluation.asking import Judged, ask_cases, label_of, unsure_first
from judges.evaluation.plot import reliability_svg
from judges.evaluation.scores import evaluate
from judges.evaluation.statistics import auc
from judges.panel import Verdict
from judges.points.hive_deliver import Deliver, DeliverState
from judges.points.hive_relate import Relate
from judges.points.judge_items import Items, ItemsState
from judges.points.swarm_patch import PatchScope
from judges.points.swarm_routing import Routing
from tests.judges.states import STATES
from tests.support.system_one import SystemOneServer


def judged(yes, label, task="t", point=None):
    point = point or Deliver()
    answers = None if yes is None else {point.key: yes_no(yes)}
    case = Case(point.name, STATES[point.name], label, task)
    return Judged(point, case, Verdict("jev", answers, ms=5, bill=Bill(0.25)))


def test_the_items_of_batches_of_any_size_are_scored_as_one_question():
    def batch(*labels):
        state = ItemsState(items=Items.named("x" for _ in labels), question="Is it a test?")
        answers = {name: yes_no(0.9) for name in Items().questions(state)}
        return Judged(Items(), Case(Items.name, state, list(labels)), Verdict("jev", answers))

    [point] = evaluate([batch(True, True, False), batch(True)]).points
    assert [(each.question, each.accuracy.value) for each in point.questions] == [("item", 0.75)]


def test_conflicts_found_and_false_alarms_follow_what_hive_would_suspect():
    def pair(label, given):
        chances = dict.fromkeys(Relate.question.options, 0.0) | {given: 1.0}
        case = Case(Relate.name, STATES[Relate.name], label)
        return Judged(Relate(), case, Verdict("jev", {Relate.key: chances}))

    conflicts = [pair("supersedes", "contradicts"), pair("contradicts", "supports")]
    others = [pair("supports", "supersedes"), *[pair("unrelated", "supports")] * 3]
    screening = evaluate(conflicts + others).points[0].screening
    assert (screening.found.value, screening.false_alarms.value) == (0.5, 0.25)
    assert evaluate(others).points[0].screening.found is None


def test_the_figures_match_a_worked_example():
    cases = [(0.9, True), (0.9, False), (0.1, False), (0.1, False), (0.6, True), (None, False)]
    evaluation = evaluate([judged(yes, label) for yes, label in cases])
    [point] = evaluation.points
    [question] = point.questions
    assert (point.cases, point.answered, point.cost, point.median_ms) == (6, 5, 1.5, 5)
    assert question.accuracy.value == pytest.approx(4 / 6)
    assert question.auc == pytest.approx(4.5 / 6)
    assert question.calibration_error == pytest.approx((4 * 0.15 + 0.4) / 5)
    assert (question.sure_share, question.sure_accuracy.value) == (pytest.approx(4 / 6), 0.75)
    assert question.sure_options["true"].accuracy.value == 0.5
    assert [(each.threshold, each.accuracy) for each in question.sweep[1:3]] == [
        (0.6, 0.8),
        (0.7, 0.75),
    ]
    # With no judge all four needless notes are delivered; this one stops two.
    assert evaluation.score.value == pytest.approx(50)


@pytest.mark.parametrize(("yes", "no", "score"), [(1, 0, 100), (None, None, 0), (0, 1, -300)])
def test_the_score_runs_from_perfect_through_no_judge_to_harmful(yes, no, score):
    assert evaluate([judged(yes, True), judged(no, False)]).score.value == pytest.approx(score)


def test_a_point_asked_every_turn_counts_double_however_few_its_cases():
    patches = [judged(None, False, point=PatchScope())] * 9
    assert evaluate([judged(0, False), *patches]).score.value == pytest.approx(200 / 3)


def test_intervals_are_drawn_over_tasks_and_not_cases():
    def width(task_of):
        cases = [judged(0.9, index < 50, task_of(index)) for index in range(100)]
        accuracy = evaluate(cases).points[0].questions[0].accuracy
        return accuracy.high - accuracy.low

    assert width(lambda index: str(index // 25)) > 0.7
    assert width(str) < 0.25


def test_undefined_figures_are_left_out():
    evaluation = evaluate([judged(None, True)])
    assert (evaluation.score, evaluation.sure_accuracy, auc([0.3], [True])) == (None, None, None)
    assert "NaN" not in evaluation.model_dump_json()
    with pytest.raises(CaseError, match="no cases"):
        evaluate([])


def test_the_plot_puts_a_calibrated_judge_on_the_diagonal():
    cases = [judged(0.75, index > 0) for index in range(4)]
    [dot] = ElementTree.fromstring(reliability_svg(evaluate(cases))).findall(".//{*}circle")
    assert (float(dot.get("cx")), float(dot.get("cy"))) == (135, 45)


async def test_cases_are_answered_in_order(make_panel):
    cases = [Case("hive.deliver", DeliverState(note=str(n % 3 / 2), focus="")) for n in range(21)]
    with SystemOneServer(lambda request: {"bears_on_focus": request["state"]["note"]}) as server:
        async with make_panel("jev", server.environ) as panel:
            lines = [each.summary() for each in await ask_cases(panel, cases)]
    expected = [(False, True), (True, False), (True, True)] * 7
    assert [(line["answer"], line["sure"]) for line in lines] == expected
    assert list(lines[0]) == ["point", "answer", "sure", "judge", "ms"]


def test_the_least_sure_verdicts_are_labelled_first():
    verdicts = [judged(yes, None) for yes in (None, 0.99, 0.3, 0.55)]
    assert unsure_first(verdicts) == verdicts[::-1]


def test_chosen_options_become_a_label():
    chosen = {"role": "planner", "difficulty": "hard"}
    assert label_of(Routing(), STATES["swarm.routing"], chosen) == chosen
    assert label_of(Deliver(), STATES["hive.deliver"], {"bears_on_focus": "false"}) is False
