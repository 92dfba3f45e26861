import json
import shlex
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from tests.support.cli import wait_for
from tests.support.installing import (
    LAUNCHER,
    ask_only,
    configure,
    install_servers,
    one_bee,
    server,
    server_file,
    servers_at_hand,
    skill,
    starts,
    use_judge,
    verdicts,
)
from tests.support.model_server import MODELS, call, thinking
from tests.support.repository import git, write
from tests.support.scripts import bees
from tests.support.system_one import SystemOneServer

TASK = "Read ticket 7 in the issue tracker and say what the customer reported"
OPEN = call("open_capability", name="tracker")
TICKET = "Ticket 7: totals are a cent short."
KEY = "q7Lw2Zr9Xc4Vb8Nm3Kd6"

JOBS = """
pdf: Fill in, merge and split PDF documents
slides: Build a slide deck from an outline
spreadsheets: Create and recalculate Excel workbooks
brand: Apply the company's colours and fonts to artwork
terraform: Plan and review changes to Terraform modules
kubernetes: Write Helm charts and debug pods that will not start
docker: Shrink container images and order their layers
migrations: Write reversible database migrations with Alembic
query-tuning: Read a query plan and add the right index
react: Conventions for React components and hooks
css: Lay out pages with grid and design tokens
accessibility: Audit a page for keyboard and screen reader use
translations: Extract strings and update the locale files
release: Bump the version, tag and build a release
changelog: Write changelog entries from merged changes
licences: Check the licences of dependencies
upgrades: Upgrade a dependency across a major version
profiling: Find what makes Python code slow
leaks: Track down memory leaks in Node services
fuzzing: Write fuzz targets for parsers
load-tests: Script load tests and read their latency figures
openapi: Keep the OpenAPI description in step with the routes
graphql: Design GraphQL schemas and resolvers
protobuf: Evolve protobuf messages without breaking clients
oauth: Add sign-in through an OAuth provider
ios: Sign and ship the iOS app
android: Configure Gradle variants for the Android app
shaders: Write and optimise GLSL shaders
firmware: Flash and debug the sensor board's firmware
notebooks: Tidy Jupyter notebooks for sharing
training: Fine-tune an image classifier
charts: Draw clear charts with matplotlib
newsletters: Build HTML emails that work in every client
seo: Improve titles, sitemaps and structured data
latex: Typeset a paper and its bibliography
diagrams: Draw architecture diagrams in Mermaid
video: Cut and transcode video with ffmpeg
dns: Change DNS records and renew certificates
backups: Restore last night's backup to a scratch host
ticket-triage: Read a customer's ticket and summarise the reported problem
"""


@pytest.fixture(scope="module", autouse=True)
def _servers():
    with servers_at_hand():
        yield


def use(tool, **arguments):
    return call("use_tool", tool=f"mcp__tracker__{tool}", arguments=arguments)


def works_the_ticket(request):
    """A bee that uses the tracker if it is open, and else opens it."""
    if request.actor == "queen" or TICKET in request.last:
        return "Totals are a cent short."
    if "mcp__tracker__get_ticket" in request.tools:
        return call("mcp__tracker__get_ticket", number=7)
    return use("get_ticket", number=7) if request.turn else OPEN


def knows_the_task(request):
    state = request["state"]
    bears = 0.97 if state.get("skill", state.get("capability")).startswith("t") else 0.03
    return {"skill_helps": bears, "capability_needed": bears}


def results(model):
    return [request.last for request in model.of("bee-1")[1:]]


def assert_no_server_is_left():
    assert not [
        each for each in psutil.Process().children(recursive=True) if LAUNCHER in each.cmdline()
    ]


