"""Resolves what users type for an event or a finding: `41`, `F2`, `k3f9:41` or `k3f9:F2`."""

import re

from store.errors import InputError
from store.events import FindingProposed
from store.log import Log
from store.projections.board import number_of


async def event_at(log: Log, reference: str | int, session: str | None) -> tuple[str, int]:
    session, seq = await _split(log, str(reference), session)
    if not re.fullmatch(r"[0-9]{1,18}", seq):
        raise InputError(f"{seq!r} is not an event's number. `hive log` shows them.")
    session = session or await log.resolve(None)
    length = (await log.lengths())[session]
    if not 1 <= int(seq) <= length:
        raise InputError(f"Session {session} has no event {seq}. Its events are 1 to {length}.")
    return session, int(seq)


async def finding_at(
    log: Log, reference: str, session: str | None, *, to_change: bool = False
) -> tuple[str, str]:
    """With no session named, a reader gets the latest one's, and a change must be unambiguous."""
    session, finding = await _split(log, reference, session)
    finding = finding_id(finding)
    if session or not to_change:
        return session or await log.resolve(None), finding
    counts = await log.counts(FindingProposed.type)
    holders = [each for each, count in counts.items() if count >= number_of(finding)]
    if not holders:
        raise InputError(f"No session has a finding {finding}. `hive board --all` lists them.")
    if len(holders) > 1:
        raise InputError(
            f"{len(holders)} sessions have a finding {finding}: {', '.join(holders[-20:])}. "
            f"Name one, as in {holders[-1]}:{finding}."
        )
    return holders[0], finding


def finding_id(text: str) -> str:
    if not re.fullmatch(r"F[1-9][0-9]{0,17}", finding := text.strip().upper()):
        raise InputError(f"There is no finding {text!r}. An id looks like F2; see `hive board`.")
    return finding


async def _split(log: Log, reference: str, session: str | None) -> tuple[str | None, str]:
    prefix, _, item = reference.strip().rpartition(":")
    named = {await log.resolve(each) for each in (prefix or None, session) if each is not None}
    if len(named) > 1:
        raise InputError(f"That names two sessions, {' and '.join(sorted(named))}. Name one.")
    return next(iter(named), None), item
