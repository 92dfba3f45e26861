"""An untracked file that is too large to store."""

from tests.support.model_server import call
from tests.support.scripts import FIX_CART, bees

SIZE = 120_000_000


def test_it_is_named_and_not_stored_yet_a_bee_has_it_also_after_a_resume(hive, serve, repository):
    with (repository / "dump [1].bin").open("wb") as file:
        file.truncate(SIZE)
    measure = call("shell", command="wc -c dump*")
    server = serve({"bee-1": [measure, measure]})

    first = hive(*bees(1), "--max-turns", 2, code=3)
    hive("resume", "--max-turns", 9)

    assert "over 50 MB are not stored: dump [1].bin" in first.out + first.err
    assert server.of("bee-1")[-1].text.count(f"{SIZE} dump") == 2
    started = hive.events("--type", "session.started")[0]["data"]
    assert started["base"] == started["head"]
    results = hive.events("--type", "tool.returned")
    assert not any(each["data"]["change"].get("paths") for each in results)


def test_a_patch_does_not_pass_if_the_worker_also_changed_it(hive, serve, repository):
    with (repository / "dump.bin").open("wb") as file:
        file.truncate(SIZE)
    serve({"bee-1": [FIX_CART, call("shell", command="echo x >> dump.bin")]})

    hive(*bees(1), "-p", "fix", "--test-command", "! grep -e '- 1' *.py", code=3)

    [patch] = hive.json("patches")["patches"]
    assert patch["reason"].startswith("It leaves out files too large to store: `dump.bin`")
