"""The inspector in real Chromium, used as a person would use it."""

import os
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from unittest import mock

import anyio
from playwright.sync_api import expect

from hive.commands import launch
from hive.runtime.observer import RunObserver
from hive.sessions.project import Project
from store.log.log import open_log
from tests.hive.inspector.scene import MARKUP, play
from tests.support.chatting import chat_once
from tests.support.cli import Hive, wait_for
from tests.support.model_server import call
from tests.support.scripts import RATE, READ, Cues, bees, note

# The demo starts pytest a hundred times, and needs none of these parts of it.
UNUSED = ["cacheprovider", "debugging", "doctest", "faulthandler", "legacypath", "unittest"]
LEAN_PYTEST = {"PYTEST_ADDOPTS": " ".join(["--assert=plain", *(f"-p no:{x}" for x in UNUSED)])}


def view(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def card(page, finding):
    return page.locator(f'.card[data-item="{finding}"]')


def status(page):
    return page.locator(".about .badge")


def give_reason(page, reason):
    page.get_by_label("Reason").fill(reason)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)


@contextmanager
def running(hive, *arguments):
    process = hive.warm.start(*arguments)
    try:
        yield
        _, errors = process.communicate(timeout=600)
        assert process.returncode == 0, errors
    finally:
        process.kill()


@contextmanager
def swarming(hive, *foci):
    """A thread has the model's SDK loaded already, which takes a new process seconds."""
    run = Project.find(hive.folder), "Why is the total wrong?", None, foci, {}, RunObserver()
    with mock.patch.dict(os.environ, hive.environ), ThreadPoolExecutor() as threads:
        session = threads.submit(anyio.run, launch.run, *run)
        yield
        assert session.result().finish.status == "done"


async def empty_store(path):
    async with open_log(path):
        return path


def test_the_demo_is_watched_live_scrubbed_back_and_corrected(page, inspect, tmp_path):
    store = anyio.run(empty_store, tmp_path / "log.sqlite")
    outside = Hive(tmp_path, {"HIVE_JUDGE": "none", **LEAN_PYTEST}, store)
    page.goto(inspect(outside))
    expect(page.get_by_text("No session yet")).to_be_visible()

    with running(outside, "demo", "shop"):
        expect(status(page)).to_have_text("running")
        expect(page.locator(".bee").first).to_contain_text("surveyor")
    expect(status(page)).to_have_text("done")
    zone = page.locator(".conclusion", has=page.get_by_role("heading", name="The time zone"))
    expect(zone.locator(".badge")).to_have_text(["reproduced", "cause: variable"])
    expect(page.locator(".conclusion").last).to_contain_text("retracted")
    view(page, "Timeline")
    hive = Hive(tmp_path / "shop", outside.environ, store)
    corrections = len(hive.events("--type", "correction"))
    expect(page.locator(".arrow.correction")).to_have_count(corrections)

    view(page, "Board")
    [retraction] = hive.events("--type", "finding.retracted")
    guess = card(page, retraction["data"]["finding"])
    expect(guess).to_contain_text("retracted")
    page.get_by_label("Time travel").fill(str(retraction["seq"] - 1))
    expect(guess).to_contain_text(re.compile("active.*a guess"))
    page.get_by_label("Time travel").fill(str(hive.events("--type", "finding.published")[0]["seq"]))
    expect(page.locator("a.card")).to_have_count(1)

    press(page, "Back to now")
    *_, cause = hive.findings().values()
    card(page, cause["id"]).click()
    expect(page.locator("#panel mark").first).to_have_text(cause["evidence"][0]["text"])
    press(page, "Retract…")
    give_reason(page, "It passes here.")
    expect(page.locator("#panel")).to_contain_text("still thinks it is")
    hive("resume")
    expect(page.locator("#panel")).to_contain_text(f"is retracted; {cause['bee']} is corrected")
    expect(page.locator("#panel")).not_to_contain_text("still thinks it is")

    page.goto(f"file://{hive.json('report', '--html', 'saved.html')['file']}")
    zone.get_by_text("The check that hive ran").click()
    expect(zone.get_by_text(re.compile(r"It passed \d runs with"))).to_be_visible()
    expect(zone.locator("mark").first).to_be_visible()


