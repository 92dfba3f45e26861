"""Time what users run: `hive run` with the default judge, a workspace and the sandbox.

    python -m tests.benchmarks.defaults [HIVE ...] [--runs 5] [--turns 15] [--model MODEL]

Each HIVE is an executable, by default this one, and they take turns. A run is a process with a new
home folder, in a repository of 200 files, against a scripted model that answers at once over HTTP.

- The first request counts from the launch of `hive run GOAL` until the server has a request. It is
  set against a Python that only imports pydantic-ai's module for that model, just before.
- A turn counts from one request of a bee to its next, and a run gives the median of its turns.

It prints the median and range of the runs, after one that warms the caches.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.benchmarks.compare import row, spread
from tests.benchmarks.lessons import IDENTITY
from tests.benchmarks.peers import positive, source_text
from tests.support.cli import EXECUTABLE
from tests.support.model_server import MODELS, ModelServer, call
from tests.support.repository import make_repository

FILES = 200
GOAL = "Find out why the cache returns an old entry."
CALLS = {
    "`read`": lambda file: call("read", path=file),
    "`shell`, to read": lambda file: call("shell", command=f"head -n 20 {file}"),
    "`shell`, to run a program": lambda file: call("shell", command=f"./show {file}"),
    "`shell`, to edit": lambda file: call("shell", command=f"echo '# seen' >> {file}; wc {file}"),
}


def file_name(number):
    return f"part{number % 10}/file{number % FILES}.py"


def seconds_to_import(model):
    library = "anthropic" if model.startswith("anthropic:") else "openai"
    program = f"import os, pydantic_ai.models.{library}; os._exit(0)"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", program], check=True)
    return time.perf_counter() - start


def launch(executable, repository, server, *arguments):
    """Start hive, and return the process and when it was started."""
    # Until a server has told its window, hive asks for that after every turn.
    server.loaded = [{"name": "scripted", "context_length": 200_000}]
    home = repository.with_name("home")
    own = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    start = time.perf_counter()
    process = subprocess.Popen(
        [executable, "run", *arguments],
        cwd=repository,
        env=own | server.environ | {"HOME": str(home)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    return process, start


def seconds_to_first_request(executable, repository, model):
    times = []
    with ModelServer(lambda _: times.append(time.perf_counter()) or "Done.") as server:
        process, start = launch(executable, repository, server, GOAL, "--model", model)
        process.communicate()
    return times[0] - start


def seconds_of_turns(executable, repository, model, turns):
    """One bee makes each kind of call `turns` times. Return the median turn of each kind."""
    calls = [make for make in CALLS.values() for _ in range(turns)]
    times = []

    def reply(request):
        times.append(time.perf_counter())
        done = len(times) - 1
        assert done <= turns or "[exit code 0]" in request.last, request.last
        return calls[done](file_name(done)) if done < len(calls) else "Done."

    with ModelServer({"bee-1": reply}) as server:
        process, _ = launch(executable, repository, server, "--bee", GOAL, "--model", model)
        _, errors = process.communicate()
    assert len(times) > len(calls), errors
    assert "No sandbox" not in errors, errors
    gaps = [end - start for start, end in pairwise(times)]
    return {name: median(gaps[n * turns : (n + 1) * turns]) for n, name in enumerate(CALLS)}


def one_run(executable, repository, model, turns):
    importing = seconds_to_import(model)
    first = seconds_to_first_request(executable, repository, model)
    each_turn = seconds_of_turns(executable, repository, model, turns)
    return {
        "Importing the model's library, s": importing,
        "The first request, s": first,
        "The first request over the import": first / importing,
    } | {f"A turn of {name}, ms": seconds * 1000 for name, seconds in each_turn.items()}


def repository_in(folder):
    (folder / "home").mkdir(parents=True)
    files = {file_name(n): source_text(str(n), 2000) for n in range(FILES)}
    repository = make_repository(folder / "repository", files)
    (repository / "show").write_text('#!/bin/sh\nexec head -n 20 "$1"\n')
    (repository / "show").chmod(0o755)
    return repository


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("executables", metavar="HIVE", nargs="*", default=[EXECUTABLE])
    parser.add_argument("--runs", type=positive, default=5)
    parser.add_argument("--turns", type=positive, default=15)
    parser.add_argument("--model", choices=MODELS, default=MODELS[1])
    args = parser.parse_args()
    os.environ |= IDENTITY
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        places = [
            (each, repository_in(Path(scratch, str(n)))) for n, each in enumerate(args.executables)
        ]
        for place in places:
            seconds_of_turns(*place, args.model, 1)
        rounds = [
            [one_run(*place, args.model, args.turns) for place in places] for _ in range(args.runs)
        ]
    row("", *args.executables)
    row(*["---"] * (len(places) + 1))
    for name in rounds[0][0]:
        digits = 0 if name.endswith("ms") else 2
        row(name, *(spread([x[name] for x in runs], digits) for runs in zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
