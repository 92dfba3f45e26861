import pytest
from hypothesis import given
from hypothesis import strategies as st

from hive.swarm.queen_replies import written_report
from store.projections.report import render, statements
from tests.support.history import History, started


@given(st.text(alphabet="aF1[]. \n(!"))
def test_statements_join_to_the_text_again(text):
    assert "".join(statements(text)) == text


def test_a_citation_after_the_full_stop_belongs_to_the_sentence_before_it():
    assert statements("It is so. [F1] Or not [F2]. See shop.py.") == [
        "It is so. [F1] ",
        "Or not [F2]. ",
        "See shop.py.",
    ]


def test_statements_on_retracted_or_invented_findings_never_enter_the_report():
    history = History()
    history.retract(history.note())
    history.note()

    report = written_report(history.session, "Old [F1]. True [F2]. Made up [F9]. Lint F401 fires.")

    assert (report.text, report.struck) == ("True [F2]. Lint F401 fires.", 2)


def test_a_later_retraction_marks_just_the_statements_that_it_affects():
    history = History()
    history.note(builds_on=[history.note()]), history.note()
    history.add(written_report(history.session, "One [F1].\nTwo [F2].\nThree [F3]."), actor="queen")

    history.retract("F1")

    one, two, three = render(history.session).splitlines()[:3]
    assert "F1 is retracted: wrong" in one
    assert "F2 is doubted" in two
    assert three == "Three [F3]."


@pytest.mark.parametrize(
    ("probe", "guess", "is_listed"),
    [("vary", False, False), ("vary", True, True), (None, False, True)],
)
def test_a_superseded_finding_is_listed_unless_it_was_a_probes_provisional_result(
    probe, guess, is_listed
):
    history = History(start=started(probe=probe))

    history.retract(history.note(guess=guess), by=history.note("bee-2"))

    assert ("## Retracted" in render(history.session)) == is_listed


def test_a_probes_finding_that_the_user_retracts_is_listed():
    history = History(start=started(probe="vary"))

    history.retract(history.note())

    assert "## Retracted" in render(history.session)


@pytest.mark.parametrize(
    ("row", "marked"),
    [
        ("| a [F1] | b |", "| a [F1] FLAG | b |"),
        ("|a|`b` [F1]|\r", "|a|`b` [F1] FLAG|\r"),
        ("a \\| b [F1] | c", "a \\| b [F1] FLAG | c"),
        ("[F1] says that `a | b` fails.", "[F1] says that `a | b` fails. FLAG"),
    ],
)
def test_a_row_of_a_table_is_marked_inside_the_cell_that_cites(row, marked):
    history = History()
    history.note()
    history.add(written_report(history.session, f"Start.\n{row}\nEnd."), actor="queen")

    history.retract("F1")

    flag = "**[Affected. F1 is retracted: wrong]**"
    assert render(history.session).split("\n")[1] == marked.replace("FLAG", flag)
