"""The inspector's dialogs, links and searches in real Chromium: each acts on what it shows."""

import queue
import re
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from anyio.from_thread import start_blocking_portal
from platformdirs import user_data_path
from playwright.sync_api import expect

from hive.inspector.server import serve as serve_inspector
from hive.sessions.project import Project
from tests.hive.inspector.scene import play
from tests.support.cli import wait_for
from tests.support.model_server import call
from tests.support.repository import write
from tests.support.scripts import PAUSE, RATE, READ, Cues, bees, note, of_type


@pytest.fixture
def ui(hive, monkeypatch):
    """Serve the inspector from a thread, which saves the start of a process."""

    @contextmanager
    def serving(port=0):
        project, addresses = Project.find(hive.folder), queue.Queue()
        for name, value in hive.environ.items():
            monkeypatch.setenv(name, value)

        async def run():
            async with project.open(create=True) as log:
                await serve_inspector(project, log, port, addresses.put, print, hive.program)

        with start_blocking_portal() as portal:
            server = portal.start_task_soon(run)
            try:
                yield addresses.get(timeout=60)
            finally:
                server.cancel()

    return serving


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def search(page, text):
    page.keyboard.press("/")
    page.get_by_role("dialog").get_by_label("Search").fill(text)


def test_a_dialog_acts_once_on_the_session_that_it_shows_and_its_notice_names_it(
    page, ui, hive, serve
):
    serve({
        "bee-1": [READ, note("The rate is 19%.", RATE), call("shell", command="touch made")],
    })  # fmt: skip
    hive.environ |= {"HIVE_PERMISSIONS": "ask", "HIVE_REUSE": "false"}
    other, shown = (hive.json(*bees(1), code=3)["session"] for _ in range(2))
    untouched, dialog = hive.events(other), page.get_by_role("dialog")

    def confirm_after_back(place, opener, verb):
        page.goto(f"{address}#/{other}/{place}")
        page.goto(f"{address}#/{shown}/{place}")
        expect(page.locator(".about")).to_contain_text(shown)
        button(page, opener).dblclick()
        expect(dialog).to_contain_text(shown)
        page.go_back()
        expect(page.locator(".about")).to_contain_text(other)
        expect(page.locator("dialog")).to_have_count(1)
        dialog.get_by_role("textbox").first.fill("Because.")
        button(dialog, verb).click()
        expect(dialog).to_have_count(0)

    with ui() as address:
        confirm_after_back("patches", "Approve…", "Approve")
        expect(page.locator(".notice").last).to_contain_text(
            f"{hive.program} resume {shown} to go on"
        )
        confirm_after_back("board?finding=F1", "Retract…", "Retract")
        expect(page.locator(".notice").last).to_contain_text(
            f"{hive.program} resume {shown} to correct"
        )

        # The last session's buttons stay on the screen until the next one has loaded.
        page.route("**/outline?*", lambda _: None)
        page.goto(f"{address}#/{shown}/board?finding=F1")
        expect(page.locator("#panel")).to_have_attribute("inert", "")

    assert hive.events(other) == untouched
    assert [each["type"] for each in hive.events(shown)[-2:]] == [
        "approval.answered",
        "finding.retracted",
    ]


def test_a_forked_chat_asks_before_it_overwrites_and_shows_no_failure(
    page, ui, hive, serve, repository
):
    serve({"queen": [call("write", path="cart.py", content="hers\n"), "Done."]})
    parent = hive.json("chat", "Rewrite the cart.")["session"]
    at = of_type(hive.events(), "turn.started")[0]["seq"]
    write(repository, {"cart.py": "mine\n"})

    with ui() as address:
        page.goto(f"{address}#/{parent}/timeline?at={at}")
        button(page, "Fork here").click()
        button(page, "Fork").click()
        expect(page.locator(".about")).to_contain_text(re.compile("stopped.*fork of"))
        expect(page.locator(".rows")).to_contain_text("session.forked")
        expect(page.locator(".line.red, .bar.failed, .notice.offer")).to_have_count(0)
        page.get_by_role("link", name="Patches").click()
        expect(page.locator("main")).to_contain_text("since the point of the fork: cart.py")
        engaged = of_type(hive.events(), "queen.engaged")[0]["seq"]
        page.goto(f"{address}#/{parent}/timeline?event={engaged}")
        expect(page.locator("#panel .chain .line").first).to_contain_text("Rewrite the cart.")

    assert (repository / "cart.py").read_text() == "mine\n"


