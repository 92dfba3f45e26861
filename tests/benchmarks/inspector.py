"""Time the inspector in Chromium, on a small session and on one of 100,000 events and 64 bees.

    python -m tests.benchmarks.inspector [FOLDER]

Each figure is the median of three tries, each in a new page on a newly started server. The
stores are made in FOLDER, where a later run finds them, or else in a temporary folder.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import anyio
from playwright.sync_api import sync_playwright

from store.log import open_log
from tests.benchmarks.turns import Workload
from tests.support.cli import Hive
from tests.web.conftest import QUIET, inspecting

SIZES = {"small": (4, 20), "large": (64, 380)}
REPEATS = 3

# Moves the lanes and the list 40 pixels in each of 300 frames, and returns how long each took.
SCROLL = """async () => {
  const [lanes, rows] = [".lanes", ".rows"].map((each) => document.querySelector(each));
  const frames = [await new Promise(requestAnimationFrame)];
  while (frames.length <= 300) {
    lanes.scrollLeft += 40;
    rows.scrollTop += 40;
    frames.push(await new Promise(requestAnimationFrame));
  }
  return frames.slice(1).map((time, index) => time - frames[index]);
}"""


async def fill(path, bees, turns):
    async with open_log(path) as log:
        if not await log.lengths():
            await Workload(bees, turns, 200, notes=1).run(log, "session")
        return (await log.lengths())["session"]


def measure(page, address, length):
    def timed(act, shown):
        start = time.perf_counter()
        act()
        page.wait_for_function("shown => document.querySelector(shown)", arg=shown)
        return (time.perf_counter() - start) * 1000

    def visit(place, shown):
        return timed(lambda: page.evaluate("place => location.hash = place", place), shown)

    middle = length // 2
    times = {"Open, to the drawn timeline": timed(lambda: page.goto(address), ".drawing .bar")}
    times["Jump to the middle event"] = visit(
        f"#/session/timeline?event={middle}", f'.rows [data-item="{middle}"]'
    )
    frames = page.evaluate(SCROLL)
    return times | {
        "A frame while scrolling, median": median(frames),
        "A frame while scrolling, 99th percentile": quantiles(frames, n=100)[-1],
        "Board": visit("#/session/board", "a.card"),
        "Transcript at the middle event": visit(f"#/session/transcripts?at={middle}", ".message"),
        "Sessions": visit("#/session/sessions", ".session"),
        "First view that folds the session": visit("#/session/spending", ".chart"),
        "Next such view": visit("#/session/report", ".markdown"),
    }


def try_once(browser, store, length):
    with inspecting(Hive(store.parent, store=store)) as address, browser.new_context() as context:
        page = context.new_page()
        page.set_viewport_size({"width": 1440, "height": 900})
        return measure(page, address, length)


def main(folder):
    stores = {Path(folder, name): size for name, size in SIZES.items()}
    lengths = {store: anyio.run(fill, store, *size) for store, size in stores.items()}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        tries = [[try_once(browser, *each) for each in lengths.items()] for _ in range(REPEATS)]
    titles = (f"{lengths[store]:,} events, {bees} bees" for store, (bees, _) in stores.items())
    print(f"| Milliseconds | {' | '.join(titles)} |\n|---|---|---|")
    for name in tries[0][0]:
        cells = (f"{median(each[name] for each in size):,.0f}" for size in zip(*tries, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(*sys.argv[1:] or [temporary])
