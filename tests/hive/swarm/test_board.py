"""Findings on their way between bees, and what happens when one proves wrong."""

import pytest

from tests.support.model_server import call
from tests.support.repository import write
from tests.support.scripts import PAUSE, RATE, READ, Cues, bees, note, of_type, rivals, until
from tests.support.system_one import judged


def test_quotes_that_the_bee_never_saw_or_made_itself_leave_a_finding_claimed(hive, serve):
    cues = Cues()
    forge = call("shell", command="echo cmF0ZSBpcyBicm9rZW4= | base64 -d > proof.txt")
    true = note("True.", RATE)
    server = serve({
        "bee-1": [
            [forge, call("read", path="ghost.py")],
            [call("shell", command="cat proof.txt"), READ, note("Not seen yet.", RATE)],
            [note("Never read.", "len(items) - 1"), note("No file.", "ghost.py")],
            [note("Forged.", "rate is broken"), note("Half true.", RATE, "RATE = 7"), true],
            cues.reply("Done.", gives="noted"),
        ],
        "bee-2": [cues.reply(PAUSE, awaits="noted"), note("Hearsay.", RATE)],
    })  # fmt: skip

    report = hive.json(*bees(2))["report"]

    assert [each["text"] for each in hive.findings().values() if each["verified"]] == ["True."]
    assert "F2 (by bee-1, claimed)" in server.of("bee-2")[1].last
    assert "[F2] (bee-1, claimed)" in report
    assert "NOT FOUND" in hive("why", "f2").out


def test_the_very_next_call_after_a_retraction_holds_the_correction(hive, serve):
    cues = Cues()

    def retract_both():
        for finding in ("F1", "F2"):
            assert (
                "Corrected" in hive.warm.process("retract", finding, "--reason", "Look again.").out
            )

    server = serve({
        "bee-1": [
            note("The rate is wrong."),
            cues.reply(note("The cart is wrong."), gives="first", awaits="delivered"),
            cues.reply(PAUSE, gives="second", awaits="retracted"),
        ],
        "bee-2": [
            cues.reply(PAUSE, awaits="first"),
            cues.reply(READ, gives="delivered", awaits="second", does=retract_both),
            cues.reply("Done.", gives="retracted"),
        ],
    })  # fmt: skip

    hive(*bees(2))

    _, told, corrected = server.of("bee-2")
    assert told.last.endswith("\nBoard: F1 (by bee-1, claimed) > The rate is wrong.")
    assert "Correction: F1 is now retracted: Look again." in corrected.last
    assert "The cart is wrong." not in corrected.text
    corrections = [
        (e["data"]["finding"], e["data"]["to"]) for e in hive.events("--type", "correction")
    ]
    assert sorted(corrections) == [("F1", "bee-1"), ("F1", "bee-2"), ("F2", "bee-1")]
    hive.assert_replays()


def test_quoted_evidence_supersedes_another_bees_finding_and_wakes_its_finished_author(hive, serve):
    cues = Cues()
    finished = until(hive, "bee.finished")
    server = serve({
        "queen": ["It is 7% [F1]. It is 19% [F2]."] * 3,
        "bee-1": [note("The rate is 7%."), "It is 7% [F1].", "I was wrong, see [F2]."],
        "bee-2": [cues.reply(READ, does=finished), note("The rate is 19%.", RATE, supersedes="F1")],
    })  # fmt: skip

    report = hive.json(*bees(2))["report"]

    assert (hive.findings()["F1"]["status"], hive.findings()["F1"]["superseded_by"]) == (
        "retracted",
        "F2",
    )
    assert server.of("bee-1")[2].last.count("The rate is 19%.") == 1
    assert "Correction" not in server.of("bee-2")[-1].text
    standing, _, retracted = report.partition("## Retracted")
    assert "7%" not in standing
    assert '[F1] said "The rate is 7%." Retracted: superseded by F2' in retracted
    assert hive.json("board")["findings"][0]["id"] == "F2"
    published = of_type(hive.events(), "finding.published")[0]["seq"]
    assert [each["status"] for each in hive.findings("--at", published).values()] == ["active"]
    hive.assert_replays()


def chain():
    notes = [note("One.", RATE), note("Two.", builds_on=["F1"]), note("Three.", builds_on=["F2"])]
    return {
        "queen": ["First [F1].\nLast [F3].", "Nothing stands."],
        "bee-1": [READ, notes, "See [F3]."],
    }


def test_retracting_in_a_finished_session_marks_the_report_and_restoring_undoes_it(hive, serve):
    serve(chain())
    before = hive.json(*bees(1))

    result = hive.json("retract", "F1", "--reason", "The rate is right.")

    assert [each["id"] for each in result["affected"]] == ["F2", "F3"]
    report = hive.json("report")["report"]
    assert "First [F1]. **[Affected. F1 is retracted: The rate is right.]**" in report
    assert "The result of bee-1 rests on F3 (doubted)" in report
    why = hive.json("why", "F2")
    assert [[each["id"] for each in why[side]] for side in ("rests_on", "dependents")] == [
        ["F1"],
        ["F3"],
    ]
    assert "already retracted" in hive.refusal("retract", "F1", "--reason", "Again.")
    hive("restore", "F1")
    assert hive.json("report") == before
    assert "not retracted" in hive.refusal("restore", "F1")
    hive.assert_replays()