def test_a_fork_is_instructed_compared_and_searched_and_its_link_outlives_the_server(
    page, ui, hive, serve
):
    globs = [
        call("glob", pattern=f"{'deep/' * 40}Straße-{number}/12 error") for number in range(52)
    ]
    serve({
        "bee-1": [
            [READ, *globs], note("The rate is 19%, error 100.", RATE), "Done.",
            note("The cart is fine."), "Done again.",
        ],
        "queen": ["It is the rate. [F1]", "The cart is fine. [F2]"],
    })  # fmt: skip
    parent = hive.json(*bees(1))["session"]
    events, panel, dialog = hive.events(), page.locator("#panel"), page.get_by_role("dialog")

    with ui() as address:
        asked = of_type(events, "queen.asked")[-1]["seq"]
        page.goto(f"{address}#/{parent}/timeline?event={asked}")
        expect(panel.locator(".chain .line").first).to_contain_text("bee.finished")

        search(page, "STRASSE")
        expect(dialog.locator("mark")).to_have_text(["Straße"] * 50)
        expect(dialog.locator("mark").first).to_be_in_viewport(ratio=1)
        holding = len(hive.events("--grep", "strasse"))
        for shown in range(50, holding, 50):
            button(dialog, "Show more").click()
            expect(dialog.locator("mark")).to_have_count(min(shown + 50, holding))
        page.keyboard.press("Escape")
        for text, opens in [("100", hive.events("--grep", "100")[0]["seq"]), ("#100", 100)]:
            search(page, text)
            page.keyboard.press("Enter")
            expect(panel.locator("h2")).to_have_text(f"Event {opens}")

        page.keyboard.press("f")
        page.get_by_label("Instruction").fill("Read the cart too.")
        button(page, "Fork").click()
        expect(page.locator(".about")).to_contain_text(re.compile("done.*fork of"))
        page.get_by_role("link", name="Sessions").click()
        page.get_by_role("link", name="Compare").click()
        sides = page.locator(".compared > .pair").first.locator("> div")
        expect(sides).to_contain_text(["Turns3", "Turns0"])
        expect(page.locator(".box.fork")).to_contain_text("Read the cart too.")
        reports = page.locator(".compared .markdown")
        for side, finding, text in [(1, "F1", "The rate is 19%"), (0, "F2", "The cart is fine.")]:
            reports.nth(side).get_by_role("link", name=finding).first.click()
            expect(panel.locator(".statement")).to_contain_text(text)
            expect(sides).to_contain_text(["Turns3", "Turns0"])
            expect(reports.nth(side)).to_be_in_viewport()
        page.get_by_label("Time travel").fill(str(len(events) + 2))
        expect(sides).to_contain_text(["Turns0", "Turns0"])
        expect(reports.first).not_to_contain_text("The cart is fine.")
        page.wait_for_url(re.compile("at="))
        link = page.url

    def check_the_link_after_a_restart(address):
        # Whatever held the port meanwhile may have seen the old token, so it opens nothing.
        data = re.sub(r"\?.*", f"api/sessions?{urlsplit(link).query}", address)
        assert page.request.get(data).status == 401
        expect(page.locator("main")).to_contain_text("Open the address that hive ui printed")
        with page.context.new_page() as other:
            other.goto(address)
        expect(page.locator(".box.fork")).to_contain_text("Read the cart too.")
        page.goto("about:blank")
        page.goto(link)
        expect(sides).to_contain_text(["Turns0", "Turns0"])

    expect(page.get_by_text("reconnecting…")).to_be_visible()
    with ui() as second:
        assert urlsplit(second).port != urlsplit(link).port
        check_the_link_after_a_restart(second)
        page.goto("about:blank")
    with ui(urlsplit(link).port) as third:
        page.goto(link)
        check_the_link_after_a_restart(third)
    diff = hive("diff", parent, hive.json("sessions")["sessions"][-1]["session"]).out
    assert re.search(r"Read the cart too\..*0 turns.*3 turns", diff, re.DOTALL)


