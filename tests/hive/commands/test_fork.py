"""Forks, and comparisons between sessions."""

from tests.support.model_server import MODELS, call
from tests.support.repository import commit, git, write
from tests.support.scripts import READ, bees, note, of_type, rate


def shell(command):
    return call("shell", command=command)


def returned(hive, count):
    return of_type(hive.events(), "tool.returned")[count - 1]["seq"]


def test_two_forks_share_the_past_for_free_and_have_the_files_as_they_were(hive, serve):
    def third(request):
        return note(f"Told {request.last.rpartition(': ')[2]}")

    server = serve({"bee-1": [shell("echo one > f"), shell("cat f; echo two > f"), third]})
    parent = hive.json(*bees(1))["session"]
    before, at = hive.events(parent), returned(hive, 1)

    for word in ("left", "right"):
        server.requests.clear()
        fork = hive.json("fork", parent, "--at", at, "--instruction", word, "--model", MODELS[1])

        told, saw, *_ = server.of("bee-1")
        assert (told.turn, told.last.endswith(f"The user adds: {word}")) == (1, True)
        assert "one" in saw.last
        assert told.headers["anthropic-version"]
        assert fork["usage"]["turns"] == len(server.requests)
        assert [each["hash"] for each in hive.events()[:at]] == [
            each["hash"] for each in before[:at]
        ]
        hive.assert_replays()
    assert hive.events(parent) == before
    assert [each["parent"] for each in hive.json("sessions")["sessions"]] == [None, parent, parent]


def test_a_fork_at_every_event_of_a_parallel_batch_pairs_each_call_with_a_result(
    hive, serve, tmp_path
):
    batch = [READ, call("glob", pattern="*"), note("A guess."), shell("true")]
    server = serve({"bee-1": [batch]})
    parent = hive.json(*bees(1))["session"]
    first = of_type(hive.events(), "turn.completed")[0]["seq"]

    for at in range(first - 1, returned(hive, 4) + 1):
        assert len(hive.json("fork", "--at", f"{parent}:{at}")["findings"]) == 1
        hive.assert_replays()

    assert not server.refusals


def test_a_fork_without_a_finding_corrects_its_holder_and_diff_shows_the_difference(hive, serve):
    def after_the_note(request):
        return note("It is the cart.") if "Correction" in request.last else "Done."

    serve({"bee-1": [note("It is the rate."), after_the_note]})
    parent = hive.json(*bees(1))["session"]
    at = returned(hive, 1)

    fork = hive.json("fork", "--at", at, "--retract", "f1")["session"]

    diff = hive.json("diff", parent, fork)
    assert (diff["shared"], diff["parts_at"]["b"]["type"]) == (at, "session.forked")
    assert [each["text"] for each in diff["findings"]["only_b"]] == ["It is the cart."]
    assert [(p["a"]["status"], p["b"]["status"]) for p in diff["findings"]["changed"]] == [
        ("active", "retracted")
    ]
    assert len(diff["verdicts"]["only_b"]) == 1
    assert f"part at event {at + 1}" in hive("diff", parent, fork).out
    assert "do not part" in hive("diff", parent, parent).out


def test_a_fork_that_is_refused_leaves_no_session(hive, serve):
    serve({"bee-1": [note("It is the rate.")]})
    hive(*bees(1))

    assert "no event 999" in hive.refusal("fork", "--at", 999)
    assert "no finding F1" in hive.refusal("fork", "--at", 2, "--retract", "F1")
    assert len(hive.json("sessions")["sessions"]) == 1


def test_a_forked_chat_asks_before_it_changes_a_checkout_that_has_moved_on(hive, serve, repository):
    cart = repository / "cart.py"
    writes = [call("write", path=name, content="hers\n") for name in ("cart.py", "other.py")]
    server = serve({"queen": [writes, "Done."]})
    parent = hive.json("chat", "Rewrite the cart.")["session"]
    at = of_type(hive.events(), "turn.completed")[0]["seq"]
    cart.write_text("mine\n")

    hive("fork", parent, "--at", at, code=3)

    assert cart.read_text() == "mine\n"
    assert "point of the fork: cart.py, other.py." in hive.json("patches")["approvals"][0]["reason"]
    cart.write_text("mine, edited again\n")
    hive("approve", "A1")
    hive("resume")
    assert cart.read_text() == "hers\n"
    assert not server.refusals
    hive("rewind", "--yes")
    assert cart.read_text() == "mine, edited again\n"
    hive.assert_replays()

    git(repository, "checkout", "cart.py")
    (repository / "other.py").unlink()
    hive("fork", parent, "--at", at)
    assert cart.read_text() == "hers\n"


