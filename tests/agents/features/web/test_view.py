import pytest

from agents.features.web.browser.view import Element, PageStep
from judges.points.browser_step import BrowserStep, BrowserStepState, StepChoice

STATE = BrowserStepState(goal="Find the price", page="Shop", steps={"click_1": "click link 'Tea'"})


@pytest.mark.parametrize(
    ("action", "kind", "name", "form", "effect"),
    [
        ("click", "button", "Weiter", "POST /next", "submit"),
        ("enter", "field", "Message", "", "submit"),
        ("click", "button", "Place your order", None, "pay for"),
        ("click", "link", "DELETE this post", None, "delete"),
        ("click", "link", "How to delete a branch", None, None),
        ("click", "button", "Dropdown", None, None),
        ("enter", "field", "Search", None, None),
        ("type", "field", "Send to", "POST /mail", None),
    ],
)
def test_a_rule_knows_the_steps_that_submit_pay_or_delete(action, kind, name, form, effect):
    assert PageStep(action, Element(number=1, kind=kind, name=name, form=form)).commitment == effect


@pytest.mark.parametrize(
    ("sureness", "commits", "pick"),
    [
        (0.9, 0.1, StepChoice("click_1")),
        (0.9, 0.5, StepChoice("click_1", True)),
        (0.55, 0.1, StepChoice("unknown")),
    ],
)
def test_a_judge_takes_a_step_unasked_only_when_sure_of_both_answers(sureness, commits, pick):
    answers = {
        "next_step": {"click_1": sureness, "done": 1 - sureness},
        "commits": {"true": commits, "false": 1 - commits},
    }
    assert BrowserStep().decide(STATE, answers) == pick
