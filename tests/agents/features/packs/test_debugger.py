"""A bee debugs a program with the real debugpy."""

import pytest

from agents.sandbox import detection
from hive.config.paths import config_folder
from tests.support.installing import configure
from tests.support.leftovers import processes_in_workspaces
from tests.support.model_server import call
from tests.support.repository import commit, write
from tests.support.scripts import bees

TILL = """\
import subprocess, sys, time
from shop import total

print("given", sys.argv[1:])
for net in (10, 20, 30):
    gross = total(net)
if "hang" in sys.argv:
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    while True:
        time.sleep(0.01)
prices = {"tea": gross}
prices["milk"]
"""


@pytest.fixture
def debug(hive, serve, repository):
    commit(repository, {"my till.py": TILL})

    def run(*calls):
        configure("[capabilities.exposure]\ndebugger = 'always'")
        server = serve({"bee-1": [*calls, "Done."]})
        hive(*bees(1))
        assert not processes_in_workspaces()
        hive.assert_replays()
        return [request.last for request in server.of("bee-1")[1:]]

    return run


def use_adapter(command):
    adapter = f"adapters.own = {{ command = {command}, install = 'care', endings = ['.py'] }}"
    write(config_folder(), {"packs/debugger.toml": f"description = 'Debugs.'\n{adapter}"})


def test_a_bee_stops_at_a_condition_steps_looks_around_and_runs_into_the_exception(debug):
    start = {"program": "my till.py", "arguments": ["a b; c", "--d"]}

    early, stopped, outer, unknown, stepped, _, raised, parts, ended, late = debug(
        call("debug_start", **start, breakpoints=["shop.py"]),
        call("debug_start", **start, breakpoints=["shop.py:5 if net == 20"]),
        call("debug_evaluate", expression="gross", frame=1),
        call("debug_evaluate", expression="absent"),
        call("debug_step", action="out"),
        call("debug_break", breakpoints=[]),
        call("debug_step", action="continue"),
        call("debug_evaluate", expression="prices"),
        call("debug_step", action="continue"),
        call("debug_step", action="over"),
    )

    assert "Write a breakpoint like" in early
    assert "given ['a b; c', '--d']" in stopped
    assert "> 5\t    return round(" in stopped
    assert "  net = 20\n" in stopped
    assert "  0 total at shop.py:5\n  1 <module> at my till.py:6" in stopped
    assert outer == "11.9"
    assert "NameError" in unknown
    assert "  0 <module> at my till.py:" in stepped
    assert "Stopped: exception: KeyError" in raised
    assert "  'tea' = 35.7" in parts
    assert "The program ended with exit code 1." in ended
    assert "No program is under the debugger" in late


def test_an_adapter_on_a_port_shows_where_a_program_hangs_and_nothing_is_left_running(debug):
    use_adapter(["debugpy-adapter", "--host=127.0.0.1", "--port={port}"])

    _, paused = debug(
        call("debug_start", program="my till.py", arguments=["hang"], breakpoints=["my till.py:9"]),
        [call("debug_break", breakpoints=[]), call("debug_step", action="continue", wait=0.2)],
    )

    assert "Stopped: pause" in paused
    assert "<module> at my till.py:" in paused


def test_an_adapter_that_dies_costs_only_its_call(debug):
    use_adapter(["sh", "-c", "echo cannot attach >&2"])

    died, absent, unknown = debug(
        call("debug_start", program="my till.py"),
        call("debug_start", program="absent.py"),
        call("debug_start", program="shop.rb"),
    )

    assert died == "The debugger has ended. cannot attach"
    assert "There is no absent.py" in absent
    assert "one of: own" in unknown


def test_with_no_sandbox_running_a_program_needs_approval(hive, serve, monkeypatch):
    monkeypatch.setattr(detection, "find", lambda: None)
    configure("[capabilities.exposure]\ndebugger = 'always'")
    serve({"bee-1": [call("debug_start", program="shop.py")]})

    (asked,) = hive.json(*bees(1), "--permissions", "auto", code=3)["approvals"]

    assert "there is no sandbox" in asked["reason"]