def test_a_retraction_shows_what_it_touches_and_reaches_a_bee_at_work(page, inspect, hive, serve):
    cues = Cues()
    server = serve({
        "bee-1": [READ, note("The rate is wrong.", RATE), cues.reply("Done.", gives="noted")],
        "bee-2": [
            cues.reply(call("glob", pattern="*.py"), awaits="noted"),
            note("So the total is wrong.", builds_on=["F1"]),
            cues.reply(READ, gives="built", awaits="retracted"),
        ],
    })  # fmt: skip
    page.goto(inspect(hive))

    with swarming(hive, "focus 1", "focus 2"):
        view(page, "Board")
        expect(card(page, "F2")).to_contain_text("active")
        assert cues["built"].wait(60)
        card(page, "F1").click()
        page.keyboard.press("r")
        preview = page.get_by_role("dialog")
        expect(preview).to_contain_text(re.compile("F2.*doubted.*next turn.*bee-1.*bee-2"))
        expect(card(page, "F1")).to_contain_text("active")
        give_reason(page, "The rate is fine.")
        expect(card(page, "F2")).to_contain_text("doubted")

        page.context.set_offline(True)
        cues["retracted"].set()
        expect(page.get_by_text("reconnecting…")).to_be_visible()
    page.context.set_offline(False)

    assert "Correction: F1 is now retracted: The rate is fine." in server.of("bee-2")[3].text
    expect(status(page)).to_have_text("done")
    press(page, "Restore")
    expect(card(page, "F2")).to_contain_text("active")
    view(page, "Timeline")
    corrections = hive.events("--type", "correction", "--actor", "bee-2")
    page.locator(f'.sign[data-item="{corrections[0]["seq"]}"]').dispatch_event("click")
    expect(page.locator("#panel .chain .line").first).to_contain_text("finding.retracted")
    hive.assert_replays()


def test_every_view_shows_its_part_and_takes_the_users_word(page, inspect, hive, serve):
    parent = play(hive, serve)
    noted, turn = (
        hive.events("--type", each, "--actor", "bee-2")[1]["seq"]
        for each in ("finding.proposed", "turn.started")
    )
    page.goto(f"{inspect(hive)}#/{parent[:4]}/timeline?event={turn}")
    page.get_by_text("The exact request").click()
    sent = hive.json("show", turn, "--request")
    expect(page.locator(".request pre").last).to_have_text(sent["messages"][-1]["content"])

    page.keyboard.press("1")
    expect(page.locator(".markdown")).to_contain_text(MARKUP)
    expect(page.locator(".markdown strong").last).to_have_text("rate")
    expect(page.locator("img, a[href^=http]")).to_have_count(0)
    page.keyboard.press("/")
    page.keyboard.type("f3")
    page.keyboard.press("Enter")
    expect(page.locator("#panel")).to_contain_text("Not found in any result")
    page.keyboard.press("/")
    page.keyboard.type("OUT OF DATE")
    page.get_by_role("dialog").get_by_text("finding.proposed").click()
    expect(page.locator("#panel .marks")).to_contain_text("F2")
    page.go_back()
    expect(page.locator("#panel h2")).to_have_text("Finding F3")

    view(page, "Judges")
    page.get_by_role("button", name="Would differ").click()
    expect(page.locator("a.verdict").first).to_contain_text(re.compile("deliver.*90%.*would: no"))
    page.keyboard.press("j")
    page.locator(".option", has_text="yes").click()
    expect(page.locator("a.verdict .label").first).to_have_text("yes")
    ledger = hive.json("judge", "ledger", "--point", "hive.deliver")["verdicts"]
    assert ledger[0]["label"] is True

    view(page, "Patches")
    expect(page.locator(".diff .added")).to_contain_text(["== 119", "RATE = 0.07"])
    expect(page.get_by_text("May be out of scope: shop.py.")).to_be_visible()
    press(page, "Deny…")
    give_reason(page, "Mend the code.")
    expect(page.get_by_text("You denied it. Mend the code.")).to_be_visible()

    view(page, "Spending")
    expect(page.locator(".total").first).to_contain_text(
        f"{hive.json('report')['usage']['cost']:.4f}"
    )
    expect(page.locator(".chart tbody th")).to_contain_text(["bee-1", "bee-2", "queen"])
    view(page, "Frame")
    expect(page.locator(".said")).to_contain_text(["Make the total right.", "test_shop.py"])

    view(page, "Lessons")
    expect(page.get_by_text("No lesson yet")).to_be_visible()
    hive("lessons", "add", "Round last.", "--judge", "none")
    press(page, "Retire…")
    give_reason(page, "Too vague.")
    expect(page.locator(".lesson.retired")).to_contain_text(re.compile("Round last.*Too vague"))

    view(page, "Transcripts")
    page.locator(".actors a", has_text="bee-2").click()
    expect(page.locator(".message").last).to_contain_text("The test now expects 19%.")
    page.get_by_label("Time travel").fill(str(noted))
    expect(page.locator(".message").last).to_contain_text("note The page says")

    page.keyboard.press("f")
    page.get_by_label("Finding to retract").fill("F9")
    press(page, "Fork")
    expect(page.get_by_role("alert")).to_contain_text("There is no finding F9")
    held = []
    page.route("**/fork?*", lambda route: held.append(route), times=1)
    press(page, "Fork")
    expect(page.get_by_role("button", name="Fork…")).to_be_disabled()
    press(page, "Cancel")
    wait_for(lambda: page.wait_for_timeout(50) or held)[0].continue_()
    expect(page.locator(".notice").last).to_contain_text("There is no finding F9")
    page.keyboard.press("f")
    page.get_by_label("Finding to retract").fill("F1")
    press(page, "Fork")
    expect(page.locator(".about")).to_contain_text(f"fork of {parent}:{noted}")
    expect(status(page)).to_have_text(re.compile("done|stopped"))
    assert hive.events("--type", "session.finished")
    view(page, "Sessions")
    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_text(f"They share {noted} events")).to_be_visible()
    expect(page.locator(".pair", has_text="adds 19%").first).to_contain_text(
        re.compile("retracted.*active")
    )

    page.set_viewport_size({"width": 390, "height": 800})
    for name in page.locator("#views a").all():
        name.click()
        expect(page.locator("main .waiting")).to_have_count(0)
        assert page.evaluate("document.body.scrollWidth") == 390


