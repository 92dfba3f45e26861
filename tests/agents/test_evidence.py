import pytest

from agents import evidence
from store.events.bee import Change
from tests.support.history import History

SHOP = "1\tRATE = 0.19\n2\t\n3\tdef total(net):\n4\t    return net * RATE"


def traced(history, quote):
    [result] = evidence.check([quote], history.session.transcripts["bee-1"])
    return result


@pytest.mark.parametrize(
    ("quote", "code"),
    [
        ("RATE = 0.19", "RATE = 0.19"),
        ("1\tRATE = 0.19", "RATE = 0.19"),
        ("def total(net):\r\n  return net", "def total(net):\n    return net"),
        ("0.19 def total", "0.19\n\ndef total"),
    ],
)
def test_a_quote_is_found_however_it_is_wrapped_or_numbered(quote, code):
    history = History()
    history.exchange("read", {"path": "shop.py"}, SHOP, data={"path": "shop.py"})

    found = traced(history, quote)

    assert (found.source, found.path, found.code) == (history.session.seq, "shop.py", code)


def test_a_table_of_numbers_is_searched_at_once_and_no_column_is_skipped():
    history = History()
    history.exchange("shell", {"command": "cat table"}, "0\t0\t0\t0\n" * 500 + "DE\t19\t7\t0")

    assert traced(history, "0 " * 20 + "1").source is None
    assert traced(history, "DE 7").source is None
    assert traced(history, "DE 19 7").source


@pytest.mark.parametrize("quote", ["RATE = 0.20", "rate = 0.19", "", "  ", "=", "t"])
def test_a_quote_that_is_not_there_or_says_nothing_is_not_found(quote):
    history = History()
    history.exchange("read", {"path": "shop.py"}, SHOP, data={"path": "shop.py"})

    assert traced(history, quote).source is None


@pytest.mark.parametrize(
    "command",
    ["echo the rate is wrong", "echo \"the rate\" 'is' wrong", r"printf 'the rate\nis wr''ong'"],
)
def test_words_from_the_calls_own_arguments_verify_nothing(command):
    history = History()
    history.exchange("shell", {"command": command}, "the rate is wrong\n[exit code 0]")

    assert traced(history, "the rate is wrong").source is None
    assert traced(history, "the rate is wrong\n[exit code 0]").source is None


def test_words_that_an_earlier_command_stored_verify_nothing():
    history = History()
    history.exchange("shell", {"command": "git config a.b 'the rate is wrong'"}, "")
    history.exchange("shell", {"command": "git config a.b"}, "the rate is wrong")

    assert traced(history, "the rate is wrong").source is None


@pytest.mark.parametrize(
    ("tool", "text", "data"),
    [
        ("read", "1\tthe rate is wrong", {"path": "x"}),
        ("grep", "x:1:the rate is wrong", None),
        ("shell", "the rate is wrong", None),
    ],
)
def test_a_file_that_the_bee_wrote_verifies_nothing_however_it_was_written(tool, text, data):
    history = History()
    change = Change(tree="1", paths=["x"], written="the rate is wrong")
    history.exchange("shell", {"command": "base64 -d <<< dGhl… > x"}, "", change=change)
    history.exchange(tool, {}, text, data=data)

    assert traced(history, text).source is None


def test_searching_for_words_does_not_spoil_them_in_a_file_that_no_command_touched():
    history = History()
    history.exchange("shell", {"command": "git log -S'RATE = 0.19'"}, "commit 1")
    history.exchange("read", {"path": "shop.py"}, SHOP, data={"path": "shop.py"})

    assert traced(history, "RATE = 0.19").source


def test_what_an_experiment_printed_is_evidence():
    history = History()
    history.exchange(
        "shell", {"command": "python -c \"print('total:', total(10))\""}, "total: 11.9"
    )

    assert traced(history, "total: 11.9").source


def test_a_refusal_or_a_receipt_is_no_evidence():
    history = History()
    history.exchange("read", {"path": "a"}, "There is no such file.", outcome="error")
    history.exchange("note", {"text": "a"}, "Noted as F1, verified.")

    assert traced(history, "no such file").source is None
    assert traced(history, "Noted as F1").source is None


def test_quoted_code_holds_through_reindenting_and_masking_but_not_through_an_edit():
    code = 'if a:\n    key = "[secret:0123abcd]"'

    assert evidence.still_holds(code, 'def f():\r\n\tif a:\r\n\t\tkey = "hunter22"')
    assert not evidence.still_holds(code, 'if b:\n    key = "hunter22"')
