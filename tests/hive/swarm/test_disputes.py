"""A conflict on the board, from the first suspicion to its settlement."""

import pytest

from tests.support.model_server import call, http_error
from tests.support.repository import write
from tests.support.scripts import PAUSE, RATE, READ, Cues, bees, note, rivals, until
from tests.support.system_one import judged

CONFIRM = "board/confirm"
TOTAL = "python -B -c 'import shop; print(\"total:\", shop.total(100))'"
PROOF = {"evidence": ["total: 119.0"], "check": TOTAL}


def accuser(request):
    return {"relation": "supersedes"}


def statuses(hive):
    return [each["status"] for each in hive.findings().values()]


def settle(holds):
    return call("settle", between=["F1", "F2"], holds=holds, reason="I ran it.")


def all_agree(request):
    return "\n".join(f"{number}. BOTH" for number in range(1, 21))


@pytest.mark.parametrize("reply", ["I cannot say.", http_error(400, "No")])
def test_a_suspicion_that_gets_no_answer_changes_nothing(hive, serve, reply):
    server = serve(rivals() | {CONFIRM: [reply]})

    with judged(hive, accuser):
        hive(*bees(2))

    assert (statuses(hive), len(server.of(CONFIRM))) == (["active"] * 2, 1)
    assert len(hive.events("--type", "bee.spawned")) == 2
    hive.assert_replays()


def test_many_suspicions_are_asked_about_in_batches_and_change_nothing_unconfirmed(hive, serve):
    files = ["cart", "refund", "order", "stock", "mail", "tax"]
    script = {
        f"bee-{number}": [
            [
                note(f"{name}.py sets its timeout to {10 + number} seconds"),
                note(f"{name}.py retries {number} times"),
            ]
        ]
        for number, name in enumerate(files, 1)
    }
    server = serve(script | {CONFIRM: [all_agree]})

    with judged(hive, accuser):
        hive(*bees(6))

    assert statuses(hive) == ["active"] * 12
    assert len(hive.events("--type", "conflict.suspected")) == 66
    assert 4 <= len(server.of(CONFIRM)) <= 11
    assert len(hive.events("--type", "bee.spawned")) == 6
    hive.assert_replays()


def test_a_note_is_never_in_conflict_with_what_it_builds_on(hive, serve):
    notes = [note("One."), note("Two.", builds_on=["F1"]), note("Three.", builds_on=["F2"])]
    server = serve({"bee-1": [notes], CONFIRM: ["1. CONFLICT"]})

    with judged(hive, accuser):
        hive(*bees(1))

    assert statuses(hive) == ["active"] * 3
    assert not server.of(CONFIRM)


def test_a_claim_that_later_notes_overturn_is_retracted_with_the_default_judge(
    hive, serve, repository
):
    write(repository, {"main.py": "try:\n    run()\nexcept Abort:\n    exit(1)\n"})
    caught = [
        "Abort does not escape as a traceback: main() catches it and exits with 1.",
        "main.py has an except clause for Abort, so the user sees no traceback.",
        "Abort is caught in main.py.",
    ]
    first = [call("read", path="main.py"), note("Abort escapes as a traceback.")]
    serve({
        "bee-1": [first, [note(text, "except Abort:") for text in caught]],
        CONFIRM: lambda request: "\n".join(f"{n}. WRONG F1: It is caught." for n in range(1, 7)),
    })  # fmt: skip

    hive(*bees(1), "--judge", "local")

    assert statuses(hive)[0] == "retracted"
    assert set(statuses(hive)[1:]) == {"active"}
    assert hive.findings()["F1"]["reason"].endswith("It is caught.")
    hive.assert_replays()


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("**1.** WRONG F1: The file says 19%.", ["retracted", "active"]),
        ("1. WRONG F2: I feel so.", ["disputed", "disputed"]),
        ("Pair 1: f1 is wrong", ["retracted", "active"]),
        ("1. F1 and F2: NO CONFLICT", ["active", "active"]),
        ("1. CONFLICT", ["disputed", "disputed"]),
        ("1. BOTH, there is no CONFLICT\n2. WRONG F1", ["active", "active"]),
    ],
)
def test_the_models_word_retracts_only_the_side_with_no_better_evidence(
    hive, serve, reply, outcome
):
    server = serve(rivals() | {CONFIRM: [reply]})

    with judged(hive, accuser):
        hive(*bees(2))

    assert statuses(hive) == outcome
    assert f"Evidence: {RATE}" in server.of(CONFIRM)[0].last
    hive.assert_replays()


