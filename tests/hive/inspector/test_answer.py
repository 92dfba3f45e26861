"""What a session opens on, in real Chromium: its bees while it runs, and then its answer."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import anyio
from playwright.sync_api import expect

from hive.sessions.project import Project
from hive.sessions.user_events import record_user_events
from store.events.machine import MachineChosen, MachineJoined, MachineLeft
from store.log.log import open_log
from tests.hive.inspector.scene import TESTS
from tests.hive.inspector.test_page import give_reason, press, status, view
from tests.support.model_server import call
from tests.support.outside import ScriptedAgents, hives, run
from tests.support.repository import commit
from tests.support.scripts import RATE, READ, Cues, note, rate
from tests.support.system_one import SystemOneServer

TEST = "python test_shop.py"
LESSON = f"Round last, {'and never before that, ' * 9}please."
TABLE = "| File | Fault |\n|---|---|\n| shop.py | The rate [F1] |\n| cart.py | None |"


def box(page, name):
    return page.get_by_role("article", name=name, exact=True)


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def open_saved(page, hive):
    page.goto("about:blank")
    page.goto(f"file://{hive.json('report', '--html', 'saved.html')['file']}")


def cut_off(page, selector):
    """Return the text of the matching elements that do not show all of it."""
    is_cut = "it => it.scrollWidth > it.clientWidth || it.scrollHeight > it.clientHeight + 1"
    expect(page.locator(selector).first).to_be_visible()
    return page.locator(selector).evaluate_all(
        f"all => all.filter({is_cut}).map(it => it.innerText)"
    )


def test_a_race_opens_on_its_bees_and_then_on_its_answer(page, inspect, hive, serve):
    cues = Cues()
    commit(hive.folder, TESTS)
    serve({
        "bee-1": [
            note("The rate is 19%.", RATE, check="grep RATE shop.py"),
            rate("0.19", "0.07\n# The reduced rate."),
            cues.reply("Mended.", awaits="seen"),
        ],
        "bee-2": [rate("0.19", "0.07"), "Mended with one line."],
        "queen": [f"It is mended.\n\n{TABLE}"],
    })  # fmt: skip
    page.goto(inspect(hive))
    options = {"playbook": "race", "bees": ["Find the root", "Change little"], "test_command": TEST}
    with mock.patch.dict(os.environ, hive.environ), ThreadPoolExecutor() as threads:
        race = threads.submit(hive.aside, "run", "Mend it.", **options)
        try:
            working = section(page, "At work").get_by_role("article", name="bee-1")
            expect(working).to_contain_text(re.compile("Find the root.*edit shop.py.*Thinking"))
            expect(working.locator(".step.open")).to_have_text("Thinking")
            expect(box(page, "bee-2")).to_contain_text(re.compile("done.*one line.*P2pass"))
            expect(section(page, "Machines")).to_have_count(0)
        finally:
            cues["seen"].set()
        race.result()

    def check_the_answer():
        expect(box(page, "F1").locator(".grade")).to_have_text("reproduced")
        box(page, "F1").get_by_text("The check that hive ran").click()
        expect(box(page, "F1").locator(".command")).to_have_text("grep RATE shop.py")
        expect(box(page, "F1").locator("mark")).to_have_text(RATE)
        expect(box(page, "P2").locator("header .badge")).to_have_text(["pass", "winner"])
        expect(box(page, "P2").locator("td")).to_contain_text([TEST, "exit 1", "exit 0"])
        expect(box(page, "P2").locator(".diff .added")).to_have_text("+RATE = 0.07")
        expect(box(page, "P1")).to_be_hidden()
        page.get_by_text("Other patches").click()
        expect(box(page, "P1").locator("header .badge")).to_have_text(["pass", "not chosen"])

    check_the_answer()
    address = page.url
    open_saved(page, hive)
    check_the_answer()

    page.goto(address)
    hive("retract", "F1", "--reason", "It is 7% | or\n\n19%.")
    marked = re.compile(r"The rate F1 \[Affected. F1 is retracted: It is 7% \| or 19%.\]")
    expect(page.locator(".markdown td")).to_have_text(["shop.py", marked, "cart.py", "None"])
    expect(page.locator(".markdown .chip.retracted").first).to_have_text("F1")
    expect(section(page, "Conclusions")).to_have_count(0)
    page.set_viewport_size({"width": 390, "height": 800})
    assert not cut_off(page, ".answer, .box")


def test_what_waits_comes_first_until_it_is_answered_and_nothing_is_raw_or_cut(
    page, inspect, hive, serve
):
    commit(hive.folder, TESTS)
    hive("lessons", "add", LESSON, "--judge", "none")
    serve({
        "bee-1": [
            READ,
            note("The rate is a constant.", RATE),
            call("edit", path="test_shop.py", old="107", new="119"),
        ],
        "queen": ["The test was out of date [F1]."],
    })  # fmt: skip
    with SystemOneServer(lambda _: {"worth_sharing": 0.02}) as judge:
        hive.environ |= judge.environ
        options = ["-p", "fix", "--bee", "Mend it", "--test-command", TEST, "--judge", "jev"]
        session = hive.json("run", "Make the total right.", *options, code=3)["session"]

    open_saved(page, hive)
    expect(section(page, "Waiting for you")).to_contain_text("It weakens the tests")
    expect(page.get_by_role("button", name="Approve…")).to_have_count(0)
    page.locator(".markdown .chip").click()
    expect(page.locator("#panel .marks")).to_contain_text("not on the board")
    expect(page.locator("#panel mark")).to_have_text(RATE)

    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(inspect(hive))
    expect(page.locator(".markdown").first).to_contain_text("Waiting for a person: P1.")
    press(page, "Approve…")
    give_reason(page, "The test was wrong.")
    expect(section(page, "Patches")).to_contain_text("You approved it. The test was wrong.")
    expect(page.locator("body")).not_to_contain_text(re.compile(r"Waiting|\bwaits\b"))
    expect(page.locator(".markdown").first).to_contain_text(f"hive resume {session}")
    expect(status(page)).to_have_text("stopped")
    assert "Waiting" not in hive.json("report", code=None)["report"]

    view(page, "Frame")
    page.locator(".said").first.click()
    expect(page.locator("#panel .fields").first).to_contain_text("Make the total right.")
    assert not re.search(r'[{\[]\s*"', page.locator("#panel .body").inner_text())
    view(page, "Judges")
    assert not cut_off(page, ".verdict > span")
    page.keyboard.press("Escape")
    assert not cut_off(page, ".verdict > span")
    view(page, "Lessons")
    expect(page.locator(".lessons .line").first).to_contain_text(f"L1: {LESSON}")
    assert not cut_off(page, ".lessons .line .words")


def test_the_saved_page_names_outside_agents_and_machines_and_lists_what_stands_first(page, hive):
    read = run("cat shop.py")
    notes = [hives("note", text=each, evidence=[RATE]) for each in ("It is 7%.", "It is 19%.")]
    hive.environ["HIVE_JUDGE"] = "none"
    with ScriptedAgents({"bee-1": [read, *notes], "queen": ["It is 19% [F2]."]}):
        session = hive.json("run", "Why?", "--bee", "Look", "--agent", "plain")["session"]
    hive("retract", "F1", "--reason", "Misread.")

    async def add_machines():
        events = [
            MachineJoined(machine="north", slots=4, sandbox="bubblewrap"),
            MachineJoined(machine="south", slots=2),
            MachineChosen(machine="north", bee="bee-1"),
            MachineLeft(machine="south", reason="It stopped answering."),
        ]
        async with open_log(Project.find(hive.folder).store) as log:
            await record_user_events(log, await log.load(session), lambda _: events)

    anyio.run(add_machines)
    open_saved(page, hive)

    expect(page.locator(".conclusion header")).to_contain_text(["F2quotedbee-1 (plain)", "F1"])
    expect(box(page, "south")).to_contain_text(re.compile("no sandbox.*gone.*stopped answering"))
    view(page, "Bees")
    expect(box(page, "bee-1").locator("header")).to_contain_text(re.compile("plain.*on north"))
    expect(box(page, "north")).to_contain_text(re.compile("4 slots.*1 workspace.*bee-1"))
    view(page, "Board")
    expect(page.locator(".card .id")).to_have_text(["F2", "F1"])
