"""Time triage beside `git bisect run` and detect-test-pollution, and profile one run of a test.

    python -m tests.benchmarks.triage PEERS_PYTHON

Each repository has 200 pytest tests in 20 files, padded with sleeps to a one-second or a ten-second
suite, and 64 commits that each change one of 20 modules. hive runs as a process with its default
settings and is told nothing. `git bisect run` gets the first commit as good, and runs the suite
with `-x`. detect-test-pollution is told the failing test. Both peers start with warm bytecode.
Every tool must give the right answer. It prints medians over three places for the fault. A peer
mostly sleeps in the ten-second suite, so its three runs there overlap.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.benchmarks.lessons import IDENTITY
from tests.support.cli import EXECUTABLE, Hive
from tests.support.repository import commit, git, make_repository

MODULES, TESTS, COMMITS = 20, 10, 64
PYTEST = [sys.executable, "-m", "pytest", "-q"]
COLLECT = [*PYTEST, "--collect-only"]
START_UP_SECONDS = 0.4
"""About what pytest takes to start and collect, which counts towards a suite's length."""
FAULTS = ((3, 4), (20, 10), (50, 16))
"""For each case: how many commits ago the fault came in, and in which module."""


def module(version=0, offset=0):
    return f"# version {version}\nSTATE = []\n\n\ndef add(a, b):\n    return a + b + {offset}\n"


def files(seconds):
    pause = (seconds - START_UP_SECONDS) / (MODULES * TESTS)
    found = {".gitignore": "__pycache__\n.pytest_cache\n", "shop/__init__.py": ""}
    for number in range(MODULES):
        found[f"shop/part{number:02}.py"] = module()
        cases = [f"def test_{n}():\n    time.sleep({pause})\n" for n in range(1, TESTS)]
        found[f"tests/test_area{number:02}.py"] = "\n\n".join(
            [
                f"import time\n\nfrom shop import part00, part{number:02} as part",
                *cases,
                f"def test_adds():\n    time.sleep({pause})\n    assert part.add(1, 2) == 3\n",
            ]
        )
    return found


def regression(folder, seconds, age, broken):
    shop, culprit = make_repository(folder, files(seconds)), None
    for left in reversed(range(COMMITS)):
        number = broken if left == age else left % MODULES
        offset = int(number == broken and left <= age)
        made = commit(shop, {f"shop/part{number:02}.py": module(left, offset)})
        culprit = made if left == age else culprit
    return shop, culprit


def pollution(folder, seconds, place):
    found = files(seconds)
    found[f"tests/test_area{place:02}.py"] += "\n\ndef test_dirty():\n    part00.STATE.append(1)\n"
    found["tests/test_area19.py"] += "\n\ndef test_clean():\n    assert not part00.STATE\n"
    return make_repository(folder, found), f"tests/test_area{place:02}.py::test_dirty"


def timed(command, folder, expected=""):
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert expected in done.stdout, done.stdout + done.stderr
    return time.perf_counter() - start


def with_hive(shop, expected):
    """Return the seconds, the number of test runs, and the seconds of each run of one test."""
    seconds = timed([EXECUTABLE, "triage", "--json"], shop, expected)
    assert Hive(shop).json("report")["findings"][0]["cause"]["confirmed"]
    results = [each["data"] for each in Hive(shop).events("--type", "tool.returned")]
    controls = sum(each["tool"] == "try_variables" for each in results)
    trials = (each["data"] or {} for each in results if each["tool"] == "run_tests")
    runs = [run for trial in trials for run in trial.get("runs", ())]
    alone = [run["seconds"] for run in runs if len(run.get("order", ())) == 1]
    return seconds, len(runs) + controls, alone


def with_git(shop, culprit):
    timed(COLLECT, shop)
    git(shop, "bisect", "start", "HEAD", f"HEAD~{COMMITS}")
    seconds = timed(["git", "bisect", "run", *PYTEST, "-x"], shop, f"{culprit} is the first bad")
    git(shop, "bisect", "reset")
    return seconds


def with_peer(shop, polluter, peers):
    timed(COLLECT, shop)
    # Both must use the same pytest, so hive's Python runs the peer's one file.
    locate = "import importlib.util as u; print(u.find_spec('detect_test_pollution').origin)"
    program = subprocess.check_output([peers, "-c", locate], text=True).strip()
    (shop / Path(program).name).symlink_to(program)
    options = ["--failing-test", "tests/test_area19.py::test_clean", "--tests", "tests"]
    start = "import detect_test_pollution as it; it.main()"
    return timed([sys.executable, "-c", start, *options], shop, polluter)


def each_case(peer, cases, suite_seconds):
    if suite_seconds == 1:
        return [peer(*case) for case in cases]
    with ThreadPoolExecutor(len(cases)) as pool:
        runs = []
        for case in cases:
            runs.append(pool.submit(peer, *case))
            time.sleep(suite_seconds / len(cases))  # So that they do not start pytest together.
    return [run.result() for run in runs]


def row(name, ours, theirs):
    seconds, runs = (statistics.median(each[part] for each in ours) for part in (0, 1))
    ratios = [own[0] / other for own, other in zip(ours, theirs, strict=True)]
    spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    peer = statistics.median(theirs)
    print(f"| {name} | {seconds:.1f} s | {runs:.0f} | {peer:.1f} s | {spread} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers")
    peers = str(Path(parser.parse_args().peers).absolute())
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ |= IDENTITY | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        print("| Case | hive | Test runs | Peer | Ratio |\n|---|---|---|---|---|")
        singles = []
        for seconds in (1, 10):
            cases = [
                regression(Path(scratch, f"r{seconds}-{age}"), seconds, age, broken)
                for age, broken in FAULTS
            ]
            ours = [with_hive(*case) for case in cases]
            row(f"Regression, {seconds} s suite", ours, each_case(with_git, cases, seconds))
            singles += [each for result in ours for each in result[2]] * (seconds == 1)
            cases = [
                pollution(Path(scratch, f"p{seconds}-{place}"), seconds, place)
                for _, place in FAULTS
            ]
            ours = [with_hive(*case) for case in cases]
            theirs = each_case(partial(with_peer, peers=peers), cases, seconds)
            row(f"Polluter, {seconds} s suite", ours, theirs)
        one = [*PYTEST, "tests/test_area04.py::test_adds"]
        plain = statistics.median(timed(one, Path(scratch, "r1-3")) for _ in range(9))
        print(f"\nOne test: {statistics.median(singles):.2f} s in hive, {plain:.2f} s in a shell.")


if __name__ == "__main__":
    main()
