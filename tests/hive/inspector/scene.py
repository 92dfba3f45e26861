"""A scripted swarm that leaves something for every view: findings, verdicts, patches and a bill."""

from platformdirs import user_config_path

from tests.support.model_server import call, usage
from tests.support.repository import commit, write
from tests.support.scripts import RATE, READ, Cues, note
from tests.support.system_one import SystemOneServer

MARKUP = '</script><img src="x" onerror="document.title=1"> [a link](https://example.invalid)'

SETTINGS = """
[prices."openai-chat:scripted"]
input = 3
output = 15

[points."hive.deliver"]
mode = "shadow"
"""

TESTS = {"test_shop.py": "from shop import total\n\nassert total(100) == 107\n"}


def play(hive, serve):
    """F2 builds on F1, and F3 quotes what is not there. P1 passes, and P2 waits for a person."""
    cues = Cues()
    commit(hive.folder, TESTS)
    write(user_config_path("hive"), {"config.toml": SETTINGS})
    pause = call("glob", pattern="*.py")
    serve({
        "bee-1": [
            [READ, usage(2100, 80)],
            [note("`total` adds 19%, and the test expects 7%.", RATE), usage(2500, 140, 2000)],
            cues.reply(call("edit", path="shop.py", old="0.19", new="0.07"), gives="noted"),
            "The rate is now 7%.",
        ],
        "bee-2": [
            cues.reply(pause, awaits="noted"),
            call("read", path="test_shop.py"),
            note("The test could be the one that is out of date.", "== 107", builds_on=["F1"]),
            note(f"The page says {MARKUP}", "a line that no file has"),
            call("edit", path="test_shop.py", old="107", new="119"),
            "The test now expects 19%.",
        ],
        "queen": [f"The **rate** was wrong. [F1]\n\n{MARKUP}"],
    })  # fmt: skip
    answers = {"worth_sharing": 0.93, "bears_on_focus": 0.1, "in_scope": 0.1}
    with SystemOneServer(lambda _: answers) as judge:
        hive.environ |= judge.environ
        foci = ["--bee", "Mend the rate in shop.py", "--bee", "Check what the test expects"]
        options = ["-p", "fix", "--test-command", "python test_shop.py", "--judge", "jev"]
        return hive.json("run", "Make the total right.", *foci, *options, code=3)["session"]