def test_a_patch_is_applied_and_forked_after_the_user_collected_its_commit(hive, serve, repository):
    commit(repository, {"test_shop.py": "import shop\n\nassert shop.RATE == 0.07\n", "a": "old"})
    server = serve({"bee-1": [rate("0.19", "0.07"), shell("cat a; git log --format=%s")]})
    hive("run", "Mend it.", "-p", "fix", "--bee", "rate", "--test-command", "python test_shop.py")
    write(repository, {"a": "new"})
    git(repository, "commit", "--quiet", "--all", "--amend", "--message", "Amended")
    git(repository, "reflog", "expire", "--expire=now", "--all")
    git(repository, "gc", "--quiet", "--prune=now")

    assert hive.json("apply")["changed"] == ["shop.py"]
    server.requests.clear()
    hive("fork", "--at", returned(hive, 1))
    assert "oldChange\nStart" in server.of("bee-1")[1].last
    assert [each["verdict"] for each in hive.json("patches")["patches"]] == ["pass"]


def test_a_fork_of_a_finished_session_puts_its_last_bees_to_work_on_the_instruction(
    hive, serve, repository
):
    commit(repository, {"test_shop.py": "import shop\n\nassert shop.RATE == 0.07\n"})
    comment = call("edit", path="shop.py", old="0.07", new="0.07  # Reduced.")
    server = serve({"bee-1": [rate("0.19", "0.07"), "Done.", comment, "Commented."]})
    hive("run", "Mend it.", "-p", "fix", "--bee", "rate", "--test-command", "python test_shop.py")

    fork = hive.json("fork", "--at", len(hive.events()), "--instruction", "Add a comment.")

    assert "The user adds: Add a comment." in server.of("bee-1")[2].last
    assert (fork["status"], fork["patches"][0]["verdict"]) == ("done", "pass")
    assert "Commented." in server.of("queen")[-1].last
    hive.assert_replays()
    hive("apply")
    assert "# Reduced." in (repository / "shop.py").read_text()

    # An edit that was running at the point of a fork is not in its files, so it is made there.
    in_edit = of_type(hive.events(), "tool.called")[0]["seq"]
    assert hive.json("fork", "--at", in_edit)["patches"][0]["verdict"] == "pass"
    assert not of_type(hive.events(), "bee.woken")


def test_a_forks_instruction_gets_a_new_bee_if_none_can_be_woken_and_probes_refuse_it(hive, serve):
    server = serve({"bee-1": [READ] * 30, "bee-2": [note("It is the cart.")]})
    hive(*bees(1), code=None)
    assert of_type(hive.events(), "bee.finished")[0]["data"]["status"] == "stuck"

    fork = hive.json("fork", "--at", len(hive.events()), "--instruction", "Read the cart.")

    assert "Read the cart." in server.of("bee-2")[0].text
    assert [each["text"] for each in fork["findings"]] == ["It is the cart."]
    hive.assert_replays()
    hive("run", "--test-command", "true", code=None)
    assert "only probes" in hive.refusal("fork", "--at", 2, "--instruction", "Look again.")


def test_a_fork_in_the_middle_of_a_turn_or_of_a_check_records_no_failure(hive, serve):
    checked = note("The rate is 19%.", "RATE = 0.19", check="cat shop.py")
    serve({"bee-1": [checked]})
    parent = hive.json(*bees(1))["session"]

    for kind in ("turn.started", "tool.called"):
        at = of_type(hive.events(parent), kind)[0]["seq"]
        [finding] = hive.json("fork", parent, "--at", at)["findings"]

        assert finding["grade"] == "reproduced"
        assert not of_type(hive.events(), "turn.failed")
        assert "hive stopped" not in hive("log").out
        hive.assert_replays()
