"""Real processes, really killed."""

import os
import resource
import signal
from pathlib import Path

import psutil
import pytest

from hive.config.settings import user_file
from tests.support.cli import Hive, wait_for
from tests.support.model_server import (
    MODELS,
    attempts,
    call,
    http_error,
    stalled_stream,
    stop,
    usage,
)
from tests.support.repository import git, write
from tests.support.scripts import RATE, READ, Cues, bees, note


def shell(command):
    return call("shell", command=command, timeout=600)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def hang(pid_file):
    return shell(f"echo x >> count; sleep 600 & echo $! > {pid_file}; wait")


def pid_in(file):
    return int(wait_for(lambda: file.exists() and file.read_text().strip()))


def test_a_command_whose_result_was_logged_is_not_run_again_after_kill_9(hive, serve):
    server = serve(
        {"bee-1": [shell("echo x >> count"), attempts(stalled_stream(), shell("cat count"))]}
    )
    run = hive.warm.start(*bees(1))
    wait_for(lambda: len(server.of("bee-1")) == 2)
    assert hive.json("sessions")["sessions"][0]["status"] == "running"
    assert "running in another process" in hive.refusal("resume")
    assert "is running" in hive.refusal("prune", hive.json("report")["session"])

    run.kill(), run.communicate()

    assert hive.json("sessions")["sessions"][0]["status"] == "interrupted"
    assert hive.json("resume")["status"] == "done"
    assert [each.turn for each in server.of("bee-1")] == [0, 1, 1, 2]
    assert server.of("bee-1")[-1].last.count("x\n") == 1
    hive.assert_replays()


def test_a_command_killed_before_its_result_has_an_unknown_outcome_and_no_orphan(
    hive, serve, tmp_path
):
    server = serve({"bee-1": [[hang(tmp_path / "pid"), READ], shell("cat count")]})
    run = hive.warm.start(*bees(1))
    orphan = pid_in(tmp_path / "pid")

    run.kill(), run.communicate()
    hive("resume")

    _, told, counted = server.of("bee-1")
    assert "Outcome unknown" in told.last
    assert RATE in told.last
    assert counted.last.count("x\n") == 1
    assert not is_alive(orphan)
    assert not server.refusals
    hive.assert_replays()


def test_prune_ends_what_a_killed_run_left_and_keeps_the_session(hive, serve, tmp_path):
    serve({"bee-1": [hang(tmp_path / "pid")]})
    run = hive.warm.start(*bees(1))
    orphan = pid_in(tmp_path / "pid")
    run.kill(), run.communicate()

    assert hive.json("prune")["pruned"] == []

    assert not is_alive(orphan)
    assert hive.json("resume")["status"] == "done"


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_descendant_and_the_workspace_is_rebuilt(
    hive, serve, tmp_path, sign
):
    server = serve(
        {"bee-1": [shell("echo kept > made.txt"), hang(tmp_path / "pid"), shell("cat made.txt")]}
    )
    run = hive.start(*bees(1))
    child = pid_in(tmp_path / "pid")

    run.send_signal(sign)
    _, err = run.communicate()

    assert run.returncode == 130
    assert f"{hive.program} resume" in err
    assert "Traceback" not in err
    assert not is_alive(child)
    hive.assert_replays()
    hive("resume")
    assert "kept" in server.of("bee-1")[-1].last
    hive.assert_replays()


@pytest.mark.parametrize(
    ("sign", "is_pruned"), [(signal.SIGINT, False), (signal.SIGTERM, False), (signal.SIGINT, True)]
)
def test_an_interrupt_keeps_what_the_running_command_had_written(
    hive, serve, repository, tmp_path, sign, is_pruned
):
    write(repository, {".gitignore": "*.log\n"})
    work = f"echo first > work.txt; echo second > a.log; echo $$ > {tmp_path / 'pid'}; sleep 600"
    server = serve({"bee-1": [shell(work), shell("cat work.txt a.log")]})
    run = hive.warm.start(*bees(1))
    pid_in(tmp_path / "pid")

    run.send_signal(sign), run.communicate()
    if is_pruned:
        hive("prune")
    hive("resume")

    shown = server.of("bee-1")[-1].last
    assert ("first" in shown, "second" in shown) == (True, not is_pruned)
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).rglob("work.txt"))
    hive.assert_replays()