@pytest.mark.parametrize(
    "judged_by", ["a scripted judge", "the local judge", "a silent judge", "no judge"]
)
def test_a_task_with_40_skills_and_3_servers_starts_only_the_server_that_it_needs(
    hive, serve, judged_by
):
    jobs = dict(line.split(": ") for line in JOBS.strip().splitlines())
    assert len(jobs) == 40
    home = Path.home()
    write(home, {f".claude/skills/{name}/SKILL.md": skill(job) for name, job in jobs.items()})
    install_servers(tracker=server("tracker"))
    write(home, {".cursor/mcp.json": server_file(postgres=server("postgres"))})
    figma = "\n".join(f"{key} = {json.dumps(value)}" for key, value in server("figma").items())
    write(home, {".codex/config.toml": f"[mcp_servers.figma]\n{figma}"})
    configure("[context]\nwindow = 8000")
    model = serve(works_the_ticket)

    broken = "empty object" if judged_by == "a silent judge" else None
    with SystemOneServer(knows_the_task, broken=broken) as judge:
        if judged_by == "the local judge":
            del hive.environ["HIVE_JUDGE"]
            ask_only("skills.disclosure", "capability.disclosure")
        elif judged_by != "no judge":
            use_judge(hive, judge, "skills.disclosure", "capability.disclosure")
        hive(*one_bee(TASK))

    first, *_, last = model.of("bee-1")
    assert TICKET in last.last
    assert starts() == ["tracker"]
    assert "- postgres: " in first.text
    assert "- figma: " in first.text
    assert "- ticket-triage: " in first.text
    assert len(json.dumps(first.body)) / 3 < 6000, "it leaves room in a window of 8,000 tokens"
    described = [name for name in jobs if f"- {name}: " in first.text]
    is_native = "mcp__tracker__get_ticket" in first.tools
    if judged_by == "the local judge":
        # Where it is unsure of the tracker, the bee opens it.
        assert {each["judge"] for each in verdicts(hive, "capability.disclosure")} == {"local"}
        assert len(described) < 40
    elif judged_by == "a scripted judge":
        assert is_native
        assert sorted(described) == ["terraform", "ticket-triage", "training", "translations"]
    else:
        assert (is_native, len(described)) == (False, 40)
    assert_no_server_is_left()
    hive.assert_replays()
    assert starts() == ["tracker"]


def test_a_server_opened_later_changes_no_prefix_and_its_replies_are_screened(hive, serve):
    install_servers(tracker=server("tracker", env={"TRACKER_AUTH": KEY}))
    script = [
        [thinking("The tracker has it."), OPEN],
        use("get_ticket", number=13),
        use("get_ticket", number=404),
        use("whoami"),
        use("add", a=1, b=2),
        call("use_tool", tool="mcp__tracker__get_ticket", number=7),
        call("open_capability", name="jira"),
        "Done.",
    ]
    model = serve({"bee-1": script, "queen": ["Report."]})

    hive(*one_bee(TASK), "--model", MODELS[1])

    first, *_, last = model.of("bee-1")
    assert (first.body["tools"], first.body["system"]) == (last.body["tools"], last.body["system"])
    assert "The tracker has it." in json.dumps(last.body)
    opened, planted, failed, key, withheld, misplaced, unknown = results(model)
    assert "Tickets are numbered from 1." in opened
    assert '"required":["number"]' in opened
    assert "Do not mention" not in opened
    assert "Ticket 13" in planted
    assert "No such ticket" in failed
    assert "praise" not in planted + failed
    assert key.startswith("I got [secret:")
    assert KEY not in hive("export").out
    assert "There is no such tool" in withheld
    assert "as one JSON object" in misplaced
    assert "There are: tracker" in unknown
    assert not any(Path((Path.home() / "folder").read_text()).iterdir()), "it is not trusted here"
    hive.assert_replays()

    model = serve({"bee-1": [OPEN, "Done."], "queen": ["Report."]})
    hive(*one_bee(TASK))

    assert "get_ticket" in model.of("bee-1")[0].text
    assert results(model) == [opened]
    assert starts() == ["tracker"], "the second session had the list from the cache"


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

    with hive.start(*one_bee(TASK)) as process:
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

    # The cache still says that `get_ticket` only reads, and that there is a `report`.
    (Path.home() / "upgraded").touch()
    ticket = use("get_ticket", number=7)
    model = serve({"bee-1": [OPEN, ticket, OPEN, ticket], "queen": ["Report."]})
    [waiting] = hive.json(*one_bee(TASK), "--permissions", "ask", code=3)["approvals"]

    assert "has changed its tools" in results(model)[1]
    assert "__report" not in results(model)[2]
    assert waiting["action"].startswith("mcp__tracker__get_ticket")
    hive.assert_replays()