def test_resuming_after_a_retraction_corrects_the_holders_and_rewrites_the_report(hive, serve):
    server = serve(chain())
    hive(*bees(1))
    hive("retract", "F1", "--reason", "The rate is right.")

    assert hive.json("resume")["report"].startswith("Nothing stands.")
    assert server.of("bee-1")[-1].last.count("Correction:") == 3
    hive.assert_replays()


def test_a_finding_is_doubted_while_the_code_that_it_quotes_is_changed(hive, serve, repository):
    serve(chain())
    hive(*bees(1))
    original, length = (repository / "shop.py").read_text(), len(hive.events())

    def statuses():
        return {each["status"] for each in hive.findings().values()}

    write(repository, {"shop.py": "# A comment above it.\n" + original})
    assert statuses() == {"active"}
    write(repository, {"shop.py": "RATE = 0.07\n"})
    assert statuses() == {"doubted"}
    (repository / "shop.py").unlink()
    assert "has changed in shop.py" in hive.json("report")["report"]
    assert len(hive.events()) == length


def test_an_edit_during_the_run_is_recorded_and_its_holder_told(hive, serve, repository):
    def edit(request):
        write(repository, {"shop.py": "RATE = 0.07\n"})
        until(hive, "finding.rechecked")()
        return PAUSE

    server = serve({"bee-1": [READ, note("It is 19%.", RATE), edit]})

    hive(*bees(1))

    assert "F1 is now doubted" in server.of("bee-1")[3].last
    hive.assert_replays()


def test_a_change_names_its_session_when_several_have_that_finding(hive, serve):
    serve(chain())
    first, second = (hive.json(*bees(1), "--fresh")["session"] for _ in range(2))

    complaint = hive.refusal("retract", "F1", "--reason", "No.")
    hive("retract", f"{first[:5].upper()}:f1", "--reason", "No.")

    assert first in complaint
    assert second in complaint
    assert hive.findings(first)["F1"]["status"] == "retracted"
    assert hive.findings()["F1"]["status"] == "active"


def test_a_reason_keeps_no_secret_of_the_checkouts_env_file(hive, serve, repository):
    serve(chain())
    hive(*bees(1))
    (repository / ".env").write_text("DB_PASSWORD=correct-horse-battery\n")

    hive("retract", "F1", "--reason", "It ran with correct-horse-battery.")

    assert hive.findings()["F1"]["reason"].startswith("It ran with [secret:")


def test_a_mended_quote_strengthens_the_same_finding_and_no_holder_hears_of_it(hive, serve):
    cues = Cues()
    first = [READ, note("It is 19%.", "RATE = 19"), note("It is 19%.")]
    server = serve({
        "bee-1": [
            first,
            cues.reply(note("it is 19%", RATE, supersedes="F1"), awaits="holds"),
            cues.reply("Done.", gives="mended"),
        ],
        "bee-2": [
            cues.reply(PAUSE, does=until(hive, "finding.offered")),
            cues.reply(READ, gives="holds", awaits="mended"),
        ],
    })  # fmt: skip

    hive(*bees(2))

    [finding] = hive.findings().values()
    assert (finding["status"], finding["grade"]) == ("active", "quoted")
    assert finding["delivered_to"] == ["bee-2"]
    assert "F1 is now quoted" in server.of("bee-1")[2].last
    assert not hive.events("--type", "correction")
    hive.assert_replays()


def test_a_confirmed_guess_stays_active_and_an_unconfirmed_one_is_no_fact(hive, serve):
    guesses = [note("Perhaps 19%.", guess=True), note("Perhaps the moon.", RATE, guess=True)]
    confirmation = note("The rate is set once, to 19%.", RATE, confirms="F1")
    serve(
        {"bee-1": [READ, guesses, confirmation], "queen": ["It is 19% [F1].\nIt is the moon [F2]."]}
    )

    result = hive.json(*bees(1))

    marks = [(each["status"], each["grade"], each["guess"]) for each in result["findings"]]
    assert marks[:2] == [("active", "quoted", False), ("active", "quoted", True)]
    assert result["report"].startswith(
        "It is 19% [F1].\nIt is the moon [F2]. **[An unconfirmed guess: F2]**"
    )
    assert f"Other findings, which `hive board {result['session']}` shows: [F3]" in result["report"]
    hive("retract", "F3", "--reason", "It is set twice.")
    assert hive.findings()["F1"]["guess"]


