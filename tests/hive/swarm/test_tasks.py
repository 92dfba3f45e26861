"""What a task brings its bee, and which role it reaches."""

import pytest

from tests.support.model_server import call
from tests.support.scripts import FIX_CART, note, proof
from tests.support.system_one import judged

SED = call("shell", command="sed -i 's/ - 1//' cart.py")


def test_a_workers_first_request_holds_what_its_task_cites(hive, serve):
    hive.environ["HIVE_MAX_DELIVERIES"] = "0"
    server = serve({
        "queen": ["- Find it.", "- Mend the cart, see [F1], F2 to F4 and [F5-F7].", "Mended."],
        "bee-1": [[note(f"Fact {number}.") for number in range(1, 9)]],
        "bee-2": [[FIX_CART, proof("cart", "cart.count([1])")]],
    })  # fmt: skip

    hive("run", "Mend the cart.", "-p", "fix", "--test-command", "python -m unittest")

    first = server.of("bee-2")[0].last
    assert [number for number in range(1, 9) if f"Fact {number}." in first] == [*range(1, 8)]
    assert "> +    return len(items)" in server.of("queen")[-1].last
    hive.assert_replays()


@pytest.mark.parametrize(
    ("task", "verdict", "role"),
    [
        ("Correct the cast in cart.py", {}, "worker"),
        ("The count in cart.py must not be one short", {}, "worker"),
        ("Find the slip in cart.py and fix it", {"role": "investigator"}, "worker"),
        ("Locate the count and raise it by one", {}, "worker"),
        ("Find out why the count is short", {}, "investigator"),
    ],
)
def test_a_delegated_task_that_may_change_files_reaches_a_worker(hive, serve, task, verdict, role):
    server = serve({"queen": [call("delegate", task=task), "Sent."], "bee-1": [SED]})

    with judged(hive, lambda request: verdict):
        patches = hive.json("chat", "See to the cart.", "--test-command", "true")["patches"]

    assert hive.events("--type", "bee.spawned")[0]["data"]["role"] == role
    assert [each["files"] for each in patches] == [["cart.py"]] * (role == "worker")
    assert "- worker: Changes files. It makes a patch." in str(server.of("queen")[0].body["tools"])
