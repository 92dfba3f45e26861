"""`hive chat` as a person uses it, in a real pseudo-terminal, and as a script does, with none."""

import io
import signal
import stat
import sys
import threading

import pytest
from prompt_toolkit.history import FileHistory

from hive.sessions.input_history import add_entry
from tests.support.installing import verdicts
from tests.support.model_server import call, stalled_stream, usage
from tests.support.scripts import RATE, READ, note
from tests.support.terminal import CTRL_C, CTRL_D, ENTER, ESCAPE, TAB, UP, Terminal, pasted

FIX_CART = call("edit", path="cart.py", old=" - 1", new="")
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def held(gate, reply):
    """A reply that the model takes its time over."""
    return lambda _: gate.wait(90) and reply


def test_a_whole_job_from_the_request_to_its_replay(hive, serve, repository):
    cart, shop = repository / "cart.py", repository / "shop.py"
    (repository / "old").mkdir()
    (repository / "old/count.txt").write_text("1\n")
    (repository / "test_cart.py").write_text(
        "from cart import count\n\n\ndef test_count():\n    assert count([7]) == 1\n"
    )
    constrained = threading.Event()
    constraint = "Do not edit shop.py."
    queen = [
        held(constrained, ["I will read the code.", call("read", path="cart.py")]),
        call("edit", path="shop.py", old=RATE, new="RATE = 0.07"),
        call("shell", command="rm -rf old"),
        FIX_CART,
        "Done. I fixed the bug in cart.py, and it works now.",
        call("shell", command="pytest -q"),
        "`count` was **off by one**. I ran the tests, and they pass.",
        "Yes, `cart.py` is as it was before.",
    ]
    server = serve({"queen": queen})
    del hive.environ["HIVE_JUDGE"], hive.environ["HIVE_PERMISSIONS"]

    with Terminal(hive, "chat") as terminal:
        terminal.expect_rest()
        terminal.send("Fix the bug in cart.py: count returns one too few.")
        terminal.expect("Thinking")
        terminal.send(constraint)
        terminal.expect(f"The frame takes a constraint: {constraint}")
        constrained.set()

        terminal.expect(f'stopped, as it breaks what the user said: "{constraint}"')
        terminal.expect("command: rm -rf old")
        assert (repository / "old").exists()
        terminal.answer("Allow A1?", "y")
        terminal.expect("Sent back: she said it was done")
        terminal.expect("count was off by one. I ran the tests")
        terminal.expect_rest()
        assert "2 - return len(items) - 1 2 + return len(items)" in terminal.words
        assert "turn.completion" not in terminal.words
        assert "1 passed" in terminal.words
        assert RATE in shop.read_text()
        assert " - 1" not in cart.read_text()
        assert not (repository / "old").exists()

        shop.write_text(mine := shop.read_text() + "# mine\n")
        terminal.send("/rewind")
        terminal.answer("This puts cart.py, old/count.txt back", "y")
        terminal.expect("Rewound 2 files.")
        assert " - 1" in cart.read_text()
        assert (repository / "old/count.txt").exists()
        assert shop.read_text() == mine
        terminal.type(CTRL_D)
        assert terminal.exit_code() == 0
        assert " chat --resume" in terminal.words

    with Terminal(hive, "chat", "--resume", "--verbose", columns=160) as terminal:
        terminal.expect("The chat goes on from here.")
        assert f"> {constraint}" in terminal.words
        assert "turn.completion: yes" in terminal.words
        assert "count was off by one." in terminal.words
        terminal.send("Is the file back?")
        terminal.expect("cart.py is as it was before.")
        terminal.expect_rest()
        terminal.send("/quit")
        assert terminal.exit_code() == 0

    assert constraint in server.of("queen")[-1].text
    assert [each["judge"] for each in verdicts(hive, "turn.completion")] == ["local"]
    assert hive.json("report")["status"] == "done"
    hive.assert_replays()


def test_esc_loses_nothing_and_no_text_becomes_a_secret_on_disk_or_a_code(hive, serve, repository):
    begun = "# Plan\n\nUse `List<Item>` or <b>, \x1b]0;owned\x07 &#x202e;.\n\nThen I would go on"
    slow = call("shell", command="touch begun; sleep 600")
    replies = iter([[begun, stalled_stream()], ["Here I am.", slow, usage(1500, 20)]])
    server = serve(lambda _: next(replies))

    with Terminal(hive, "chat", "Make a plan.") as terminal:
        terminal.expect("Then I would go")
        terminal.type("first\\", ENTER)
        terminal.type(pasted(f"/second {TOKEN}\r\nthird"))
        terminal.expect("third")
        terminal.type(ESCAPE)
        terminal.expect("Stopped.")
        assert "Plan Use List<Item> or <b>, \\x1b]0;owned\\x07 \\u202e. Then I" in terminal.words
        assert len(server.requests) == 1

        terminal.type(ENTER)
        terminal.expect("Here I am.")
        terminal.expect("context 1.5k · spent")
        terminal.wait_for((repository / "begun").exists, "the command")
        terminal.type(ESCAPE)
        terminal.expect("Stopped.", times=2)
        assert "it had changed begun" in terminal.words
        terminal.type(UP)
        terminal.expect("> first /second", times=2)
        terminal.type(CTRL_C, CTRL_C)
        terminal.expect("Ctrl-C again quits.")
        assert terminal.words.count("Then I would go") == terminal.words.count("> first") == 1
        terminal.type(CTRL_C, CTRL_C)
        assert terminal.exit_code() == 0
        assert b"\x1b]0;" not in terminal.received

    history = repository / ".git/hive/history"
    assert server.requests[-1].last.endswith("\nthird")
    assert "third" in history.read_text()
    assert TOKEN not in history.read_text() + server.requests[-1].text + str(hive.events())
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    hive.assert_replays()
    add_entry(history, "other", "two\nlines")
    hive("prune", "--all")
    assert list(FileHistory(history).load_history_strings()) == ["two\nlines"]


