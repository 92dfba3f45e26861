"""Measure the disk and time that bees' workspaces cost in a large repository.

    python -m tests.benchmarks.workspaces

The repository has 50,000 files in 1,000 folders, and a binary of 300 MB. A run is a process with no
judge, against a scripted model that has each bee make the same calls. When all the bees have their
results, it takes the time since the launch, and then `du` of the workspaces. The first run only
warms the caches and the store.
"""

import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from tests.benchmarks.lessons import IDENTITY
from tests.support.cli import EXECUTABLE
from tests.support.model_server import MODELS, ModelServer, call
from tests.support.repository import make_repository

FILES, BINARY_BYTES, FILE = 50_000, 300 << 20, "p1/m1/f1.py"
CALLS = {
    "read, grep, glob": [
        call("glob", pattern="f1.py"),
        call("grep", pattern="N = 1$", path="p1"),
        call("read", path=FILE),
    ],
    "cat, git log": [call("shell", command=f"git log --oneline && cat {FILE}")],
    "read, then write": [call("read", path=FILE), call("shell", command=f"touch a; cat {FILE}")],
}
RUNS = [
    (1, "read, grep, glob"),
    (6, "read, grep, glob"),
    (6, "cat, git log"),
    (6, "read, then write"),
]


def measure(repository, cache, bees, calls):
    """Return the seconds and the megabytes."""
    figures = []

    def take():
        figures.append(time.perf_counter() - start)
        figures.append(int(subprocess.check_output(["du", "-sk", cache]).split()[0]) / 1024)

    everyone = threading.Barrier(bees, take)

    def finish(request):
        assert "N = 1" in request.last, request.last
        everyone.wait(600)
        return "Done."

    script = {f"bee-{n + 1}": [*CALLS[calls], finish] for n in range(bees)}
    foci = [word for n in range(bees) for word in ("--bee", f"Part {n}")]
    options = ["--model", MODELS[0], "--judge", "none"]
    with ModelServer(script) as server:
        start = time.perf_counter()
        subprocess.run(
            [EXECUTABLE, "run", *foci, *options],
            cwd=repository,
            env=os.environ | server.environ | {"XDG_CACHE_HOME": str(cache)},
            capture_output=True,
            check=True,
        )
    return figures


def main():
    with tempfile.TemporaryDirectory() as scratch:
        # The commit packs the repository, which must be over before the first run.
        waits = {"GIT_CONFIG_KEY_0": "gc.autoDetach", "GIT_CONFIG_VALUE_0": "false"}
        os.environ |= IDENTITY | waits | {"GIT_CONFIG_COUNT": "1"}
        files = {f"p{n % 50}/m{n % 1000}/f{n}.py": f"N = {n}\n" for n in range(FILES)}
        files["model.bin"] = os.urandom(BINARY_BYTES)
        places = make_repository(Path(scratch, "big"), files), Path(scratch, "cache")
        measure(*places, *RUNS[0])
        for bees, calls in RUNS:
            seconds, megabytes = measure(*places, bees, calls)
            print(f"{bees} x {calls}: {megabytes:,.0f} MB, {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