def test_the_saved_page_needs_no_server_and_changes_nothing(page, hive, serve):
    session = play(hive, serve)
    assert "goes before --html" in hive.refusal("report", "--html", session)

    file = hive.json("report", session, "--html", "swarm é.html")["file"]

    assert (hive.folder / "swarm é.html").read_text() == hive("report", "--html").out
    page.goto(f"file://{file}")
    expect(page.locator(".markdown")).to_contain_text(MARKUP)
    expect(page.locator("#views a")).to_contain_text(["Report", "Bees", "Board", "Timeline"])
    page.locator(".markdown .chip").first.click()
    expect(page.locator("#panel mark")).to_have_text(RATE)
    expect(page.get_by_role("button", name=re.compile("Retract|Fork"))).to_have_count(0)
    view(page, "Board")
    press(page, "Graph")
    expect(page.locator("path.link.builds_on")).to_have_count(1)
    view(page, "Timeline")
    expect(page.locator(".arrow.delivery")).to_have_count(1)
    page.locator(".rows .line").first.click()
    expect(page.locator("#panel")).to_contain_text(f"hive show {session}:1")
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 21, 20)")


def test_a_long_chat_is_paged_a_copy_leads_home_and_a_lost_session_leads_to_the_others(
    page, inspect, hive, serve
):
    serve({"bee-1": [READ, note("The rate is 19%.", RATE)]})
    first, second = (hive.json(*bees(1))["session"] for _ in range(2))
    serve({"queen": [[call("glob", pattern=f"{number}.py") for number in range(70)], "Nothing."]})
    chat_once(hive, "Look around.")

    page.goto(address := inspect(hive))
    expect(page.locator("h1")).to_have_text("Look around.")
    expect(page.locator(".answer .markdown")).to_have_text("Nothing.")
    page.get_by_role("link", name="Read the whole chat").click()
    expect(page.locator(".message").last).to_contain_text("Nothing.")
    expect(page.locator(".message")).to_have_count(60)
    press(page, "Show earlier messages")
    expect(page.locator(".message.result")).to_have_count(70)

    page.goto(f"{address}#/{second}/board?finding=f1&at=99999")
    expect(page.locator("#panel mark")).to_have_text(RATE)
    page.get_by_role("link", name=f"{first}:F1").click()
    press(page, "Retract…")
    expect(page.get_by_role("dialog")).to_contain_text(f"{second}:F1")
    press(page, "Cancel")

    hive("prune", first)
    expect(page.get_by_role("alert")).to_contain_text(f"There is no session '{first}'")
    expect(page.locator("#panel, #time").filter(visible=True)).to_have_count(0)
    with closing(sqlite3.connect(Project.find(hive.folder).store, timeout=60)) as store:
        store.executescript(
            "DROP TRIGGER events_no_update;"
            f"UPDATE events SET data = '?' WHERE seq = 1 AND session = '{second}'"
        )
    page.locator(".session", has_text=second).get_by_role("link").click()
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Event 1 .* Prune the session"))
    page.get_by_role("link", name="Look around.").click()
    expect(page.locator("h1")).to_have_text("Look around.")
