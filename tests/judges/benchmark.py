"""`python -m tests.judges.benchmark`: the local judge's start-up, time a verdict and memory."""

import os
import resource
import sys
import time
from statistics import median, quantiles

import anyio

from judges.cases.files import HELD_OUT, read_cases
from judges.evaluation.asking import ask_cases
from judges.panel import Panel


async def main():
    cases = read_cases(HELD_OUT, labelled=True)[::3]
    panel = Panel("local", {}, environ={}, chat=None, small_model=None, warn=print)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start")

    [first] = await ask_cases(panel, [next(c for c in cases if c.point == "hive.relate")])
    print(f"first verdict, with loading: {first.verdict.ms:.0f} ms")

    judged = await ask_cases(panel, cases)
    for name in (*sorted({case.point for case in cases}), "all"):
        times = [each.verdict.ms for each in judged if name in (each.point.name, "all")]
        print(f"{name}: median {median(times):.1f} ms, 95% under {quantiles(times, n=20)[-1]:.1f}")

    started = time.perf_counter()
    async with anyio.create_task_group() as group:
        for case in cases:
            group.start_soon(panel.ask, panel.point(case.point), case.state)
    print(f"all at once: {len(cases) / (time.perf_counter() - started):.0f} verdicts a second")

    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    print(f"peak memory of the process: {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    anyio.run(main)