def test_a_preview_names_only_what_it_touches_and_a_label_that_fails_is_not_shown(
    page, ui, hive, serve
):
    session = play(hive, serve)
    hive("retract", "F1", "--reason", "The test is right.")
    assert hive.json("patches")["patches"][0]["flagged"] == ["F1"]
    verdict = hive.json("judge", "ledger", "--point", "hive.deliver")["verdicts"][0]["seq"]

    with ui() as address:
        page.goto(f"{address}#/{session}/board?finding=F3")
        button(page, "Retract…").click()
        expect(page.get_by_role("dialog")).to_contain_text("The page says")
        expect(page.get_by_role("dialog")).not_to_contain_text("P1")
        page.keyboard.press("Escape")

        page.goto(f"{address}#/{session}/judges?event={verdict}")
        page.route("**/label?*", lambda route: route.abort(), times=1)
        yes = page.locator(".option", has_text="yes")
        yes.click()
        expect(page.locator(".notice")).to_contain_text("The label was not saved.")
        expect(yes).to_have_attribute("aria-pressed", "false")
        yes.click()
        expect(yes).to_have_attribute("aria-pressed", "true")


def test_lessons_show_with_no_session_as_the_command_shows_them(page, ui, hive):
    hive("lessons", "add", "Use npm.", "--user", "--judge", "none")
    hive("lessons", "add", "Use pnpm.", "--replaces", "U1", "--judge", "none")

    with ui() as address:
        page.goto(address)
        page.get_by_role("link", name="Lessons").click()
        expect(page.locator("main h3")).to_have_text(["active", "set aside"])
        expect(page.locator(".lesson", has_text="Use npm.")).to_contain_text("set aside here by L1")

        (user_data_path("hive") / "lessons.sqlite").write_text("Not a database. " * 99)
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("user-wide lessons are left out")
        button(page, "Retire…").click()
        button(page, "Retire").click()
        expect(page.locator(".lesson.retired")).to_contain_text("Use pnpm.")


def test_a_new_run_is_announced_followed_after_a_look_aside_and_seen_to_be_killed(
    page, ui, hive, serve
):
    server, cues = serve({}), Cues()
    first = hive.json(*bees(1))["session"]
    pauses = [[call("glob", pattern=f"{turn}-{n}") for n in range(20)] for turn in range(3)]
    server.script = {
        "bee-1": [
            pauses[0],
            cues.reply(pauses[1], awaits="selected"),
            cues.reply(pauses[2], awaits="closed"),
            cues.reply(PAUSE, awaits="killed"),
        ]
    }

    def line(turns):
        wait_for(lambda: len(hive.peek("turn.started")) == turns)
        last = hive.peek("turn.started")[-1]["seq"]
        return page.locator(f'.rows [data-item="{last}"]')

    with ui() as address:
        with page.expect_request(re.compile("pulse.*known")):
            page.goto(f"{address}#/{first}/report")
        run = hive.warm.start(*bees(1))
        try:
            page.get_by_role("link", name="Open it").click()
            page.get_by_role("link", name="Timeline").click()
            line(2).click()
            cues["selected"].set()
            latest = line(3)
            expect(page.locator("#time")).to_contain_text(f"of {hive.peek()[-1]['seq']}")
            page.keyboard.press("Escape")
            expect(latest).to_be_in_viewport()
            cues["closed"].set()
            expect(line(4)).to_be_in_viewport()

            page.goto(f"{address}#/{first}/sessions")
            expect(page.locator(".about")).to_contain_text(first)
            expect(page.locator(".session .badge")).to_have_text(["running", "done"])
        finally:
            run.kill()
            run.communicate()
            for name in ("selected", "closed", "killed"):
                cues[name].set()
        expect(page.locator(".session .badge")).to_have_text(["interrupted", "done"])