@pytest.mark.parametrize(("chance", "status"), [(0.95, "retracted"), (0.8, "disputed")])
def test_a_judge_that_is_let_act_alone_retracts_only_when_very_sure(
    hive, serve, repository, chance, status
):
    server = serve(rivals())
    write(repository, {"hive.toml": '[points."hive.relate"]\nconfirm = false'})
    relation = {"supersedes": chance, "contradicts": 0, "supports": 0, "unrelated": 1 - chance}

    with judged(hive, lambda request: {"relation": relation}):
        hive(*bees(2))

    assert statuses(hive)[0] == status
    assert not server.of(CONFIRM)


@pytest.mark.parametrize(("quote", "is_found"), [("def", False), ("[No file matches.]", True)])
def test_a_scrap_or_an_empty_search_retracts_and_disputes_nothing(hive, serve, quote, is_found):
    cues = Cues()
    corrupt = note("The database is corrupt", quote, supersedes="F1")
    serve({
        "bee-1": [READ, note("It is 19%.", RATE), cues.reply("Done.", gives="noted")],
        "bee-2": [[READ, PAUSE], cues.reply(corrupt, awaits="noted")],
    })  # fmt: skip

    hive(*bees(2))

    assert [(each["status"], each["verified"]) for each in hive.findings().values()] == [
        ("active", True),
        ("active", is_found),
    ]


def test_an_author_alone_neither_confirms_its_guess_nor_drops_what_another_backed(hive, serve):
    cues = Cues()
    second_thoughts = [
        note("Perhaps not.", guess=True, supersedes="F1"),
        call("withdraw", finding="F1", reason="I am unsure."),
        note("", RATE, confirms="F2"),
    ]
    guesses = [note("It may add 19%.", guess=True), note("It may be the rate.", RATE, guess=True)]
    serve({
        "bee-1": [READ, guesses, cues.reply(second_thoughts, gives="noted", awaits="backed")],
        "bee-2": [
            cues.reply(call("note", confirms="F1", **PROOF), awaits="noted"),
            cues.reply("Done.", gives="backed"),
        ],
    })  # fmt: skip

    hive(*bees(2))

    assert statuses(hive) == ["active"] * 3
    assert [each["guess"] for each in hive.findings().values()] == [False, True, True]


def quarrel(hive, first, settler=()):
    """bee-2 quotes against what bee-1 reproduced, after bee-1 has finished."""
    objection = note("total() adds nothing.", RATE, supersedes="F1")
    return {
        "bee-1": [call("note", text="total() adds 19%.", **PROOF), "It adds [F1].", *first],
        "bee-2": [READ, Cues().reply(objection, does=until(hive, "bee.finished"))],
        "bee-3": list(settler),
    }


def test_an_author_who_gives_way_settles_a_dispute_with_no_settler(hive, serve):
    server = serve(quarrel(hive, first=[settle("f2"), "I was wrong [F2]."]))

    hive(*bees(2))

    assert statuses(hive) == ["retracted", "active"]
    asked = server.of("bee-1")[2].last
    assert "total() adds nothing." in asked
    assert "Correction" not in server.of("bee-1")[-1].text
    assert not server.of("bee-3")
    hive.assert_replays()


def test_authors_who_agree_that_both_hold_need_no_settler(hive, serve):
    script = rivals() | {CONFIRM: ["1. CONFLICT"]}

    def answer(request):
        replies = script.get(request.actor, [])[request.turn :] or ["Done."]
        return settle("both") if "call `settle`" in request.last else replies[0]

    serve(answer)

    with judged(hive, accuser):
        hive(*bees(2))

    assert statuses(hive) == ["active", "active"]
    assert [each["data"]["holds"] for each in hive.events("--type", "dispute.settled")] == ["both"]
    assert len(hive.events("--type", "bee.spawned")) == 2
    hive.assert_replays()


