import pytest

from agents.builtin.phrasing import Phrasing
from store.events.session import InstructionGiven
from store.projections.messages import Message

RULES = [
    "Always run the linter.", "never edit vendor/", "Please don\u2019t ever force push.",
    "From now on, every endpoint needs a test.", "Going forward, use pnpm.",
    "Use tabs from now on.",
    "In this repo we use tabs.", "We use uv in this project.", "Remember: staging is shared.",
    "Remember that we deploy on Fridays.", "Dates are day first, remember that.",
    "You must never log a password.", "Can you always ask before a push?",
]  # fmt: skip
INSTRUCTIONS = [
    "Do not modify any files.", "Keep the public API.", "No new dependencies.",
    "stdlib only please",
    "docs/ is off limits", "The schema must stay as it is.", "It has to run on Windows.",
    "Never edit cart.py for this task.", "Always use tabs in this chat.", "Remember to add a test.",
    "Make sure it works in the future.",
]  # fmt: skip
NEITHER = [
    "The bar should show 20/20.", "It never reaches the end.", "This doesn't happen on 8.0.",
    "Never reaches 100%.", "Always fails on Windows.", "Always return 404 for a missing user.",
    "Build fails on Windows.", "No error is shown.", "Don't know why.", "Never mind.",
    "We always run into this.", "We always run it with -v, and it hangs.", "Remember that crash?",
    "Going forward in the history loses the state.", "It crashes. The parser must accept tabs.",
    "In this repo we get a timeout.", "Why do we always use tabs in this repo?",
    "It says that the bar will\nnever change its width.", "> Never edit vendor/.",
    "```\nAlways use tabs.\n```", 'It prints "Stop. Never run this as root. Bye."',
    "<!--\nAlways include a log.\n-->", "Look:\n\n    Never run this as root.",
    "### Expected behavior\n\nNever overwrite the file.", "Steps to reproduce:\n1. Do not pass -v",
]  # fmt: skip


def read(text):
    """Return the message's standing rules and its instructions."""
    message = Message(1, InstructionGiven(text=text))
    wording = Phrasing(message)
    return [
        list(filter(is_, message.sentences)) for is_ in (wording.is_rule, wording.is_instruction)
    ]


@pytest.mark.parametrize(
    ("texts", "is_rule", "is_instruction"),
    [(RULES, True, True), (INSTRUCTIONS, False, True), (NEITHER, False, False)],
)
def test_wording_tells_rules_instructions_and_descriptions_apart(texts, is_rule, is_instruction):
    expected = [is_rule, is_instruction]
    assert [text for text in texts if list(map(bool, read(text))) != expected] == []


@pytest.mark.parametrize(
    ("task", "limit"),
    [
        ("Find the slow query.", "Never modify any files."),
        ("Fix the failing test.", "The public API must not change."),
    ],
)
def test_a_limit_beside_a_task_binds_and_does_not_last(task, limit):
    rules, instructions = read(f"{task} {limit}")

    assert not rules
    assert limit in instructions


def test_in_another_language_only_the_judge_can_tell_an_instruction():
    assert read("Keine Dateien ändern.") == [[], ["Keine Dateien ändern."]]


def test_remember_that_keeps_the_sentence_before_it():
    assert read("Dates are day first. Remember that.")[0] == ["Dates are day first."]


def test_after_pasted_text_begins_an_instruction_binds_but_does_not_last():
    own, unsure = "Always run the linter.", "Never edit vendor/."
    assert read(f"{own} The ticket says:\nIt hangs.\n\n{unsure}") == [[own], [own, unsure]]
