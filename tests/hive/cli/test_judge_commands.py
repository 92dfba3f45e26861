"""`hive judge …`, with the local judge or a scripted System One service."""

import json
import subprocess
from collections import Counter

import anyio
import pytest

from store.log.log import open_log
from tests.benchmarks.turns import Workload
from tests.support.repository import write
from tests.support.scripts import bees, note
from tests.support.system_one import SystemOneServer


def publish(text, label=None, task="a"):
    return json.dumps(
        {"point": "hive.publish", "state": {"note": text}, "label": label, "task": task}
    )


@pytest.fixture
def jev(hive):
    def answer(request):
        chances = {"sure": 0.95, "routine": 0.05, "unsure": 0.6}
        return {"worth_sharing": chances.get(request["state"].get("note", "").split(" ")[0], 0.9)}

    with SystemOneServer(answer) as server:
        hive.environ |= server.environ
        yield server


def test_a_mode_that_is_set_is_listed_and_takes_effect(hive, serve, jev):
    hive("judge", "mode", "Hive.Publish", "OFF")

    points = {each["name"]: each for each in hive.json("judge", "list")["points"]}
    assert (points["hive.publish"]["mode"], points["hive.deliver"]["judge"]) == ("off", "jev")
    serve({"bee-1": [note("routine words")]})
    assert hive.json(*bees(1), "--judge", "jev")["findings"]
    assert hive.json("judge", "ledger", "--point", "hive.publish") == {"verdicts": []}
    assert "hive.relate" in hive.refusal("judge", "mode", "hive.relat", "off")


def test_ask_answers_each_case_in_order_and_shows_the_judge_no_secret(hive, jev, repository):
    secret = "ghp_" + "Zx81" * 9
    lines = [publish(f"sure {secret}"), "", publish("routine"), publish("unsure")]
    write(repository, {"mes cas.jsonl": "\ufeff" + "\r\n".join(lines)})

    answers = list(map(json.loads, hive("judge", "ask", "mes cas.jsonl").out.splitlines()))

    assert [(each["answer"], each["sure"]) for each in answers] == [
        (True, True),
        (False, True),
        (True, False),
    ]
    assert set(answers[0]) == {"point", "answer", "sure", "judge", "ms"}
    assert secret not in str(jev.requests)


def test_eval_scores_a_judge_plots_it_and_names_a_bad_line(hive, jev, repository):
    lines = [publish("sure", True), publish("routine", False, "b"), publish("unsure", False, "c")]
    write(
        repository,
        {"good.jsonl": "\n".join(lines), "bad.jsonl": f"{lines[0]}\n{publish('x', 'yes')}"},
    )

    scores = hive.json("judge", "eval", "good.jsonl", "--plot", "plot.svg")

    assert scores["mean_accuracy"] == pytest.approx(2 / 3)
    assert "<svg" in (repository / "plot.svg").read_text()
    assert "worth_sharing" in hive("judge", "eval", "good.jsonl").out
    assert "line 2" in hive.refusal("judge", "eval", "bad.jsonl")


def test_labelling_starts_with_the_unsure_and_a_restore_is_a_label_too(hive, serve, jev):
    serve({"bee-1": [[note("sure thing"), note("unsure thing")], note("Better.", supersedes="F1")]})
    hive(*bees(1), "--judge", "jev")
    assert "no labels yet" in hive.refusal("judge", "eval")

    labelling = hive.start("judge", "label", "--point", "hive.publish", stdin=subprocess.PIPE)
    labelling.communicate("what\nN\nq\n")
    hive("restore", "F1")

    ledger = hive.json("judge", "ledger", "--point", "hive.publish")["verdicts"]
    assert [(each["state"]["note"], each["label"]) for each in ledger] == [
        ("sure thing", None),
        ("unsure thing", False),
    ]
    scored = hive.json("judge", "eval", "--judge", "jev")["points"]
    assert [(each["point"], each["cases"]) for each in scored] == [
        ("hive.publish", 1),
        ("hive.relate", 1),
    ]
    hive.assert_replays()


def test_with_no_key_the_local_judge_fills_the_ledger_and_withholds_no_note(hive, serve):
    narration = "Now I will open shop.py and cart.py, and then look at the tests."
    cause = "count() in cart.py subtracts one from len(items), so every total is one item short."
    serve({"bee-1": [note(narration), note(cause)]})
    del hive.environ["HIVE_JUDGE"]

    assert [each["text"] for each in hive.json(*bees(1))["findings"]] == [narration, cause]
    verdicts = hive.json("judge", "ledger")["verdicts"]
    assert {each["judge"] for each in verdicts} == {"local"}
    first = next(each for each in verdicts if each["point"] == "hive.publish")
    assert (first["mode"], first["answer"], first["sure"]) == ("shadow", False, True)
    hive.assert_replays()


def test_setup_checks_the_local_judge_and_too_few_labels_leave_it_as_it_is(hive, repository):
    write(repository, {"few.jsonl": publish("The cart counts one item too few.", True)})

    assert hive.json("judge", "setup")["ready"]
    assert "too few labels" in hive("judge", "train", "few.jsonl").out
    assert not hive.json("judge", "train", "few.jsonl")["kept"]


def test_with_64_bees_comparisons_grow_with_the_findings_and_not_their_square(tmp_path):
    async def verdicts():
        async with open_log(tmp_path / "log") as log:
            await Workload(64, 8, 10, notes=8).run(log, "trial")
            found = log.events("trial", types=["verdict.recorded", "finding.published"])
            return Counter([getattr(each.data, "point", "findings") async for each in found])

    counts = anyio.run(verdicts)

    assert counts["findings"] == 512
    assert 11 * 512 < counts["hive.relate"] <= 12 * 512
