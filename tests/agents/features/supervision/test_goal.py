"""Goal mode and `goal.met`."""

from hive.commands import launch
from hive.commands.messages import event_for
from store.events.session import SessionFinished
from store.events.steering import StopOrdered
from store.projections.goal import open_goal
from tests.support.installing import configure, one_bee, verdicts
from tests.support.model_server import attempts, call, http_error, stalled_stream, usage
from tests.support.scripts import CART_TEST, RATE, READ, Cues, bees, of_type, proof

UNTIL = ["--until", "the rate is known"]
EDIT = call("edit", path="cart.py", old=" - 1", new="")


def shell(command):
    return call("shell", command=command)


def checks(hive, *session):
    found = hive.events(*session, "--type", "goal.checked")
    return [(each["data"]["outcome"], each["data"]["by"]) for each in found]


def test_a_bee_works_on_until_the_checking_model_finds_the_goal_met(hive, serve):
    def checker(request):
        said = "**MET**: it is 0.19." if RATE in request.text else "NOT MET: shop.py is unread."
        return [said, usage(100_000, 10)]

    server = serve({"bee-1": ["I know it.", READ, "It is 0.19."], "bee-1/goal": checker})

    hive(*one_bee("Find the rate"), *UNTIL)

    assert checks(hive) == [("not_met", "model"), ("met", "model")]
    assert "shop.py is unread" in server.of("bee-1")[1].last
    assert "MET" not in server.of("bee-1")[-1].text
    [session] = hive.json("sessions")["sessions"]
    assert session["usage"]["turns"] == 4
    assert session["usage"]["input_tokens"] > 200_000
    assert not verdicts(hive, "goal.met")
    hive.assert_replays()

    # A fork from any event of the last check, as a crash there would, pays for it once.
    ended = hive.events("--type", "side_call.ended")[-1]
    for seq in (ended["seq"] - 1, ended["seq"], ended["seq"] + 1):
        hive("fork", ended["session"], "--at", seq)
        assert checks(hive) == [("not_met", "model"), ("met", "model")]
        hive.assert_replays()
    assert len(server.of("bee-1/goal")) == 3


def test_the_point_decides_when_the_checking_model_gives_no_answer(hive, serve, judge, mode):
    unsure = attempts("Met with errors.", "MET? Hard to say.", http_error(500))
    server = serve({"bee-1": [READ], "bee-1/goal": unsure})
    judge("goal.met", {"is_met": 0.95}, mode)

    done = hive(*one_bee("Find the rate"), *UNTIL, code=0 if mode == "active" else 1)

    if mode == "active":
        assert checks(hive) == [("met", "judge")]
    else:
        assert [outcome for outcome, _ in checks(hive)] == ["not_met", "not_met", "given_up"]
        assert "The goal was not met" in done.out + done.err
    assert len(server.of("bee-1")) == (2 if mode == "active" else 4)
    assert RATE in verdicts(hive, "goal.met")[0]["state"]["evidence"][-1]
    hive.assert_replays()


def test_an_unchecked_edit_or_an_open_criterion_means_no_whatever_a_model_says(hive, serve):
    worker = [EDIT, shell("cat cart.py"), "Done.", shell("python -c 'exit(1)'"), "Done."]
    worker += [shell("python -c pass"), "Done.", shell(CART_TEST), "Done."]
    server = serve({"bee-1": worker, "bee-1/goal": ["MET"]})

    hive(
        *one_bee("Mend it"), "-p", "fix", "--test-command", CART_TEST, "--until", "it counts right"
    )

    assert checks(hive) == [*[("not_met", "rule")] * 3, ("met", "model")]
    unchecked, failed, open_ = (server.of("bee-1")[turn].last for turn in (3, 5, 7))
    assert "Nothing has been run to check the last edit (edit: cart.py)" in unchecked
    assert "The last check failed" in failed
    assert CART_TEST in open_
    hive.assert_replays()


