"""Time the inspector in Chromium, on a small session and on one of 100,000 events and 64 bees.

    python -m tests.benchmarks.inspector [FOLDER]

Each figure is the median of three tries, each in a new page on a newly started server. The
stores are made in FOLDER, where a later run finds them, or else in a temporary folder.
The browser is headless, with no GPU. The large session has no workers, and one that has is slower.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import anyio
import psutil
from playwright.sync_api import sync_playwright

from store.log.log import open_log
from tests.benchmarks.turns import Workload
from tests.hive.inspector.conftest import QUIET, inspecting
from tests.support.cli import Hive

SIZES = {"small": (4, 20), "large": (64, 380)}
REPEATS = 3
FRAMES = 200

SCROLL = """async (frames) => {
  const [lanes, rows] = [".lanes", ".rows"].map((each) => document.querySelector(each));
  while (frames--) {
    lanes.scrollLeft += 40;
    rows.scrollTop += 40;
    await new Promise(requestAnimationFrame);
  }
}"""


async def fill(path, bees, turns):
    async with open_log(path) as log:
        if not await log.lengths():
            await Workload(bees, turns, 200, notes=1).run(log, "session")
        return (await log.lengths())["session"]


class Stopwatch:
    """Reads the clock, and the processor time of the server and of the page's main thread."""

    def __init__(self, page):
        listening = (each for each in psutil.net_connections() if each.status == psutil.CONN_LISTEN)
        [pid] = {each.pid for each in listening if each.laddr.port == urlsplit(page.url).port}
        self._server = psutil.Process(pid)
        self._tools = page.context.new_cdp_session(page)
        self._tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def time(self, act, *arguments, times=1):
        before = self._read()
        act(*arguments)
        pairs = zip(before, self._read(), strict=True)
        return [(end - start) * 1000 / times for start, end in pairs]

    def _read(self):
        metrics = self._tools.send("Performance.getMetrics")["metrics"]
        [page] = [each["value"] for each in metrics if each["name"] == "TaskDuration"]
        return time.perf_counter(), sum(self._server.cpu_times()[:2]), page


def measure(page, address, length):
    def visit(place, shown):
        page.goto(f"{address}#/session/{place}", wait_until="commit")
        page.wait_for_function("shown => document.querySelector(shown)", arg=shown, polling=20)

    # This gives the page its process, and waits for the server to be up, without warming either.
    page.goto(address.replace("/?", "/api/pulse?"))
    timed, middle = Stopwatch(page).time, length // 2
    return {
        "Open, to the drawn timeline": timed(visit, "timeline", ".drawing .life"),
        "A frame of scrolling, at 40 pixels": timed(page.evaluate, SCROLL, FRAMES, times=FRAMES),
        "Jump to the middle event": timed(visit, f"timeline?event={middle}", "#panel .chain"),
        "Board": timed(visit, "board", "a.card"),
        "A transcript at the middle event": timed(visit, f"transcripts?at={middle}", ".message"),
        "Sessions": timed(visit, "sessions", ".session"),
        "Report": timed(visit, "report", ".answer"),
        "Bees": timed(visit, "bees", ".bee"),
        "Spending": timed(visit, "spending", ".chart"),
        "Then the report at the middle event": timed(visit, f"report?at={middle}", ".answer"),
        "Then the spending at that event": timed(visit, f"spending?at={middle}", ".chart"),
    }


def try_once(browser, store, length):
    with inspecting(Hive(store.parent, store=store)) as address, browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(600_000)
        page.set_viewport_size({"width": 1440, "height": 900})
        return measure(page, address, length)


def main(folder):
    stores = {Path(folder, name): size for name, size in SIZES.items()}
    lengths = {store: anyio.run(fill, store, *size) for store, size in stores.items()}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        tries = [[try_once(browser, *each) for each in lengths.items()] for _ in range(REPEATS)]
    titles = (f"{lengths[store]:,} events, {bees} bees" for store, (bees, _) in stores.items())
    print(f"| Milliseconds: clock / server / page | {' | '.join(titles)} |\n|---|---|---|")
    for name in tries[0][0]:
        cells = (medians(each[name] for each in size) for size in zip(*tries, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


def medians(readings):
    return " / ".join(f"{median(each):,.0f}" for each in zip(*readings, strict=True))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(*sys.argv[1:] or [temporary])
