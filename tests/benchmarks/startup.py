"""Time how long six bees take to start in a repository of 50,000 files.

    python -m tests.benchmarks.startup [HIVE ...]

Each HIVE is an executable, by default this one, and they take turns. A run is a process with the
default permissions and no judge, against a scripted model that has each bee run `true`. It counts
from the launch until all six have that command's result. It prints the median and range of three
runs, after one that warms the caches.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.lessons import IDENTITY
from tests.support.cli import EXECUTABLE
from tests.support.model_server import MODELS, ModelServer, call
from tests.support.repository import make_repository

FILES, BEES, RUNS = 50_000, 6, 3


def seconds_to_start(executable, repository, store):
    ready = []

    def finish(request):
        assert "[exit code 0]" in request.last, request.last
        ready.append(time.perf_counter())
        return "Done."

    script = {f"bee-{n + 1}": [call("shell", command="true"), finish] for n in range(BEES)}
    foci = [word for n in range(BEES) for word in ("--bee", f"Part {n}")]
    command = [executable, "--store", store, "run", *foci, "--model", MODELS[0], "--judge", "none"]
    with ModelServer(script) as server:
        start = time.perf_counter()
        environ = os.environ | server.environ
        subprocess.run(command, cwd=repository, env=environ, capture_output=True, check=True)
    assert len(ready) == BEES
    return max(ready) - start


def main():
    executables = sys.argv[1:] or [EXECUTABLE]
    with tempfile.TemporaryDirectory() as scratch:
        # The commit packs the repository, which must be over before the first run.
        waits = {"GIT_CONFIG_KEY_0": "gc.autoDetach", "GIT_CONFIG_VALUE_0": "false"}
        os.environ |= IDENTITY | waits | {"GIT_CONFIG_COUNT": "1"}
        files = {f"p{n % 50}/m{n % 1000}/f{n}.py": f"N = {n}\n" for n in range(FILES)}
        repository = make_repository(Path(scratch, "big"), files)
        stores = {each: f"{scratch}/{n}/log.sqlite" for n, each in enumerate(executables)}
        rounds = [
            [seconds_to_start(each, repository, stores[each]) for each in executables]
            for _ in range(RUNS + 1)
        ]
    for executable, (first, *times) in zip(executables, zip(*rounds, strict=True), strict=True):
        spread = f"{min(times):.1f} to {max(times):.1f}; the first took {first:.1f}"
        print(f"{executable}: {statistics.median(times):.1f} s ({spread})")


if __name__ == "__main__":
    main()