def test_only_workers_are_held_and_each_to_its_own_share(hive, serve):
    other = call("edit", path="shop.py", old="0.19", new="0.07")
    server = serve({
        "queen": ["- look here\n- look there", "- mend the cart\n- mend the shop"],
        "bee-3": [[EDIT, proof("cart", "cart.count([1])")], shell("python -c pass")],
        "bee-4": [[other, proof("shop", "shop.RATE != 0.19")], shell("python -c pass")],
        "bee-3/goal": ["MET"],
        "bee-4/goal": ["BLOCKED: say which rate is right."],
    })  # fmt: skip

    fix = ["-p", "fix", "--test-command", "python -m unittest"]
    done = hive("run", "Mend it.", *fix, *UNTIL, code=1)

    assert {each["actor"] for each in hive.events("--type", "goal.checked")} == {"bee-3", "bee-4"}
    assert "> mend the cart" in server.of("bee-3/goal")[0].text
    assert "say which rate is right" in done.out + done.err
    hive.assert_replays()


def test_one_bee_that_meets_the_goal_of_a_question_frees_the_others(hive, serve):
    cues = Cues()
    server = serve({
        "bee-1": [READ],
        "bee-1/goal": [cues.reply("MET", gives="met")],
        "bee-2": [cues.reply(shell("sleep 1"), awaits="met")],
        "bee-2/goal": ["NOT MET"],
    })  # fmt: skip

    hive(*bees(2), *UNTIL)

    assert checks(hive)[-1] == ("let_go", "rule")
    assert "not met" not in server.of("bee-1")[-1].text


def test_the_budget_ends_goal_mode_resumably_and_so_do_its_rounds(hive, serve):
    def busy(request):
        return "Nearly." if request.turn % 2 else call("glob", pattern=f"{request.turn}*")

    serve({"bee-1": busy, "bee-1/goal": ["NOT MET: no."]})
    configure("[progress]\ngoal_rounds = 3\n")

    hive(*one_bee("Find the rate"), *UNTIL, "--max-turns", 5, code=3)
    assert len(checks(hive)) == 2
    done = hive("resume", "--max-turns", 100, code=1)

    assert [outcome for outcome, _ in checks(hive)] == [*["not_met"] * 3, "given_up"]
    assert "progress.goal_rounds = 3" in done.out + done.err
    hive.assert_replays()


def test_in_a_chat_a_check_can_be_interrupted_and_a_met_goal_affects_no_later_message(
    hive, serve, attend
):
    server = serve({"queen/goal": attempts([stalled_stream()], "Not met. Look.", "MET")})

    async def person(user):
        session = user.session

        def is_idle():
            return not (session.steering.is_engaged or session.steering.undelivered("queen"))

        await user.record(event_for(session, "the rate is known", None, "until"))
        await user.until(lambda: bool(server.of("queen/goal")))
        await user.record(StopOrdered(to="queen"))
        await user.until(is_idle)
        assert open_goal(session)
        for message in ("Go on.", "Thanks."):
            await user.record(event_for(session, message, None, "message"))
            await user.until(is_idle)
            assert not open_goal(session)
        await user.record(SessionFinished(status="done"))

    attend(lambda project, observer: launch.chat(project, "", {}, observer), person)

    assert [outcome for outcome, _ in checks(hive)] == ["let_go", "not_met", "met"]
    assert len(server.of("queen")) == 4
    assert not of_type(hive.events(), "turn.failed")
    hive.assert_replays()


def test_the_queen_may_wait_for_her_bees_and_is_held_again_once_they_are_back(hive, serve, attend):
    cues = Cues()
    server = serve({
        "queen": [call("delegate", task="Find the rate"), "I have sent a bee.", "It is 0.19."],
        "bee-1": [cues.reply("The bee says 0.19.", awaits="she waits")],
        "queen/goal": ["MET"],
    })  # fmt: skip

    async def person(user):
        session = user.session
        await user.record(event_for(session, "the rate is known", None, "until"))
        await user.until(lambda: "queen" in session.progress.goals)
        cues["she waits"].set()
        await user.until(lambda: not (open_goal(session) or session.steering.is_engaged))
        await user.record(SessionFinished(status="done"))

    attend(lambda project, observer: launch.chat(project, "", {}, observer), person)

    assert checks(hive) == [("let_go", "rule"), ("met", "model")]
    assert "The bee says 0.19." in server.of("queen/goal")[0].text
    hive.assert_replays()
