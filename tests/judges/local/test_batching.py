import threading

import anyio

from judges.local.batching import Batcher


async def test_callers_share_runs_off_the_event_loop_and_get_their_own_results():
    sizes, threads, results = [], set(), {}

    def double(items):
        sizes.append(len(items))
        threads.add(threading.current_thread())
        return [2 * item for item in items]

    async def ask(item):
        results[item] = await batcher.submit(item)

    batcher = Batcher(double)
    async with anyio.create_task_group() as group:
        for item in range(40):
            group.start_soon(ask, item)
    assert results == {item: 2 * item for item in range(40)}
    assert (sum(sizes), max(sizes)) == (40, 16)
    assert threading.current_thread() not in threads


async def test_a_caller_that_is_cancelled_mid_run_costs_the_others_nothing():
    scopes, results = [anyio.CancelScope() for _ in range(3)], {}

    def cancel_two(items):
        for scope in scopes[:2]:
            anyio.from_thread.run_sync(scope.cancel)
        return items

    async def ask(item):
        with scopes[item]:
            results[item] = await batcher.submit(item)

    batcher = Batcher(cancel_two)
    async with anyio.create_task_group() as group:
        for item in range(3):
            group.start_soon(ask, item)
    assert results[2] == 2
    assert 1 not in results