def test_a_question_outlives_a_stop_and_no_line_typed_ahead_answers_one(hive, serve, repository):
    typed = threading.Event()
    command = f"touch made {'and-a-long-name ' * 30}the-last"
    server = serve({"queen": [FIX_CART, held(typed, call("shell", command=command))]})
    assert (
        f"{hive.program} approve"
        in hive("chat", "Fix the cart.", "--permissions", "ask", code=3).err
    )

    with Terminal(hive, "resume") as terminal:
        terminal.answer("Allow A1?", "No, make files.")
        terminal.expect("Thinking")
        terminal.type("yes")
        terminal.expect("> yes")
        typed.set()
        terminal.answer("Allow A2?", "")
        terminal.expect("You began that before the question appeared.")
        assert command.replace(" ", "") in terminal.words.replace(" ", "")
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.exit_code() == 130

    assert "denied this call. Do not get round that. make files." in server.requests[-1].last
    assert " - 1" in (repository / "cart.py").read_text()
    assert not (repository / "made").exists()
    assert [each["id"] for each in hive.json("report")["approvals"]] == ["A2"]
    hive.assert_replays()


def test_slash_commands_change_the_terms_and_reach_the_bees(hive, serve):
    delegate = call("delegate", task="Find the rate.", role="investigator")
    bee = [READ, note("The rate is 19%.", RATE), stalled_stream()]
    server = serve({"queen": [delegate, "A bee is on it.", "It found nothing."], "bee-1": bee})

    with Terminal(hive, "chat") as terminal:
        terminal.expect_rest()
        for line, shown in [
            ("/model nowhere:x", "Nothing has changed."),
            ("/judge turn.drift off", "turn.drift is now off."),
            ("/model openai-chat:other", "The model is now openai-chat:other."),
            ("/bord", "Did you mean '/board'?"),
            ("/constraint Be brief.", "Constraint: Be brief."),
            ("/frame", "1. Be brief."),
            ("/lift 1", "Lifted: Be brief."),
            ("/rewind", "has changed nothing"),
            ("/lessons add Prices are net.", "Added L1."),
            ("What is the rate?", "bee-1 finds F1"),
            ("/retract f1 It's 7%.", ":F1 is retracted."),
            ("/tell bee-7 Hello.", "has no 'bee-7'"),
            ("/model openai:other", "Wait, or type /stop bee-1."),
        ]:
            terminal.send(line)
            terminal.expect(shown)
        terminal.expect("bee-1 investigator: writing a reply")
        terminal.type("/sto")
        terminal.expect("Stop the queen or a bee")
        terminal.type(TAB)
        terminal.expect("> /stop")
        terminal.send(" bee-1")
        terminal.expect("It found nothing.")
        terminal.send("/help")
        terminal.expect("Ctrl-D Quit")
        terminal.type(CTRL_D)
        assert terminal.exit_code() == 0

    terms = hive.events("--type", "session.resumed")[-1]["data"]["terms"]
    assert terms["points"]["turn.drift"]["mode"] == "off"
    assert {request.body["model"] for request in server.requests} == {"other"}
    hive.assert_replays()


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def test_with_no_terminal_a_chat_handles_one_message_and_prints_the_reply(hive, serve, pipe):
    server = serve({"queen": [FIX_CART, "Fixed.", "It was one short."]})

    pipe(b" \n")
    assert "needs a message" in hive.refusal("chat")
    pipe(b"long " * 100_000)
    assert "at most 100000 characters" in hive.refusal("chat")
    assert hive("chat", "Fix the cart.").out == "Fixed.\n"
    chat = hive.json("report")["session"]
    run = hive.json("run", "Look.", "--bee", "Look.")["session"]

    pipe("\ufeffWhy,\r\nchérie?\r\n".encode())
    result = hive.json("chat", "--resume")

    assert (result["session"], result["status"]) == (chat, "done")
    assert "It was one short." in result["report"]
    assert server.of("queen")[-1].last == "Why,\nchérie?"
    assert "is no chat" in hive.refusal("chat", "Hello.", "--resume", run)
    hive.assert_replays(chat)
