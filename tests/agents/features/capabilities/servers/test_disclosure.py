"""Which skills and servers a bee is shown, and when a server starts."""

import json
from pathlib import Path

import pytest

from tests.agents.features.capabilities.servers.tracker import (
    KEY,
    OPEN,
    TASK,
    TICKET,
    assert_no_server_is_left,
    results,
    use,
)
from tests.support.installing import (
    ask_only,
    configure,
    install_servers,
    one_bee,
    server,
    server_file,
    skill,
    starts,
    use_judge,
    verdicts,
)
from tests.support.model_server import MODELS, call, thinking
from tests.support.repository import git, write
from tests.support.scripts import bees
from tests.support.system_one import SystemOneServer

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
    assert len(json.dumps(first.body)) / 3 < 6100, "it leaves room in a window of 8,000 tokens"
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
