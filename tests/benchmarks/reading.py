"""Time the reading commands on a tiny store and on one of a million events.

    python -m tests.benchmarks.reading PEERS_PYTHON

Half of the large store is one session, which is the one that is read. The other half is 500 small
ones. Each figure is the median of whole processes, from start to exit, with a warm cache.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import anyio

from store.log.log import open_log
from store.log.summaries import summaries
from tests.benchmarks.turns import Workload

BEES = 16
REPEATS = 5


async def fill(path, small_sessions, turns):
    async with open_log(path) as log:
        if small_sessions:
            await Workload(BEES, 12, 200, notes=1).run(log, "small")
            length = (await log.lengths())["small"]
            for number in range(1, small_sessions):
                await log.copy("small", f"small{number}", length, [], {})
            await summaries(log)
        await Workload(BEES, turns, 200, notes=1).run(log, "latest")
        lengths = await log.lengths()
    return sum(lengths.values()), lengths["latest"]


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def commands(store, length):
    hive = [str(Path(sys.executable).with_name("hive")), "--store", str(store)]
    page = ["log", "--since", str(length // 2), "--limit", "100"]
    return {
        "sessions": [*hive, "sessions"],
        "board": [*hive, "board"],
        "a page of log": hive + page,
    }


def main(peers_python):
    with tempfile.TemporaryDirectory() as folder:
        tiny, large = Path(folder, "tiny"), Path(folder, "large")
        tiny_events, tiny_length = anyio.run(fill, tiny, 0, 2)
        large_events, large_length = anyio.run(fill, large, 500, 7800)
        print(f"| | {tiny_events:,} events | {large_events:,} events | Ratio |\n|---|---|---|---|")
        on_large = commands(large, large_length)
        for name, on_tiny in commands(tiny, tiny_length).items():
            pairs = [(seconds(on_tiny), seconds(on_large[name])) for _ in range(REPEATS)]
            small, big = map(median, zip(*pairs, strict=True))
            print(f"| {name} | {small:.2f} s | {big:.2f} s | {big / small:.2f} |")
    importing = [peers_python, "-c", "import langgraph.graph"]
    print(f"\nImporting LangGraph: {median(seconds(importing) for _ in range(REPEATS)):.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
