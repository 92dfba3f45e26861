"""Counts the tokens and the cost that an outside agent reports."""

from contextlib import suppress
from typing import Any

from acp import schema
from pydantic import ValidationError

from store.events.bee import Usage

MAX_TOKENS = 10**10
"""A figure for one prompt that is past this is rubbish, which must not end the whole run."""


class AgentUsage:
    """What an agent has used and hive has not yet recorded. Agents report their cost as a total."""

    def __init__(self) -> None:
        self.tokens = Usage()
        self.charged = 0.0
        """The part of the total cost that has been recorded."""
        self._total_cost: float | None = None

    def update_cost(self, total: float) -> None:
        if 0 <= total < 1e9:
            self._total_cost = total
            # A lower total means that it counts anew in each process.
            self.charged = self.charged if total >= self.charged else 0.0

    def take(self, *, is_prompted: bool) -> Usage:
        """Return what it has used since the last time. With no figure yet, the cost is unknown."""
        cost = None if self._total_cost is None and not is_prompted else 0.0
        if self._total_cost is not None:
            cost, self.charged = max(self._total_cost - self.charged, 0), self._total_cost
        usage, self.tokens = self.tokens.model_copy(update={"cost": cost}), Usage()
        return usage


def tokens_in(result: dict[str, Any]) -> Usage:
    """Return the tokens that the end of a prompt states."""
    with suppress(ValidationError):
        used = schema.Usage.model_validate(result.get("usage"))
        output = (used.output_tokens or 0) + (used.thought_tokens or 0)
        read, written = used.cached_read_tokens or 0, used.cached_write_tokens or 0
        if max(used.total_tokens, output, read, written) < MAX_TOKENS:
            given = max(used.total_tokens - output, 0)
            return Usage(input=given, output=output, cache_read=read, cache_write=written)
    return Usage()
