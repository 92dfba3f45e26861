"""Measure what a library of 0, 100 and 10,000 lessons costs a run.

    python -m tests.benchmarks.lessons [--judge none|local] [--runs 9]

Each run is a real `hive run` of one bee, in this process, against a scripted model that answers at
once. A tenth of the lessons are user-wide, so both stores are opened. Lessons and tasks are
sentences from the judge's cases, so that common words are as common as in real text. It prints
medians: the wait before the bee's first turn, and the whole run, opening the library included.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
from datetime import datetime
from importlib.resources import files
from pathlib import Path

from store.events.event import strings_in
from tests.support.cli import Hive
from tests.support.library import stock
from tests.support.model_server import MODELS, ModelServer
from tests.support.repository import make_repository

SIZES = (0, 100, 10_000)
IDENTITY = {
    f"GIT_{who}_{what}": "benchmark"
    for who in ("AUTHOR", "COMMITTER")
    for what in ("NAME", "EMAIL")
}


def sentences():
    found = set()
    for file in Path(str(files("judges") / "cases")).glob("*.jsonl"):
        for line in file.read_text().splitlines():
            found.update(x for x in strings_in(json.loads(line)["state"]) if 40 <= len(x) <= 400)
    return random.Random(0).sample(sorted(found), len(found))


def library_of(folder, texts):
    environ = {f"XDG_{kind}_HOME": str(folder / kind) for kind in ("DATA", "CONFIG")}
    os.environ.update(environ := environ | {"HOME": str(folder)})
    hive = Hive(make_repository(folder / "repository", {"a.py": ""}), environ)
    # Some tasks read as rules, and the library must keep its size.
    hive("judge", "mode", "memory.capture", "off")
    stock(hive, texts[len(texts) // 10 :])
    if texts:
        stock(hive, texts[: len(texts) // 10], user_wide=True)
    return hive


def one_run(hive, task, options):
    start, cpu = time.perf_counter(), time.process_time()
    hive("run", task, "--bee", task, *options)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    events = hive.events()
    first = {each["type"]: datetime.fromisoformat(each["time"]) for each in reversed(events)}
    asked = [x["data"]["subject"] for x in events if x["data"].get("point") == "memory.recall"]
    return {
        "first_turn_ms": (first["turn.started"] - first["bee.spawned"]).total_seconds() * 1000,
        "run_ms": seconds * 1000,
        "run_cpu_ms": cpu * 1000,
        "judged": sum("bee-1" in subject for subject in asked),
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--judge", default="none")
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()
    texts = sentences()
    tasks, texts = texts[: args.runs], texts[args.runs :]
    assert len(texts) >= max(SIZES)
    options = ["--model", MODELS[0], "--judge", args.judge, "--permissions", "full"]
    with tempfile.TemporaryDirectory() as folder, ModelServer(lambda _: "Done.") as model:
        os.environ.update(model.environ | IDENTITY | {"HIVE_DIAGNOSTICS": "off"})
        hives = {size: library_of(Path(folder, str(size)), texts[:size]) for size in SIZES}
        # The sizes take turns, so that a busy moment of the machine falls on all of them.
        rounds = [{n: one_run(hives[n], task, options) for n in SIZES} for task in tasks]
    for size in SIZES:
        runs = [each[size] for each in rounds]
        medians = {key: round(statistics.median(x[key] for x in runs), 1) for key in runs[0]}
        print(json.dumps({"lessons": size, "judge": args.judge, **medians}))


if __name__ == "__main__":
    main()
