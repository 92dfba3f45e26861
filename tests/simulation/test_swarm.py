from collections import Counter

import pytest

from tests.simulation.swarm import census, simulate


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_swarms_survive_shuffled_schedules_and_faults(first):
    seen = sum(map(census, range(first, first + 50)), Counter())

    # The checks are inside the simulation. These show that it reached the hard places.
    for type in (
        "session.resumed",
        "turn.failed",
        "judge.asked",
        "correction.delivered",
        "check.ran",
        "finding.strengthened",
        "conflicts.answered",
        "dispute.delivered",
        "dispute.settled",
        "patch.judged",
        "queen.replied",
        "frame.delivered",
    ):
        assert seen[type], type


def test_a_seed_gives_the_same_session_again():
    first, again = ([(each.actor, each.data) for each in simulate(7)] for _ in range(2))

    assert first == again
