from hypothesis import given
from hypothesis import strategies as st

from agents.features.triage.bisection import next_to_try


def search(history):
    marks = {0: history[0]}
    while (place := next_to_try(marks, len(history))) is not None:
        assert place not in marks
        marks[place] = history[place]
    return marks


@given(st.integers(1, 900), st.integers(1, 900), st.integers(0, 900))
def test_the_first_failing_commit_is_found_in_few_runs(failing, passing, absent):
    marks = search(["failed"] * failing + ["passed"] * passing + ["absent"] * absent)
    assert (marks[failing - 1], marks[failing]) == ("failed", "passed")
    assert len(marks) <= 26


@given(st.lists(st.sampled_from(["passed", "failed", "absent"]), max_size=11))
def test_no_pass_is_missed_in_a_short_history(older):
    assert ("passed" in search(["failed", *older]).values()) == ("passed" in older)


def test_a_commit_at_which_the_test_cannot_run_is_stepped_over():
    marks = search(["failed", "absent", "absent", *["failed"] * 20, *["passed"] * 20])
    assert (marks[22], marks[23]) == ("failed", "passed")
