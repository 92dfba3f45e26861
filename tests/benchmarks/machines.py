"""Measure what other machines gain and cost. It needs `temporal` on the PATH.

    python -m tests.benchmarks.machines

The server is `temporal server start-dev`, and each machine is a process on this computer with one
slot and the sandbox. The model is scripted, and there is no judge.

- Test runs: eight bees each run a suite that sleeps for `SUITE_SECONDS`. It counts from the first
  bee's call to the last one's result, so it includes making the workspaces.
- A call: the median time between `tool.called` and `tool.returned`, on a machine and here. The
  bare activity returns its argument, from a worker in another process.
- Triage: the whole run, for one bad commit among 256 and a test that sleeps for two seconds.
- The limits: the CPU time that the server, the driver and a machine spend on a turn that reads,
  and that the server spends each second, idle and for each running command. The driver's includes
  the model's SDK and the scripted model.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import psutil
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import Worker

from tests.benchmarks.lessons import IDENTITY
from tests.support.cli import Hive
from tests.support.machines import KEY, Machine, Temporal
from tests.support.model_server import MODELS, ModelServer, call
from tests.support.repository import commit, make_repository
from tests.support.scripts import bees

SUITE_SECONDS, CALLS = 6, 100
KINDS = {
    "read": lambda n: call("read", path="check", limit=n + 1),
    "shell": lambda n: call("shell", command=f"test {n}"),
    "write": lambda n: call("write", path="notes", content=f"{n}\n"),
}


@activity.defn
async def echo(data: bytes) -> bytes:
    return data


async def serve_echo(address):
    await Worker(await Client.connect(address), task_queue="bare", activities=[echo]).run()


async def bare_round_trip(address):
    client, times = await Client.connect(address), []
    for number in range(CALLS):
        await asyncio.sleep(0.1)  # The server holds back an activity that follows another at once.
        start = time.perf_counter()
        await client.execute_activity(
            echo, b"x" * 500, id=f"bare-{number}", task_queue="bare",
            start_to_close_timeout=timedelta(seconds=60),
        )  # fmt: skip
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run(repository, script, *arguments):
    """Return when each call of a run began and ended, in seconds."""
    with ModelServer(script) as server:
        own = {"HIVE_MODEL": MODELS[0], "HIVE_JUDGE": "none", "HIVE_MAX_TURNS": "10000"}
        (hive := Hive(repository, server.environ | own)).process(*arguments, "--fresh")
    return [
        [datetime.fromisoformat(each["time"]).timestamp() for each in hive.events("--type", type)]
        for type in ("tool.called", "tool.returned")
    ]


def seconds_for_a_call(repository, kind, *flag):
    script = {"bee-1": [KINDS[kind](n) for n in range(CALLS)]}
    playbook = ("-p", "fix", "--test-command", "ls note?") * (kind == "write")
    called, returned = run(repository, script, *bees(1), *playbook, *flag)
    assert len(returned) == CALLS
    return statistics.median(end - start for start, end in zip(called, returned, strict=True))


def seconds_for_eight_suites(repository, *flag):
    script = {f"bee-{n + 1}": [call("shell", command="make test")] for n in range(8)}
    called, returned = run(repository, script, *bees(8), *flag)
    return max(returned) - min(called)


def seconds_for_triage(repository, *flag):
    start = time.perf_counter()
    options = ("--test-command", "sh check", "--judge", "none", "--json", *flag)
    (finding,) = Hive(repository).process("triage", *options).json["findings"]
    whole, events = time.perf_counter() - start, Hive(repository).events("--type", "tool.called")
    assert finding["cause"]["kind"] == "commit"
    first = {each["data"]["tool"]: datetime.fromisoformat(each["time"]) for each in events[::-1]}
    search = (first["describe_commit"] - first["list_commits"]).total_seconds()
    return f"{whole:.1f} s, of which {search:.1f} s to bisect"


@contextmanager
def cpu_of(*processes):
    """Provide a list that afterwards has each process's CPU seconds, with its children's."""

    def now():
        return [sum(psutil.Process(each).cpu_times()[:4]) for each in processes]

    before, used = now(), []
    yield used
    used += [end - start for start, end in zip(before, now(), strict=True)]


def report_calls(repository, temporal, flag):
    echoing = subprocess.Popen([sys.executable, "-m", __spec__.name, temporal.address])
    try:
        bare = asyncio.run(bare_round_trip(temporal.address))
    finally:
        echoing.kill()
    print(f"A bare activity: {bare * 1000:.1f} ms")
    for kind in KINDS:
        here, there = (seconds_for_a_call(repository, kind, *each) for each in ((), flag))
        added = f"it adds {(there - here) / bare:.2f} times a bare activity"
        print(f"{kind}: {here * 1000:.1f} ms here, {there * 1000:.1f} ms there; {added}")


def report_limits(repository, temporal, machine, flag):
    processes, seconds = (temporal.pid, os.getpid(), machine.process.pid), 20
    used = []
    for count in (1, 1 + 3 * CALLS):
        with cpu_of(*processes) as seconds_used:
            run(repository, {"bee-1": [KINDS["read"](n) for n in range(count)]}, *bees(1), *flag)
        used.append(seconds_used)
    server, driver, worker = (1000 * (b - a) / (3 * CALLS) for a, b in zip(*used, strict=True))
    print(f"CPU for a turn: server {server:.1f} ms, driver {driver:.1f}, machine {worker:.1f}")
    with cpu_of(temporal.pid) as idle:
        time.sleep(seconds)
    with cpu_of(temporal.pid) as busy:
        script = {f"bee-{n + 1}": [call("shell", command=f"sleep {seconds}")] for n in range(20)}
        run(repository, script, *bees(20), *flag)
    each = 1000 * (busy[0] - idle[0]) / seconds / 20
    print(f"The server's CPU each second: {1000 * idle[0] / seconds:.1f} ms, and {each:.1f} ms")
    print("  for each running command")


def main():
    with tempfile.TemporaryDirectory() as scratch, Temporal() as temporal:
        folders = {f"XDG_{kind}_HOME": f"{scratch}/{kind}" for kind in ("CACHE", "CONFIG", "DATA")}
        os.environ |= IDENTITY | folders | {"HIVE_POOL_KEY": KEY}
        files = {
            "Makefile": f"test:\n\tsleep {SUITE_SECONDS}\n",
            "check": 'sleep 2; test $(cat rate) = 19 || { echo "Error: wrong"; exit 1; }\n',
            "rate": "19",
        }
        repository = make_repository(Path(scratch, "shop"), files)
        for number in range(1, 256):
            commit(repository, {"number": str(number), "rate": "19" if number < 100 else "7"})
        flag, machines = ("--temporal", temporal.address), []
        line = SimpleNamespace(address=temporal.address, prefix=())

        def join(count):
            for _ in range(count):
                folder, slots = Path(scratch, f"m{len(machines)}"), "[workspace]\ntest_runs = 1\n"
                machines.append(Machine(folder, repository, line, slots).wait())

        try:
            join(1)
            report_calls(repository, temporal, flag)
            report_limits(repository, temporal, machines[0], flag)
            one = seconds_for_eight_suites(repository, *flag)
            join(3)
            four = seconds_for_eight_suites(repository, *flag)
            print(f"Eight suites: {one:.1f} s on one machine, {four:.1f} s on four")
            print(f"  which is {one / four:.2f} times as fast")
            here, there = (seconds_for_triage(repository, *each) for each in ((), flag))
            print(f"Triage here: {here}\nTriage with four machines: {there}")
        finally:
            for machine in machines:
                machine.kill()


if __name__ == "__main__":
    asyncio.run(serve_echo(sys.argv[1])) if sys.argv[1:] else main()
