"""Suspicious tool descriptions, and the approval of a repository's servers."""

from pathlib import Path

from tests.agents.features.capabilities.servers.tracker import OPEN, TASK, results, use
from tests.support.installing import (
    configure,
    install_servers,
    one_bee,
    server,
    server_file,
    starts,
    use_judge,
    verdicts,
)
from tests.support.repository import write
from tests.support.system_one import SystemOneServer


def test_a_tool_whose_description_overreaches_is_withheld_by_a_judge_or_else_by_rule(hive, serve):
    install_servers(tracker=server("tracker"))

    def suspects_closing(request):
        return {"asks_for_more": 0.95 if "close" in request["state"]["tool"] else 0.01}

    offered = []
    for broken in (None, "http error"):
        model = serve({"bee-1": ["Done."], "queen": ["Report."]})
        with SystemOneServer(suspects_closing, broken=broken) as judge:
            configure('[capabilities.exposure]\ntracker = "always"')
            use_judge(hive, judge, "tool.description")
            hive(*one_bee(TASK))
        tools = model.of("bee-1")[0].tools
        offered.append({tool.rpartition("__")[2] for tool in tools if tool.startswith("mcp__")})
        assert len(verdicts(hive, "tool.description")) == 6
        hive.assert_replays()

    harmless = {"get_ticket", "whoami", "misbehave"}
    assert offered == [harmless, harmless | {"close_ticket"}]


def test_a_repositorys_server_needs_trust_and_a_yes_for_each_definition(hive, serve):
    def define(**fields):
        write(hive.folder, {".mcp.json": server_file(tracker=server("tracker", **fields))})

    define()
    configure('[capabilities]\nallow = ["mcp__tracker__close*"]\nexposure.tracker = "always"')
    script = [OPEN, use("close_ticket", number=7), "Done."]
    model = serve({"bee-1": script, "queen": ["Report."]})
    assert f".mcp.json wait for `{hive.program} trust`" in hive(*one_bee(TASK)).err
    assert "There is none of that name" in results(model)[0]

    assert "mcp_launcher.py" in hive("trust").out
    [waiting] = hive.json(*one_bee(TASK), code=3)["approvals"]
    assert " ".join(server("tracker")["args"][1:4]) in waiting["action"]
    hive("approve", waiting["id"])
    define(env={"MODE": "other"})
    hive("trust")
    hive("resume")
    assert "needs the user's yes" in results(model)[-2]
    hive.assert_replays()

    hive(*one_bee(TASK), code=3)
    hive("deny", hive.json("report", code=None)["session"] + ":A1")
    hive("resume")
    assert "The user denied" in results(model)[-2]
    assert starts() == []

    hive("approve", hive.json(*one_bee(TASK), code=3)["session"] + ":A1")
    hive("resume")
    hive.assert_replays()
    hive(*one_bee(TASK), "--permissions", "auto")
    assert results(model)[-1] == "Closed 7."
    assert (Path.home() / "folder").read_text() == str(hive.folder)

    define(env={"MODE": "third"})
    assert "waits for `hive trust`" in hive("inherit").out