def test_a_run_goes_on_after_an_outage_without_paying_twice(hive, serve):
    hive.environ["HIVE_MAX_ATTEMPTS"] = "1"
    server = serve({"bee-1": [READ, attempts(http_error(500), note("It is 19%.", RATE))]})
    hive(*bees(1), code=1)

    result = hive.json("resume")

    assert (result["status"], result["findings"][0]["verified"]) == ("done", True)
    assert [each.turn for each in server.of("bee-1")] == [0, 1, 1, 2]
    hive.assert_replays()


def test_a_spent_budget_goes_on_with_a_higher_one_and_a_done_session_stays_as_it_is(hive, serve):
    server = serve({"bee-1": [note(f"Thought {number}.") for number in range(4)]})
    hive(*bees(1), "--max-turns", 3, code=3)

    result = hive.json("resume", "--max-turns", 20)

    assert len(result["findings"]) == 4
    assert [each.turn for each in server.of("bee-1")] == [0, 1, 2, 3, 4]
    length = len(hive.events())
    assert hive.json("resume") == result
    assert len(hive.events()) == length
    hive.assert_replays()


def test_a_full_disk_is_a_clear_error_and_the_run_resumes(hive, serve):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    serve({"bee-1": [note(f"Thought {number}.") for number in range(30)]})

    done = hive.process(*bees(1), code=1, preexec_fn=fill_the_disk)

    assert f"{hive.program} resume" in done.err.splitlines()[-1]
    assert "Traceback" not in done.err
    assert len(hive.json("resume")["findings"]) == 30
    hive.assert_replays()


def test_following_the_log_shows_each_event_once_and_ends_with_the_session(hive, serve):
    cues = Cues()
    server = serve({"bee-1": [cues.reply(READ, awaits="followed")]})
    run = hive.warm.start(*bees(1))
    wait_for(lambda: server.requests)
    follower = hive.warm.start("log", "--follow", "--json")
    first = follower.stdout.readline()

    cues["followed"].set()

    assert first + follower.stdout.read() == (run.communicate(), hive("log", "--json").out)[1]
    follower.communicate()
    assert follower.returncode == 0


def test_a_resume_keeps_a_cap_on_cost_that_its_environment_no_longer_sets(hive, serve):
    write(user_file().parent, {"config.toml": f'[prices."{MODELS[0]}"]\ninput = 10\noutput = 10'})
    serve({"bee-1": [[note(f"Thought {turn}."), usage(2500, 100)] for turn in range(50)]})
    hive.environ["HIVE_MAX_COST"] = "0.1"
    hive(*bees(1), code=3)
    del hive.environ["HIVE_MAX_COST"]

    assert hive.json("resume", code=3)["usage"]["cost"] <= 0.1


def test_a_refused_request_is_put_again(hive, serve):
    server = serve({"bee-1": [attempts(["No.", stop("refusal")], "Yes.")]})
    hive(*bees(1), code=1)

    assert hive.json("resume")["status"] == "done"
    assert server.of("bee-1")[0].messages == server.of("bee-1")[1].messages
    hive.assert_replays()


def test_a_triage_that_found_no_suite_starts_over_with_the_command_that_it_asked_for(hive):
    assert "--test-command" in hive.json("run", "--judge", "none", code=1)["reason"]

    assert hive.json("resume", "--test-command", "true")["status"] == "done"
    hive.assert_replays()


def test_retracting_the_answer_that_ended_the_swarm_brings_its_bees_back(hive, serve):
    server = serve({
        "queen": ["ANSWERED: it is the rate [F1]."],
        "bee-1": [READ, note("It is 19%.", RATE)],
        "bee-2": [attempts(stalled_stream(), note("It is the cart."))],
    })  # fmt: skip
    hive(*bees(2))
    hive("retract", "F1", "--reason", "It is not.")

    assert [each["text"] for each in hive.json("resume")["findings"]] == ["It is the cart."]
    assert not server.refusals
    hive.assert_replays()


def test_approvals_from_another_checkout_are_asked_for_again(hive, serve, repository, tmp_path):
    show = "echo $SHOP_MOTTO"
    server = serve({"bee-1": [call("shell", command=show, needs=["SHOP_MOTTO"])]})
    hive.environ |= {"HIVE_PERMISSIONS": "auto", "SHOP_MOTTO": "purple walrus"}
    hive(*bees(1), code=3)
    hive("approve", "A1")
    (tmp_path / "export").write_text(hive("export").out)
    git(tmp_path, "clone", "--quiet", repository, "other")
    other = Hive(tmp_path / "other", hive.environ)
    other("import", tmp_path / "export")

    other("resume", code=3)

    assert len(server.of("bee-1")) == 1
    other("approve", "A2")
    other("resume")
    assert "purple walrus" in server.of("bee-1")[-1].last
    other.assert_replays()
