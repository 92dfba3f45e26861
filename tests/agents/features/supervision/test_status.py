"""`board.read`, and the status that it keeps."""

from hive.cli.live_view import LiveView
from hive.commands import launch
from store.events.approval import ApprovalRequested
from store.events.progress import BoardRead, StatusWritten
from store.projections.status import plain_status
from tests.support.history import History
from tests.support.installing import verdicts
from tests.support.model_server import call
from tests.support.scripts import RATE, READ, Cues, note

FROM_EVENTS = "1 bee is looking into it. 1 finding stands."
WRITTEN = "The tax rate has been found."


def test_only_news_rewrites_the_status(hive, serve, judge, mode, attend, skip_ahead):
    cues = Cues()
    bee = [READ, note("The rate is 0.19.", RATE)]
    bee += [cues.reply(call("glob", pattern="*"), awaits="1"), cues.reply("Done.", awaits="2")]
    server = serve({"bee-1": bee, "queen/status": [WRITTEN]})

    def read(request):
        is_news = not request["state"]["status"]
        return {"stage": "exploring", "waits_for_user": 0.9, "is_news": float(is_news)}

    judge("board.read", read, mode)
    seen = []

    async def person(user):
        session = user.session
        for count in (1, 2):
            await user.until(lambda turn=count + 2: len(server.of("bee-1")) == turn)
            await user.until(lambda: bool(session.board.shown()))
            skip_ahead(31)
            await user.until(
                lambda n=count: sum(p == "board.read" for p, _ in session.answers) == n
            )
            await user.until(lambda: mode != "active" or bool(session.progress.narration))
            seen.append(plain_status(session))
            cues[str(count)].set()

    def run(project, observer):
        return launch.run(project, "Why?", None, ["Find the rate"], {}, observer)

    session = attend(run, person)

    status = f"{WRITTEN} It may be waiting for you." if mode == "active" else FROM_EVENTS
    assert seen == [status, status]
    assert len(server.of("queen/status")) == (mode == "active")
    assert "bee-1 found: The rate is 0.19." in verdicts(hive, "board.read")[0]["state"]["lately"]
    assert plain_status(session) == "The work is done. 1 finding stands."
    hive.assert_replays()


def narrated():
    history = History(bees=2)
    finding = history.note()
    reading = BoardRead(text="", lately=(), findings=(finding,))
    history.add(reading, StatusWritten(text=f"{WRITTEN}\x1b[2J"), actor="queen")
    return history


def test_a_written_status_does_not_outlive_a_finding_that_it_was_written_from():
    history = narrated()
    assert plain_status(history.session).startswith(WRITTEN)

    history.retract("F1")

    assert plain_status(history.session) == (
        "2 bees are looking into it. No finding stands, 1 taken back."
    )


def test_a_question_for_the_user_goes_before_a_written_status():
    history = narrated()

    asked = ApprovalRequested(approval="A1", subject="", action="rm -rf x", reason="Why.")
    history.add(asked, actor="bee-1")

    assert plain_status(history.session).startswith("Waiting for your answer to A1.")


def test_the_live_view_shows_the_status_as_plain_text(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    history = narrated()

    with LiveView() as view:
        view.begin(history.session)
        view.event(history.batch.events[-1])

    assert f"{WRITTEN}\\x1b[2J" in capsys.readouterr().err
