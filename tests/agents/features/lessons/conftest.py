from contextlib import ExitStack

import pytest

from tests.agents.features.lessons.support import DONE
from tests.support.system_one import SystemOneServer


def agreeable(request):
    """Answers each point of the library as a good judge would in these tests."""
    state = request["state"]
    return {
        "standing_rule": state.get("message", "").startswith("From now on"),
        "lesson_applies": True,
        "lesson_worth": "useful",
        "lesson_kinship": "contradicts" if "npm" in state.get("earlier", "") else "different",
        "another_approach": True,
    }


@pytest.fixture
def play(hive, serve):
    """Run one bee on a script, under a judge whose other answers are the agreeable ones."""
    with ExitStack() as servers:

        def run(goal="Add a dependency.", script=DONE, *, judge=None, broken=None, bees=1):
            def answer(request):
                given = judge(request["state"]) if callable(judge) else judge
                return agreeable(request) | (given or {})

            model = serve(script)
            service = servers.enter_context(SystemOneServer(answer, broken=broken))
            hive.environ |= service.environ | {"HIVE_JUDGE": "jev"}
            model.progress = hive("run", goal, *["--bee", "Do it."] * bees).err
            hive.assert_replays()
            return model

        yield run
