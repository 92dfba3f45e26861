import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.features.context.admission import chunks, passing_blocks
from agents.features.context.folding import fold, shortest_form
from agents.support.repeats import shortened
from tests.support.folding import unfold

TRACE = "".join(f'  File "shop/step_{n}.py", line {n}, in step_{n}\n    go()\n' for n in range(6))

# Few distinct lines, so that they repeat, and some that look like repeat markers.
LINES = st.sampled_from(
    [
        "",
        " ",
        "ok",
        "a line that is long enough to be worth a mark in its place " * 2,
        "a line with a carriage return at its end, as Windows writes it\r",
        "é \u2028 \x0c \0 " * 12,
        "[repeats line 1: ok…]",
        "\\[repeats lines 2-3 x2: " + "…" * 90,
        "\\",
        "[again 1]",
    ]
)
BLOCKS = st.lists(LINES | st.text(max_size=20), max_size=5)
LOGS = st.lists(st.tuples(BLOCKS, st.integers(1, 4)), max_size=8).map(
    lambda blocks: "\n".join(line for block, times in blocks for line in block * times)
)


@settings(max_examples=150)
@given(LOGS)
def test_unfolding_gives_the_same_bytes(log):
    assert unfold(fold(log)).encode() == log.encode()
    assert unfold(unfold(fold(fold(log)))) == log


def test_a_repeat_becomes_one_line_that_names_its_first_copy():
    log = f"FAIL one\n{TRACE}FAIL two\n{TRACE}FAIL three\n{TRACE}3 failed"

    assert fold(log) == (
        f'FAIL one\n{TRACE}FAIL two\n[repeats lines 2-13: File "shop/step_0.py…]\n'
        "FAIL three\n[again 2-13]\n3 failed"
    )


def test_a_marker_names_a_coloured_line_by_its_words():
    line = "\x1b[1m\x1b[31mE   KeyError: the rate of NO is not in the table of rates\x1b[0m\r\n"

    assert fold(line * 2) == f"{line}[repeats line 1: E   KeyError: the ra…]\n"


def test_an_output_that_is_too_long_loses_its_repeats_before_its_middle():
    log = "".join(f"FAIL order {number}\n{TRACE}" for number in range(200))

    shown = shortened(log, 20_000, "whole.txt")

    assert shown.startswith("[Repeated lines are left out; `read` or `grep` them in whole.txt]\n")
    assert set(log.split("\n")) <= set(shown.split("\n"))
    assert 'order 1\n[12 lines as above: File "shop/step_0.py…]\n' in shown
    assert "\\" not in fold(shown), "it can still be folded"
    assert len(shortened(log, 5000, "whole.txt")) <= 5000


def test_a_line_that_floods_a_log_is_counted():
    assert fold("retrying\n" * 10_000) == "retrying\n[repeats line 1 x9999: retrying…]\n"


def test_short_repeats_are_left_as_they_are():
    code = "if a:\n    pass\n}\nif b:\n    pass\n}\n"
    assert fold(code) == code


def test_a_text_that_hardly_repeats_itself_is_not_folded():
    distinct = "".join(f"step {number} is done\n" for number in range(400))

    assert shortest_form(TRACE * 2 + distinct) == TRACE * 2 + distinct
    assert shortest_form(TRACE * 9 + distinct) == fold(TRACE * 9) + distinct


@given(st.text("ab\n", max_size=60), st.integers(2, 9))
def test_chunks_cover_a_text_and_none_is_much_too_long(text, size):
    pieces = [text[start:end] for start, end in chunks(text, size)]

    assert "".join(pieces) == text
    assert all(0 < len(piece) <= size * 1.5 for piece in pieces)


@pytest.mark.parametrize(
    ("passed", "failed", "summary"),
    [
        ("t.py::test_a PASSED   [ 50%]", "t.py::test_PASSED FAILED [ 51%]", "= 6 passed in 1s ="),
        ("  ✓ adds tax (2 ms)", "  ✕ adds tax", "Tests: 6 passed, 6 total"),
        ("--- PASS: TestTax (0.00s)", "--- FAIL: TestTax (0.00s)", "FAIL"),
        ("test tax::adds ... ok", "test tax::adds ... FAILED", "test result: ok. 6 passed"),
        ("ok 1 - adds tax", "not ok 2 - adds tax", "# pass 6"),
        ("t.py::test_a PASSED", "E   assert state == PASSED", "6 passed"),
    ],
)
def test_a_passing_block_holds_no_failure_and_no_summary(passed, failed, summary):
    block = f"{passed}\n" * 6
    log = f"{block}{failed}\n{passed}\n{failed}\n{block}{summary}"

    assert [log[start:end] for start, end in passing_blocks(log, 1200)] == [block, block]
