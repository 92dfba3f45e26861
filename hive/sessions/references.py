"""Resolves what users type for a part of a session: `41`, `F2`, `k3x9:P1`."""

import re

from store.errors import InputError
from store.events.approval import ApprovalRequested
from store.events.finding import FindingProposed
from store.log.log import Log
from store.log.summaries import summaries

_KINDS = {"F": "finding", "P": "patch", "A": "question"}


async def event_at(log: Log, reference: str | int, session: str | None) -> tuple[str, int]:
    """Resolve a reference such as `41` or `k3x9:41` to a session's id and an event's `seq`."""
    session, seq = await _split(log, str(reference), session)
    session = session or await log.resolve(None)
    if not re.fullmatch(r"[0-9]{1,18}", seq):
        raise InputError(f"{seq!r} is not an event's number. `hive log {session}` shows them.")
    length = await log.length(session)
    if not 1 <= int(seq) <= length:
        raise InputError(f"Session {session} has no event {seq}. Its events are 1 to {length}.")
    return session, int(seq)


async def item_at(
    log: Log, reference: str, session: str | None, letter: str, *, to_change: bool = False
) -> tuple[str, str]:
    """Resolve a reference to a finding, patch or approval. Return the session's and item's ids.

    `letter` is `F`, `P` or `A`. If no session is named, the latest is used. With `to_change`, there
    is no such default, and exactly one session must have the item.
    """
    session, item = await _split(log, reference, session)
    item, noun = item_id(item, letter), _KINDS[letter]
    if session or not to_change:
        return session or await log.resolve(None), item
    holders = [
        each for each, count in (await _counts(log, letter)).items() if count >= int(item[1:])
    ]
    if not holders:
        raise InputError(f"No session has the {noun} {item}.")
    if len(holders) > 1:
        raise InputError(
            f"{len(holders)} sessions have the {noun} {item}: {', '.join(holders[-20:])}. "
            f"Name one, as in {holders[-1]}:{item}."
        )
    return holders[0], item


def item_id(text: str, letter: str) -> str:
    """Check that text is an id with this letter, such as `F2`, and return it in upper case."""
    if not re.fullmatch(letter + r"[1-9][0-9]{0,17}", item := text.strip().upper()):
        raise InputError(f"There is no {_KINDS[letter]} {text!r}. An id looks like {letter}2.")
    return item


async def _counts(log: Log, letter: str) -> dict[str, int]:
    if letter == "P":
        return {each["session"]: each.get("patches", 0) for each in await summaries(log)}
    return await log.counts(FindingProposed.type if letter == "F" else ApprovalRequested.type)


async def _split(log: Log, reference: str, session: str | None) -> tuple[str | None, str]:
    """Split `SESSION:ITEM`, and resolve the session that it or `session` names, if any."""
    prefix, _, item = reference.strip().rpartition(":")
    named = {await log.resolve(each) for each in (prefix or None, session) if each is not None}
    if len(named) > 1:
        raise InputError(f"That names two sessions, {' and '.join(sorted(named))}. Name one.")
    return next(iter(named), None), item
