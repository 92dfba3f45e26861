from collections import Counter
from itertools import combinations

from judges.cases import corpus
from tests.judges.states import LEARNT

PARTS = ("training", "tuning", "held_out")


def test_a_board_stands_for_every_question_that_it_raises():
    route = {"role": "scout", "difficulty": "easy"}
    board = corpus.LabelledBoard(
        run="r",
        goal="g",
        bees=[{"focus": "one", "roles": ["scout"], "route": route}, {"focus": "two"}],
        notes=[
            {"bee": 1, "text": "a", "bears_on": [2]},
            {"bee": 2, "text": "b", "worth_sharing": False},
            {"bee": 1, "text": "c", "supersedes": [1]},
        ],
    )

    def labels(point, *fields):
        own = (case for case in board.cases() if case.point == point)
        return {" ".join(getattr(c.state, field) for field in fields): c.label for c in own}

    related = {"b a": "unrelated", "c a": "supersedes", "c b": "unrelated"}
    assert labels("hive.relate", "later", "earlier") == related
    assert labels("hive.deliver", "note", "focus") == {
        "a two": True,
        "b one": False,
        "c two": False,
    }
    assert labels("hive.publish", "note") == {"a": True, "b": False, "c": True}
    assert labels("swarm.routing", "task") == {"one": route}


def test_no_repository_is_in_two_parts():
    repositories = [{c.task.rpartition("-")[0] for c in corpus.recorded(part)} for part in PARTS]
    assert all(repositories)
    assert not any(one & other for one, other in combinations(repositories, 2))


def test_the_test_part_has_written_cases_only_for_points_without_recorded_ones():
    parts = corpus.held_out_by_source()
    recorded, written = ({case.point for case in parts[name]} for name in ("recorded", "written"))
    assert recorded == {name for name in LEARNT if name.startswith(("hive.", "swarm."))}
    assert written == LEARNT.keys() - recorded


def test_every_committed_patch_has_one_stray_file():
    cases = [
        case for part in PARTS for case in corpus.recorded(part) if case.point == "swarm.patch"
    ]
    strays = Counter(case.task for case in cases if not case.label)
    assert strays == dict.fromkeys((case.task for case in cases), 1)