@pytest.mark.parametrize(
    ("settler", "outcome"),
    [
        ([settle("F1")], ["active", "retracted"]),
        ([settle("F2")], ["disputed", "disputed"]),
        ([call("note", confirms="F2", **PROOF), settle("F2")], ["retracted", "active"]),
        ([READ, note("F1 and F2 both hold.", RATE), settle("both")], ["active", "active"]),
        ([READ, note("The licence is MIT.", RATE), settle("unknown")], ["disputed", "disputed"]),
        ([http_error(400, "Timed out")], ["disputed", "disputed"]),
    ],
)
def test_a_settler_comes_if_the_authors_disagree_and_its_outcome_is_no_finding(
    hive, serve, settler, outcome
):
    server = serve(quarrel(hive, first=[settle("F1")], settler=settler))

    report = hive.json(*bees(2))["report"]

    assert statuses(hive) == outcome
    brief = server.of("bee-3")[0].last
    assert all(
        each in brief for each in ("adds 19%.", "adds nothing.", "bee-1 holds F1. I ran it.")
    )
    if "disputed" not in outcome:
        assert len(server.of("bee-3")) == len(settler), "it ends with its dispute"
    assert ("[F1] and [F2] contradict" in report) == ("disputed" in outcome)
    hive.assert_replays()


def test_a_settler_whose_dispute_is_closed_still_answers_the_user(hive, serve):
    def speak():
        hive.aside("say", "How did you tell?", to="bee-3")

    settler = [Cues().reply(settle("F1"), does=speak), "I ran it."]
    server = serve(quarrel(hive, first=[settle("F1")], settler=settler))

    hive(*bees(2))

    assert "How did you tell?" in server.of("bee-3")[-1].last
    hive.assert_replays()


def test_a_woken_bee_hears_only_the_net_change(hive, serve):
    cues = Cues()

    def flip():
        until(hive, "bee.finished")()
        hive.aside("retract", "F1", reason="No.")
        hive.aside("restore", "F1")
        hive.aside("retract", "F2", reason="No.")

    server = serve({
        "bee-1": [[note("One."), note("Two.")], "See [F2]."],
        "bee-2": [cues.reply(PAUSE, does=flip)],
    })  # fmt: skip

    hive(*bees(2))

    woken = server.of("bee-1")[2].last
    assert woken.count("Correction") == woken.count("Correction: F2 is now retracted") == 1


def test_a_bee_contests_a_retraction_with_new_evidence_as_good_as_the_others(hive, serve):
    cues = Cues()
    contests = [note("", RATE, confirms="F1"), call("note", confirms="F1", **PROOF)]
    server = serve({
        "bee-1": [
            READ,
            note("total() adds 19%.", RATE),
            cues.reply(PAUSE, gives="noted", awaits="retracted"),
            contests,
        ],
        "bee-2": [
            READ,
            cues.reply(note("It adds 7%.", "def total(net):", supersedes="F1"), awaits="noted"),
            cues.reply(PAUSE, gives="retracted", does=until(hive, "finding.restored")),
            settle("F1"),
        ],
    })  # fmt: skip

    hive(*bees(2))

    assert "To contest that takes new evidence" in server.of("bee-1")[4].last
    assert [(each["status"], each["grade"]) for each in hive.findings().values()] == [
        ("active", "reproduced"),
        ("retracted", "quoted"),
    ]
    hive.assert_replays()


def test_the_users_retraction_cannot_be_contested(hive, serve):
    def retract():
        hive.aside("retract", "F1", reason="Stale.")

    contest = Cues().reply(call("note", confirms="F1", **PROOF), does=retract)
    server = serve({"bee-1": [note("total() adds 19%."), contest]})

    hive(*bees(1))

    assert statuses(hive) == ["retracted"]
    assert "cannot be contested" in server.of("bee-1")[2].last
