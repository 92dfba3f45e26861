"""Three benchmarks build hive's parts by hand, so a change to those parts could break them."""

from tests.benchmarks.turns import measure


async def test_the_workload_of_the_benchmarks_runs_reloads_and_replays():
    measured = await measure(agents=2, turns=2, result_bytes=200)

    assert measured["bytes_with_index"] >= measured["bytes_on_disk"] > 0
