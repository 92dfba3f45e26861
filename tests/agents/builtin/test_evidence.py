import pytest

from agents.builtin.evidence.matching import still_holds
from agents.builtin.evidence.tracing import sources_of, trace
from store.events.bee import Change
from tests.support.context import caller
from tests.support.history import History

SHOP = "1\tRATE = 0.19\n2\t\n3\tdef total(net):\n4\t    return net * RATE"


def traced(history, quote):
    return trace(quote, sources_of(caller(history.session))).quote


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


@pytest.mark.parametrize(
    "quote", ["RATE = 0.20", "rate = 0.19", "", "  ", "=", "t", "def", "return", "RATE = 0.1"]
)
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

    assert still_holds(code, 'def f():\r\n\tif a:\r\n\t\tkey = "hunter22"')
    assert not still_holds(code, 'if b:\n    key = "hunter22"')


GREPPED = "a-1-b.py:7:def total(net):\na-1-b.py-8-    return net * RATE\n--\nc.py:2:total(1)"
COMMENTED = '1\t# The rate is rounded\n2\t# before it is used.\n3\tsay("a \\"net\\" price")'


@pytest.mark.parametrize(
    ("tool", "arguments", "text", "quote"),
    [
        ("grep", {"pattern": "def total"}, GREPPED, "a-1-b.py:7:def total("),
        ("grep", {"pattern": "def total"}, GREPPED, "def total(net):\n    return net * RATE"),
        ("shell", {"command": "grep -rnA1 'def total(net):' ."}, GREPPED, "def total(net):"),
        ("shell", {"command": "grep -A1 -n total ."}, GREPPED, "def total(net): return net * RATE"),
        ("shell", {"command": "git log -p -S 'RATE = 0.19'"}, "+RATE = 0.19", "RATE = 0.19"),
        ("read", {}, SHOP, "def total(...):"),
        ("read", {}, SHOP, "RATE = 0.19 … return net * RATE"),
        ("read", {}, SHOP, "RATE = 0.19\nreturn net * RATE"),
        ("read", {}, SHOP, "`def total(net):\\n    return net`"),
        ("read", {}, COMMENTED, "The rate is rounded before it is used."),
        ("read", {}, COMMENTED, 'say("a "net" price")'),
        ("shell", {"command": "pytest"}, "\x1b[31m1 failed\x1b[0m in 0.31s", "1 failed in 0.28s"),
        ("shell", {"command": "python -c 'print(count([1, 2, 3]))' 2>&1"}, "2", "2"),
        ("shell", {"command": "python x.py"}, "flag: False\nFalse", "False"),
        ("shell", {"command": "python x.py"}, "True\n[exit code 0]", "True"),
        ("shell", {"command": "node -e 'log(parse(\"a=1\"))'"}, "{ a: '1' }", "{ a: '1' }"),
        ("shell", {"command": "python -c 'print(\"misses\", m)'"}, "misses []", "misses []"),
    ],
)
def test_an_honest_quote_is_found_as_models_give_it(tool, arguments, text, quote):
    history = History()
    history.exchange(tool, arguments, text, data={"path": "shop.py"})

    assert traced(history, quote).source


def test_a_quote_across_lines_of_context_keeps_its_file_and_code():
    history = History()
    history.exchange("grep", {"pattern": "total", "context": 1}, GREPPED)

    found = traced(history, "return net * RATE")

    assert (found.path, found.code) == ("a-1-b.py", "return net * RATE")


def test_the_parts_of_a_quote_must_come_in_order():
    history = History()
    history.exchange("read", {}, SHOP, data={"path": "shop.py"})

    assert traced(history, "return net * RATE ... RATE = 0.19").source is None


@pytest.mark.parametrize(
    "command",
    [
        "echo gnorw si etar eht | rev",
        "printf '%s is %s' 'the rate' wrong",
        "echo the rate is wrong | grep 'the rate is wrong'",
        "grep x 'the rate is wrong'",
        "python -c \"print('the rate', 'is ' + 'wrong')\"",
        "python - <<'EOF'\nprint('the rate is wrong')\nEOF",
    ],
)
def test_an_echo_in_disguise_backs_nothing(command):
    history = History()
    history.exchange("shell", {"command": command}, "the rate is wrong\n[exit code 0]")

    assert traced(history, "the rate is wrong").source is None
    assert traced(history, "[exit code 0]").source is None


def test_a_search_that_found_nothing_can_be_cited_and_no_other_silence():
    history = History()
    history.exchange("shell", {"command": "true"}, "[no output]\n[exit code 0]")
    assert traced(history, "[no output]").source is None
    history.exchange("grep", {"pattern": "retry", "path": "src"}, "[No line matches.]")
    history.exchange("shell", {"command": "git grep backoff"}, "[no output]\n[exit code 1]")

    assert traced(history, "[No line matches.]").search == "grep retry src"
    assert traced(history, "grep retry: no matches").search == "grep retry src"
    assert traced(history, "[no output]").search == "git grep backoff"
    for vague in ("no matches for timeout", "no results", "[exit code 1]"):
        assert traced(history, vague).source is None


@pytest.mark.parametrize("command", ["grep -q RATE shop.py", "echo a | grep b", "grep a b > c"])
def test_a_silent_command_is_not_always_a_search_that_found_nothing(command):
    history = History()
    history.exchange("shell", {"command": command}, "[no output]\n[exit code 0]")

    assert traced(history, "[no output]").source is None


@pytest.mark.parametrize(
    ("output", "quote"),
    [
        ("1", "-1"),
        ("-10.50", "10.50"),
        ("1\n[exit code 0]", "0"),
        ("NoneType", "None"),
        ("2023-12-01 00:00:00", "2024-03-01 00:00:00"),
        ("req.fresh: false", "res.ok: false"),
        ("- verify=False", "+ verify=False"),
        ("a.size: 5\nb.size: 100", "a.size: 100"),
    ],
)
def test_a_quote_with_another_value_is_not_found(output, quote):
    history = History()
    history.exchange("shell", {"command": "python x.py"}, output)

    assert traced(history, quote).source is None


def test_a_value_that_the_command_prints_as_such_backs_nothing():
    history = History()
    history.exchange("shell", {"command": "python -c 'import cart; print(42)'"}, "42")

    assert traced(history, "42").source is None