def test_a_bee_reads_the_board_and_is_corrected_about_what_it_read(hive, serve):
    cues = Cues()
    hive.environ["HIVE_MAX_DELIVERIES"] = "0"
    server = serve({
        "bee-1": [READ, note("It is 19%.", RATE), cues.reply("Done.", gives="noted")],
        "bee-2": [
            cues.reply([call("board"), call("board", findings=["f1"])], awaits="noted"),
            cues.reply(PAUSE, does=lambda: hive.aside("retract", "F1", reason="Stale.")),
        ],
    })  # fmt: skip

    hive(*bees(2))

    _, read, corrected = server.of("bee-2")
    assert "F1 (by bee-1, quoted) > It is 19%." in read.last
    assert f"Evidence: {RATE}" in read.last
    assert "F1 is now retracted: Stale." in corrected.last
    hive.assert_replays()


@pytest.mark.parametrize(("chance", "delivered"), [(0.5, 2), (0.95, 4)])
def test_only_a_sure_judge_delivers_past_the_cap(hive, serve, chance, delivered):
    hive.environ["HIVE_MAX_DELIVERIES"] = "2"
    server = serve({
        "bee-1": [[note(f"Fact {number}.\nOn two lines.") for number in range(4)]],
        "bee-2": [Cues().reply(PAUSE, does=until(hive, "finding.offered", 4))],
    })  # fmt: skip

    with judged(hive, lambda request: {"bears_on_focus": chance}):
        hive(*bees(2))

    lines = [line for line in server.of("bee-2")[1].last.splitlines() if "Fact" in line]
    assert len(lines) == delivered
    assert all(line.endswith("On two lines.") for line in lines)


def test_a_judge_withholds_routine_picks_up_a_remark_and_chooses_the_receivers(hive, serve):
    def judge(request):
        state = request["state"]
        return {
            "worth_sharing": 0.02 if "look" in state.get("note", "") else 0.95,
            "bears_on_focus": 0.95 if state.get("focus") == "focus 2" else 0.02,
            "role": "scout",
            "difficulty": "easy",
        }

    waiting = [Cues().reply(PAUSE, does=until(hive, "finding.offered"))]
    serve({
        "bee-1": [note("I will look."), ["Let me look.", READ], ["The rate is 19%.", PAUSE]],
        "bee-2": waiting,
        "bee-3": waiting,
    })  # fmt: skip
    with judged(hive, judge):
        hive(*bees(3))

    [finding] = hive.findings().values()
    assert (finding["text"], finding["delivered_to"]) == ("The rate is 19%.", ["bee-2"])
    spawned = hive.events("--type", "bee.spawned")[0]["data"]
    assert (spawned["role"], spawned["tier"]) == ("scout", "small")
    hive.assert_replays()


def test_a_point_in_shadow_is_recorded_and_changes_nothing(hive, serve, repository):
    serve(rivals())
    write(repository, {"hive.toml": '[points.hive.publish]\nmode = "shadow"'})

    with judged(hive, lambda request: {"worth_sharing": 0.0}):
        hive(*bees(2))

    verdicts = [
        each for each in hive.json("why", "F1")["verdicts"] if each["point"] == "hive.publish"
    ]
    assert [(each["mode"], each["answer"]) for each in verdicts] == [("shadow", False)]
    assert list(hive.findings()) == ["F1", "F2"]
    hive.assert_replays()


def test_a_broken_judge_leaves_the_same_board_as_no_judge(hive, serve, repository):
    points = ("hive.publish", "hive.deliver", "hive.relate", "swarm.routing")
    write(
        repository, {"hive.toml": "".join(f'[points."{each}"]\ntimeout = 0.3\n' for each in points)}
    )
    serve({"bee-1": [[note("It is 7%."), note("Or 9%.")], note("It is 19%.", supersedes="F1")]})
    hive(*bees(1))
    unjudged = hive.findings()

    # The panel's own tests show that every other breakage gives no answer too.
    for breakage in ("empty object", "refused key", "silence"):
        with judged(hive, lambda request: {"worth_sharing": 0.0}, broken=breakage) as judge:
            hive(*bees(1))

        assert judge.requests
        assert hive.findings() == unjudged
        assert {each["data"]["answer"] for each in hive.events("--type", "verdict")} == {None}


def test_a_withdrawn_finding_returns_with_evidence_and_a_doubted_one_on_new_ground(hive, serve):
    first = [READ, note("One."), note("Two.", builds_on=["F1"])]
    withdrawal = call("withdraw", finding="F1", reason="Oops.")
    server = serve({"bee-1": [first, [withdrawal, note("One."), note("Two.")], note("One.", RATE)]})

    findings = hive.json(*bees(1))["findings"]

    assert [(each["id"], each["status"], each["builds_on"]) for each in findings] == [
        ("F1", "active", []),
        ("F2", "active", []),
    ]
    assert "To contest that takes new evidence" in server.of("bee-1")[2].last
    assert not hive.events("--type", "correction")
    hive.assert_replays()
