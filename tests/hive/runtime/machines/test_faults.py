"""Runs over three machines, of which one is killed and one cut off in the middle of a command."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.cli import wait_for
from tests.support.machines import needs_temporal
from tests.support.model_server import call
from tests.support.repository import commit, git, write
from tests.support.scripts import of_type
from tests.support.triage import CHECK, checked, needs_sandbox

pytestmark = [needs_temporal, needs_sandbox]


@pytest.fixture
def ledger(tmp_path):
    """A folder in which commands say that they ran, and see whether they must wait."""
    (folder := tmp_path / "ledger").mkdir()
    write(folder, {"ran": ""})
    return folder


def machines(join, repository, ledger, *names):
    """Start machines whose commands know where they are, and may write to the ledger."""
    settings = f'[workspace]\nwritable = ["{ledger}"]\nvariables = ["PLACE"]\ntest_runs = 1\n'
    return [each.wait() for each in [join(n, repository, settings, PLACE=n) for n in names]]


def hold(ledger):
    """Return a command that waits for as long as its machine has a file in the ledger."""
    wait = f"touch {ledger}/held-$PLACE; sleep 0.1"
    return f"while [ -e {ledger}/hold-$PLACE ]; do {wait}; done"


@contextmanager
def faults(ledger, killed, cut_off):
    """Once a command waits on each of two machines, kill one and cut the other off."""

    def strike(machine, blow):
        wait_for((ledger / f"held-{machine.name}").exists)
        blow()

    write(ledger, {f"hold-{each.name}": "" for each in (killed, cut_off)})
    with ThreadPoolExecutor() as threads:
        strikes = [
            threads.submit(strike, killed, killed.kill),
            threads.submit(strike, cut_off, cut_off.line.cut),
        ]
        yield
    for each in strikes:
        each.result()


def patches(hive):
    listed = hive.json("patches")["patches"]
    collected = {e["actor"]: e["data"]["diff"] for e in hive.events("--type", "patch.collected")}
    return sorted((each["bee"], each["verdict"], collected[each["bee"]]) for each in listed)


def test_a_fix_gives_the_patches_of_a_local_run_and_no_command_runs_twice(
    hive, serve, repository, join, temporal, ledger
):
    ant, fly, moth = machines(join, repository, ledger, "ant", "fly", "moth")
    parts = (1, 2, 3)
    commit(repository, {f"part{n}.py": f"A = {n}\nB = {n}\n" for n in parts}, "Not pushed")
    tests = [f"    def test_{n}(self): assert part{n}.A == part{n}.B == 0\n" for n in parts]
    header = "import unittest, part1, part2, part3\nclass T(unittest.TestCase):\n"
    write(repository, {"test_parts.py": header + "".join(tests)})
    serve({
        f"bee-{n}": [
            call("edit", path=f"part{n}.py", old=f"A = {n}", new="A = 0"),
            call("shell", command=f"echo bee-{n} >>{ledger}/ran; {hold(ledger)}; git status -s"),
            call("edit", path=f"part{n}.py", old=f"B = {n}", new="B = 0"),
        ]
        for n in parts
    })  # fmt: skip
    foci = [word for n in parts for word in ("--bee", f"Mend part {n}")]
    fix = ["run", "Mend it.", "-p", "fix", *foci, "--test-command", "python -m unittest", "--fresh"]
    hive(*fix)
    local = patches(hive)
    write(ledger, {"ran": ""})

    with faults(ledger, killed=ant, cut_off=fly):
        done = hive(*fix, "--temporal", temporal.address)

    assert patches(hive) == local
    assert [verdict for _, verdict, _ in local] == ["pass"] * 3
    assert sorted((ledger / "ran").read_text().split()) == ["bee-1", "bee-2", "bee-3"]
    events = hive.events()
    results = [e["data"] for e in of_type(events, "tool.returned") if e["data"]["tool"] == "shell"]
    assert sorted(each["outcome"] for each in results) == ["ok", "unknown", "unknown"]
    assert {e["data"]["machine"] for e in of_type(events, "machine.left")} == {"ant", "fly"}
    assert "The machine ant is gone. It stopped answering." in done.err
    wait_for(lambda: "Its driver fell silent." in fly.said)
    assert not fly.commands()
    assert git(moth.clone, "status", "--short", "--ignored") == ""
    wait_for(lambda: not list(moth.home.glob("cache/hive/workspaces/*")))
    temporal.stop()
    hive.assert_replays()
    hive("apply")
    assert (repository / "part2.py").read_text() == "A = 0\nB = 0\n"


def test_a_triage_finds_the_commit_of_a_local_run_and_uses_no_machine_where_it_fails_otherwise(
    hive, repository, join, temporal, ledger
):
    script = (
        f'echo "$PLACE $(cat number)" >>{ledger}/ran 2>/dev/null\n'
        'test "$PLACE" = odd && echo "Error: no such library" && exit 1\n'
        f"test $(cat number) = 40 || {hold(ledger)}\n"
        'test $(cat number) -lt 13 || { echo "Error: wrong total"; exit 1; }\n'
    )
    commit(repository, {"check": f"exec 2>/dev/null\n{script}", "number": "0"})
    ant, fly, *_ = machines(join, repository, ledger, "ant", "fly", "moth", "odd")
    commits = [commit(repository, {"number": str(number)}) for number in range(1, 41)]
    triage = ("triage", "--json", "--judge", "none", *CHECK)
    local = checked(hive, hive(*triage))

    with faults(ledger, killed=ant, cut_off=fly):
        done = hive(*triage, "--temporal", temporal.address)

    temporal.stop()
    remote = checked(hive, done)
    assert remote.summary == local.summary == ("commit", commits[12], True)
    assert (remote.report, remote.runs) == (local.report, local.runs)
    ran = [line.split() for line in (ledger / "ran").read_text().splitlines()]
    assert [each for each in ran if each[0] == "odd"] == [["odd", "40"]]
    assert "A test does not fail on odd as it does here" in done.err
    assert len([each for each in ran if each[0] == "moth"]) > 2
    events = hive.events()
    assert {e["data"]["machine"] for e in of_type(events, "machine.left")} == {"ant", "fly"}
