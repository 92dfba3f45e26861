"""`locate` and `judge_items`."""

import pytest

from tests.support.context import HEEDED, judged, results
from tests.support.model_server import call
from tests.support.repository import commit
from tests.support.scripts import bees, note

FILES = {
    "net/retry.py": '# Copyright\n"""Retry policy for requests."""\ndef backoff(): ...',
    "net/pacing.ts": "// Waits between tries.\nexport function nextDelay(request) {}\n",
    "tests/test_retry.py": "def test_a_request_has_a_retry(): ...\n",
    "logo.png": b"\x89PNG\0retry",
    **{f"views/page_{n:02}.py": f"def show(request): return {n}\n" for n in range(50)},
}


@pytest.mark.parametrize("way", HEEDED)
def test_the_judge_picks_twelve_of_forty_candidates(hive, serve, repository, way):
    commit(repository, FILES)
    server = serve({"bee-1": [call("locate", description="where requests are retried, retry")]})

    def lives_here(state, name):
        return 0.9 if state["path"] == "views/page_30.py" else 0.3

    with judged(hive, "files.locate", lives_here, way) as judge:
        hive(*bees(1))

    lines = server.of("bee-1")[1].last.splitlines()
    assert len(lines) == 12
    assert lines[0] == "net/retry.py: Retry policy for requests. backoff"
    assert ("views/page_30.py: show" in lines) == HEEDED[way]
    assert len({each["state"]["path"] for each in judge.requests}) == 40
    hive.assert_replays()


def test_with_no_judge_locate_searches_and_judge_items_says_so(hive, serve, repository):
    commit(repository, FILES)
    calls = [
        call("locate", description="the next delay", path="net"),
        call("locate", description="zebra"),
        call("locate", description="retry", path="../.."),
        call("judge_items", question="Is it red?", items=["a rose"]),
    ]
    server = serve({"bee-1": [calls]})

    hive(*bees(1))

    found, nothing, outside, refusal = results(server.of("bee-1")[1])
    assert found == "net/pacing.ts: Waits between tries. nextDelay"
    assert nothing == "[No file has any of these words.]"
    assert "outside" in outside
    assert "has no judge" in refusal
    hive.assert_replays()


@pytest.mark.parametrize("way", ["active", "shadow"])
def test_a_models_own_question_is_answered_also_in_shadow(hive, serve, repository, way):
    commit(repository, FILES)

    def ask(**about):
        return call("judge_items", question="Does it return 7?", **about)

    script = [
        note("It does return 7."),
        [ask(files="views/*"), ask(lines="def show"), ask(items=["no", "return 7"])],
        [ask(findings=True), ask(), ask(files="*.rs"), ask(lines="(")],
        note("Hearsay.", "0.95 views/page_07.py"),
    ]
    server = serve({"bee-1": script})

    def returns_seven(state, name):
        assert state["question"] == "Does it return 7?"
        return 0.95 if "return 7" in state["items"][name] else 0.1

    with judged(hive, "judge.items", returns_seven, way):
        hive(*bees(1))

    _, files, lines, items, findings, vague, nothing, broken, _ = results(server.of("bee-1")[-1])
    assert files.splitlines()[:2] == ["0.95 views/page_07.py", "0.10 views/page_00.py"]
    assert len(files.splitlines()) == len(lines.splitlines()) == 50
    assert lines.startswith("0.95 views/page_07.py:1:def show(request): return 7\n")
    assert (items, findings) == ("0.95 return 7\n0.10 no", "0.95 F1")
    assert "exactly one of" in vague
    assert nothing == "[No file matches.]"
    assert "not a regular expression" in broken
    assert not hive.findings()["F2"]["verified"]
    hive.assert_replays()


def test_judge_items_says_when_its_judge_is_down(hive, serve):
    server = serve({"bee-1": [call("judge_items", question="Is it red?", items=["a rose"])]})

    with judged(hive, "judge.items", lambda state, name: 1, "no answer"):
        hive(*bees(1))

    assert "gave no answer" in server.of("bee-1")[1].last
    hive.assert_replays()