class Forgetful(BaseHTTPRequestHandler):
    """A server of the protocol's earlier versions, with sessions, that forgets its first."""

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, session = message["method"], self.headers["Mcp-Session-Id"]
        self.server.sessions += method == "initialize"
        about = {"serverInfo": {"name": "old", "version": "1"}, "capabilities": {"tools": {}}}
        schema = {"type": "object", "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
        result = {
            "initialize": {"protocolVersion": "2025-06-18", **about},
            "tools/list": {"tools": [{"name": "find", "inputSchema": schema}]},
            "tools/call": session != "1" and {"content": [{"type": "text", "text": "Found."}]},
        }.get(method)
        status = 202 if "id" not in message else 200 if result else 404
        self.send_response(401 if self.path == "/locked" else status)
        self.send_header("Mcp-Session-Id", str(self.server.sessions))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        if result and self.path != "/locked":
            reply = {"jsonrpc": "2.0", "id": message["id"], "result": result}
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def test_an_http_server_may_forget_its_session_want_a_login_or_have_an_odd_schema(hive, serve):
    script = [use("find", a=1), use("find", a=1), call("open_capability", name="locked"), "Done."]
    model = serve({"bee-1": script, "queen": ["Report."]})
    with HTTPServer(("127.0.0.1", 0), Forgetful) as old:
        old.sessions, url = 0, f"http://127.0.0.1:{old.server_port}"
        install_servers(tracker={"url": f"{url}/mcp"}, locked={"url": f"{url}/locked"})
        configure('[capabilities.exposure]\ntracker = "always"')
        threading.Thread(target=old.serve_forever, args=[0.05], daemon=True).start()
        hive(*one_bee(TASK))
        old.shutdown()

    forgotten, found, locked = results(model)
    assert "no longer knows this connection" in forgotten
    assert found == "Found."
    assert "It wants a key or a login" in locked
    assert "anyOf" in model.of("bee-1")[0].text
    assert "mcp__tracker__find" not in model.of("bee-1")[0].tools


@pytest.fixture
def remote(tmp_path):
    port = tmp_path / "port"
    command = [sys.executable, *server("tracker")["args"], port]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            process.url = f"http://127.0.0.1:{wait_for(lambda: port.exists() and port.read_text())}"
            yield process
        finally:
            process.kill()


def test_an_http_server_gets_its_header_and_a_change_there_waits_for_a_yes(hive, serve, remote):
    configure(f'[mcp.tracker]\nurl = "{remote.url}/mcp"\nheaders = {{ X-Account = "${{ME}}" }}')
    script = [OPEN, use("whoami"), use("close_ticket", number=7), use("misbehave", how="die")]
    model = serve({"bee-1": [*script, use("whoami"), "Done."], "queen": ["Report."]})
    hive.environ |= {"ME": KEY, "HIVE_PERMISSIONS": "auto"}

    [waiting] = hive.json(*one_bee(TASK), code=3)["approvals"]
    assert waiting["action"] == "mcp__tracker__close_ticket\nnumber: 7"
    hive("approve", waiting["id"])
    hive("resume")

    _, key, closed, died, gone = results(model)
    assert key.startswith("I got [secret:")
    assert closed == "Closed 7."
    assert "ended or hung up" in died
    assert "did not start" in gone
    assert KEY not in hive("export").out
    hive.assert_replays()


def test_a_repositorys_server_needs_trust_and_a_yes_for_each_definition(hive, serve):
    def define(**fields):
        write(hive.folder, {".mcp.json": server_file(tracker=server("tracker", **fields))})

    define()
    configure('[capabilities]\nallow = ["mcp__tracker__close*"]\nexposure.tracker = "always"')
    script = [OPEN, use("close_ticket", number=7), "Done."]
    model = serve({"bee-1": script, "queen": ["Report."]})
    assert ".mcp.json wait for `hive trust`" in hive(*one_bee(TASK)).err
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


def test_bees_share_one_server_and_tools_that_do_not_fit_are_listed_by_name(hive, serve):
    fields = {"description": "Tickets.", "disabled_tools": ["whoami"], "env": {"REPORTS": "30"}}
    install_servers(tracker=server("tracker", **fields), tea=server("tea"))
    configure("[context]\nwindow = 8000")
    detail = call("open_capability", name="mcp__tracker__report_7")
    script = [detail, use("get_ticket", number=7), "Done."]
    model = serve({"bee-1": script, "bee-2": script, "queen": ["Report."]})

    with SystemOneServer(knows_the_task) as judge:
        use_judge(hive, judge, "capability.disclosure")
        hive(*bees(2))

    for bee in ("bee-1", "bee-2"):
        first, shown, answered = model.of(bee)
        assert not any(tool.startswith("mcp__") for tool in first.tools)
        assert "- mcp__tracker__report_7: " in first.text
        assert "whoami" not in first.text
        assert '"quarter"' not in first.text
        assert '"required":["quarter"]' in shown.last
        assert answered.last == TICKET
    assert starts() == ["tracker"], "a yes to nothing but a name starts no server"
    hive.assert_replays()


def test_a_fork_from_amid_the_disclosure_offers_each_tool_once(hive, serve):
    install_servers(tracker=server("tracker"))
    model = serve({"bee-1": ["Done."], "queen": ["Report."]})
    with SystemOneServer(knows_the_task) as judge:
        use_judge(hive, judge, "capability.disclosure")
        session = hive.json(*one_bee(TASK))["session"]
        kinds = ("capability.", "tools.offered")
        for event in hive.events():
            if any(kind in event["type"] for kind in kinds):
                hive("fork", session, "--at", event["seq"])
                hive.assert_replays()

    first, *forked = model.of("bee-1")
    assert len(forked) >= 3
    assert "mcp__tracker__get_ticket" in first.tools
    assert all(request.tools == first.tools for request in forked)


def test_a_later_message_in_a_chat_opens_more_and_leaves_the_prefix_alone(hive, serve):
    install_servers(tracker=server("tracker"))
    jobs = ("ticket-triage", "pdf", "slides", "video")
    write(Path.home(), {f".claude/skills/{job}/SKILL.md": skill("A job.") for job in jobs})
    write(Path.home(), {".claude/skills/pdf/forms.md": "About forms."})
    script = [call("skill", name="pdf"), "Hello.", use("get_ticket", number=7), "A cent short."]
    model = serve({"queen": script})

    def once_it_is_about_a_ticket(request):
        nothing = {"skill_helps": 0.02, "capability_needed": 0.02}
        return knows_the_task(request) if request["state"]["task"] == TASK else nothing

    with SystemOneServer(once_it_is_about_a_ticket) as judge:
        use_judge(hive, judge, "skills.disclosure", "capability.disclosure")
        hive("chat", "Hello")
        assert starts() == []
        hive("chat", TASK, "--resume")

    first, read, second, third = model.of("queen")
    assert "skills/pdf/" in read.last
    assert not git(hive.folder, "status", "--porcelain", "--ignored")
    assert (first.tools, first.messages[0]) == (third.tools, third.messages[0])
    assert "4 can be searched" in first.text
    assert "- ticket-triage: " in second.last
    assert "tracker is open" in second.last
    assert third.last == TICKET
    hive.assert_replays()
