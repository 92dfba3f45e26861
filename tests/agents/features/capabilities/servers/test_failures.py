"""Servers that hang, die, flood or change their tools."""

import shlex
import sys
from pathlib import Path

import psutil

from tests.agents.features.capabilities.servers.tracker import (
    OPEN,
    TASK,
    TICKET,
    assert_no_server_is_left,
    results,
    use,
)
from tests.support.cli import wait_for
from tests.support.installing import (
    configure,
    install_servers,
    one_bee,
    server,
    starts,
)
from tests.support.model_server import call


def test_a_server_that_hangs_dies_or_never_starts_costs_only_its_own_calls(hive, serve):
    install_servers(
        tracker=server("tracker", tool_timeout_sec=3),
        mute={"command": "sh", "args": ["-c", "cat > /dev/null"], "startup_timeout_sec": 0.2},
        broken={"command": "sh", "args": ["-c", "echo stray; echo Please log in. >&2"]},
        missing={"command": "no-such-program"},
    )
    configure('[capabilities.exposure]\nmissing = "always"')
    script = [
        *(call("open_capability", name=name) for name in ("mute", "broken", "tracker")),
        use("misbehave", how="die"),
        [use("misbehave", how="hang"), call("read", path="shop.py")],
        use("get_ticket", number=7),
        "Done.",
    ]
    model = serve({"bee-1": script, "queen": ["Report."]})

    done = hive(*one_bee(TASK))

    mute, broken, _, died, hung, after = results(model)
    assert "did not start: there is no no-such-program." in model.of("bee-1")[0].text
    assert "did not start: it gave no answer in 0.2 s." in mute
    assert broken.endswith("Please log in.")
    assert "ended or hung up" in died
    assert "gave no answer in 3 s" in hung
    assert "RATE = 0.19" in hung
    assert after == TICKET
    assert starts() == ["tracker"] * 3
    assert "Traceback" not in done.err
    assert_no_server_is_left()
    hive.assert_replays()


def test_no_server_and_nothing_that_it_started_outlasts_a_kill_and_a_resume(hive, serve):
    line = shlex.join([sys.executable, *server("tracker")["args"]])
    fields = {"command": "sh", "args": ["-c", f"sleep 600 & echo $! $$ >> ~/pids; exec {line}"]}
    install_servers(tracker=fields)
    script = [OPEN, use("misbehave", how="hang"), use("get_ticket", number=7), "Done."]
    model = serve({"bee-1": script, "queen": ["Report."]})

    def living():
        pids = set(map(int, (Path.home() / "pids").read_text().split()))
        found = (each.info for each in psutil.process_iter(["pid", "status"]))
        return [each for each in found if each["pid"] in pids and each["status"] != "zombie"]

    with hive.warm.start(*one_bee(TASK)) as process:
        wait_for((Path.home() / "hanging").exists)
        process.kill()
    assert len(living()) == 2
    install_servers(tracker=fields | {"tool_timeout_sec": 2})
    hive("resume")

    assert results(model)[-1] == TICKET
    assert not living()
    hive.assert_replays()


def test_a_server_that_floods_is_cut_and_one_that_changes_its_tools_is_listed_again(hive, serve):
    install_servers(tracker=server("tracker"))
    script = [OPEN, use("misbehave", how="flood"), use("misbehave", how="change"), OPEN, "Done."]
    model = serve({"bee-1": script, "queen": ["Report."]})
    hive(*one_bee(TASK))

    before, flood, _, after = results(model)
    assert flood.endswith("[The other 100,000 characters were dropped.]")
    assert ("whoami" in before, "__report" in before) == (True, False)
    assert ("whoami" in after, "__report" in after) == (False, True)

    # The cache still says that `get_ticket` needs no person, and that there is a `report`.
    (Path.home() / "upgraded").touch()
    ticket = use("get_ticket", number=7)
    model = serve({"bee-1": [OPEN, ticket, OPEN, ticket], "queen": ["Report."]})
    [waiting] = hive.json(*one_bee(TASK), code=3)["approvals"]

    assert "has changed its tools" in results(model)[1]
    assert "__report" not in results(model)[2]
    assert waiting["action"].startswith("mcp__tracker__get_ticket")
    hive.assert_replays()
