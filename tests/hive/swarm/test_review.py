"""The review playbook, and delegation."""

import pytest

from tests.support.model_server import call, usage
from tests.support.repository import commit, git, write
from tests.support.scripts import RATE, READ, bees, note, of_type
from tests.support.system_one import SystemOneServer

FAULTS = [
    note("Typo.", severity="nit"),
    note("Crash.", severity="must-fix"),
    note("Old bug.", severity="must-fix"),
]


@pytest.mark.parametrize(
    ("goal", "edited", "shown"),
    [
        ([], True, {"edited"}),
        ([], False, {"first", "second"}),
        (["topic"], True, {"first", "second"}),
        (["HEAD~1..HEAD"], True, {"second"}),
    ],
)
def test_reviewers_are_shown_the_work_in_hand_or_what_the_goal_names(
    hive, serve, repository, goal, edited, shown
):
    git(repository, "switch", "--quiet", "--create", "topic")
    commit(repository, {"a.py": "first\n"}), commit(repository, {"b.py": "second\n"})
    write(repository, {"c.py": "edited\n"} if edited else {})
    server = serve({})

    hive("run", *goal, "-p", "review")

    assert {
        word for word in ("first", "second", "edited") if f"> +{word}" in server.of("bee-3")[0].text
    } == shown


def test_a_review_of_nothing_is_refused(hive, serve):
    serve({})

    assert "nothing to review" in hive.refusal("run", "-p", "review")
    assert "no branch or commit" in hive.refusal("run", "topci", "-p", "review")
    assert "not a range" in hive.refusal("run", "main..nowhere", "-p", "review")


def test_findings_are_ranked_none_is_dropped_and_a_must_fix_is_never_folded(
    hive, serve, repository
):
    def judge(request):
        is_new = float("Old" not in request["state"].get("finding", ""))
        return {
            "worth_sharing": 0.0,
            "changes_behaviour": 0.5 + is_new * ("Crash" in str(request)) / 2,
            "about_change": is_new,
        }

    write(repository, {"shop.py": "RATE = None\n"})
    serve({"bee-1": [FAULTS]})
    unjudged = hive.json("run", "-p", "review", "--bee", "all of it")
    with SystemOneServer(judge) as server:
        hive.environ |= server.environ
        judged = hive.json("run", "-p", "review", "--bee", "all of it", "--judge", "jev")

    assert [each["priority"] for each in unjudged["findings"]] == ["P3", "P1", "P1"]
    assert [each["priority"] for each in judged["findings"]] == ["P3", "P0", "P2"]
    assert "Typo." not in judged["report"]
    assert "shows: [F1]" in judged["report"]
    hive.assert_replays()


def test_a_note_with_no_severity_is_not_ranked_as_a_fault(hive, serve, repository):
    write(repository, {"shop.py": "RATE = None\n"})
    serve({"bee-1": [[note("This is harmless."), *FAULTS[:2]]], "queen": ["Mend it [F3] [F1]."]})

    result = hive.json("run", "-p", "review", "--bee", "all of it")

    assert [each["priority"] for each in result["findings"]] == [None, "P3", "P1"]
    assert result["report"].index("Crash.") < result["report"].index("This is harmless.")


def test_a_commit_is_reviewed_with_its_message_and_on_its_own_files(hive, serve, repository):
    write(repository, {"shop.py": "RATE = 0.07\n"})
    git(repository, "commit", "--quiet", "--all", "-m", "Lower the rate\n\nBooks are taxed less.")
    commit(repository, {"shop.py": f"{RATE}\n"})
    fault = note("It is 7% for all.", "RATE = 0.07", check="cat shop.py", severity="must-fix")
    server = serve({"bee-1": [READ, fault], "queen": [READ, "Do not merge it [F1]."]})

    result = hive.json("run", "HEAD~1", "-p", "review")

    for asked, looked in (server.of("bee-1")[:2], server.of("queen")):
        assert "Books are taxed less." in asked.last
        assert "> +RATE = 0.07" in asked.last
        assert "1\tRATE = 0.07" in looked.last
    assert "verdict" in server.of("queen")[0].last
    assert result["report"].startswith("Do not merge it [F1].")
    assert [(each["grade"], each["status"]) for each in result["findings"]] == [
        ("reproduced", "active")
    ]
    hive.assert_replays()


def test_the_queen_delegates_a_gap_and_reports_once_it_is_filled(hive, serve):
    delegation = call("delegate", task="Read cart.py", role="scout")
    serve(
        {"queen": [delegation, "Waiting.", "It is the cart [F1]."], "bee-2": [note("Off by one.")]}
    )

    assert hive.json(*bees(1))["report"].startswith("It is the cart [F1].")
    assert of_type(hive.events(), "bee.spawned")[1]["data"]["role"] == "scout"
    hive.assert_replays()


ALWAYS = """
queen = "queen"
[[steps]]
name = "go"
roles = "boss"
[roles.boss]
tools = ["delegate"]
"""


def test_a_model_that_always_delegates_is_held_to_one_pool_across_a_resume(hive, serve, repository):
    write(repository, {"always.toml": ALWAYS})
    server = serve(lambda request: [call("delegate", task=f"Part {request.turn}"), usage(900, 50)])
    hive.environ["HIVE_MAX_BEES"] = "4"

    hive("run", "Go.", "-p", "always.toml", "--max-tokens", 10_000, code=3)
    spent = hive.json("resume", code=3)["usage"]

    depths = [each["data"]["lead"]["depth"] for each in of_type(hive.events(), "bee.spawned")]
    assert len(depths) <= 4
    assert max(depths) == 2
    assert spent["input_tokens"] + spent["output_tokens"] == 950 * len(server.requests) <= 10_000
    hive.assert_replays()
