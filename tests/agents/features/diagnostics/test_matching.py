"""Which problems an edit caused, and which only moved."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.features.diagnostics.matching import ProblemMatcher
from store.events.diagnostics import Problem


def problems(files):
    """Every line with `bad` in it has the same problem, whose message names the line."""
    return [
        Problem(path=path, line=number, is_error=True, message=f"bad, see line {number}")
        for path, text in files.items()
        for number, line in enumerate(text.replace("\r", "").split("\n"), 1)
        if "bad" in line
    ]


def caused(before, after):
    known = ProblemMatcher(before, after).survivors(problems(before), problems(after)).values()
    return [(each.path, each.line) for n, each in enumerate(problems(after)) if n not in known]


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("a|bad", "x|y|a|bad", []),
        ("a|bad|b|c", "b|c|a|bad", []),
        ("a|bad", "a|if x:|    bad", []),
        ("a|bad(1)|b", "a|bad(2)|b", []),
        ("a|bad|b", "bad|a|bad|b", [1]),
        ("a|bad|b", "a|bad|b|bad", [4]),
        ("x|a|bad|b|y", "z|bad|c|a|bad|b|w", [2]),
        ("bad(1)", "bad(2)|bad(1)", [1]),
        ("a|b\fc|bad", "bad|a|b\fc|bad", [1]),
        ("a|bad", "a\r|bad\r|", []),
    ],
)
def test_only_a_problem_that_was_not_there_before_is_new(before, after, lines):
    old, new = ({"a.py": text.replace("|", "\n")} for text in (before, after))

    assert caused(old, new) == [("a.py", line) for line in lines]


def test_a_problem_follows_its_line_into_a_renamed_file():
    assert caused({"a.py": "x\nbad(1)"}, {"b.py": "bad(2)\nx\nbad(1)"}) == [("b.py", 1)]


@given(st.lists(st.sampled_from(["a", "b", "bad", "bad(1)"])), st.data())
def test_no_order_of_the_same_lines_causes_anything(lines, data):
    shuffled = data.draw(st.permutations([*lines, "c"]))

    assert not caused({"a.py": "\n".join(lines)}, {"a.py": "\n".join(shuffled)})
