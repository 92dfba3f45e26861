"""Triage for bees that have a model."""

import pytest

from tests.support.model_server import attempts, call
from tests.support.repository import commit
from tests.support.triage import UNITTEST, unit_test


@pytest.fixture
def culprit(repository):
    commit(repository, {"test_it.py": unit_test("self.assertEqual(shop.total(100), 119)", "shop")})
    return commit(repository, {"shop.py": "def total(net):\n    return net\n"})


def test_a_bee_gets_the_cause_in_one_call_and_it_is_on_the_board(hive, serve, culprit):
    server = serve({"bee-1": attempts(call("triage"), "It is [F1]."), "queen": ["See [F1]."]})

    result = hive.json("run", "Why?", "--bee", "Look.", *UNITTEST)

    assert f"because of commit {culprit}" in server.of("bee-1")[1].last
    (finding,) = result["findings"]
    assert (finding["cause"]["commit"], finding["grade"]) == (culprit, "reproduced")
    hive.assert_replays()


def test_a_bees_own_edits_are_triaged_and_stay_off_the_board(hive, serve, repository):
    commit(repository, {"test_it.py": unit_test("shop.total(1)", "shop")})
    breaks = call("shell", command="echo > shop.py")
    script = attempts(breaks, call("triage"), call("shell", command="wc -c shop.py"), "Mine.")
    server = serve({"bee-1": script, "queen": ["Done."]})

    result = hive.json("run", "Why?", "--bee", "Look.", *UNITTEST)

    assert "because of the uncommitted changes to `shop.py`" in server.of("bee-1")[2].last
    assert "1 shop.py" in server.of("bee-1")[3].last
    assert result["findings"] == []


def test_a_fix_whose_tests_fail_starts_from_their_causes(hive, serve, culprit):
    mend = call("write", path="shop.py", content="def total(net):\n    return net * 1.19\n")
    server = serve(
        {
            "queen": ["- Read the code.", "- Mend shop.py.", "Mended."],
            "bee-1": ["It is [F1]."],
            "bee-2": attempts(call("read", path="shop.py"), mend, "Mended [F1]."),
        }
    )

    result = hive.json("run", "-p", "fix", *UNITTEST)

    for actor in ("queen", "bee-1", "bee-2"):
        assert f"because of commit {culprit}" in server.of(actor)[0].text
    assert [patch["verdict"] for patch in result["patches"]] == ["pass"]
    hive.assert_replays()
