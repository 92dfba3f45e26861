"""Runs asynchronous jobs concurrently."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

import anyio

T = TypeVar("T")


async def gather(jobs: Mapping[str, Callable[[], Awaitable[T]]]) -> dict[str, T]:
    """Run all the jobs at once, and return their results under the same keys, in the same order."""
    results: dict[str, T] = {}

    async def run(key: str) -> None:
        results[key] = await jobs[key]()

    async with anyio.create_task_group() as tasks:
        for key in jobs:
            tasks.start_soon(run, key)
    return {key: results[key] for key in jobs}
