"""The jobs that keep and share sessions: verify, rebuild, export, import and prune."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime
from typing import IO

from agents.lessons.grounds import follow_findings
from agents.lessons.library import open_library
from hive.folders import data_folder
from hive.results import Json
from hive.site import Site
from store import upkeep
from store.errors import HiveError, InputError
from store.exports import Export, export_lines
from store.log import LESSONS, Log
from store.masking import Masker
from store.projections.library import ERASED, LOCAL
from store.reshelving import rebuild_shelf
from store.shelf import Shelf
from store.summaries import Summary, summaries

CLAIMS_AT_ONCE = 128


async def verify(log: Log, session: str | None) -> Json:
    lengths = await log.lengths()
    checked = [await log.resolve(session)] if session else list(lengths)
    faults: list[Json] = [
        {"session": each, "seq": fault.seq, "problem": fault.problem}
        for each in checked
        if (fault := await upkeep.first_fault(log, each))
    ]
    events = sum(lengths[each] for each in checked)
    lesson_events, more = (0, []) if session else await _verify_lessons(log)
    counts = {"sessions": len(checked), "events": events, "lesson_events": lesson_events}
    return {"ok": not (faults or more), **counts, "faults": faults + more}


async def rebuild(log: Log) -> Json:
    sessions = await upkeep.rebuild(log)
    async with open_library(log, data_folder()) as library:
        lessons = sum([await rebuild_shelf(shelf.log) for shelf in library.shelves])
    return {"sessions": sessions, "lessons": lessons}


async def export(log: Log, session: str, *, forks: bool) -> AsyncIterator[str]:
    family = [session, *(_forks_of([session], await summaries(log)) if forks else ())]
    async for line in export_lines(log, family):
        yield line


async def import_(site: Site, file: IO[bytes], *, partial: bool) -> Json:
    read = Export(file)
    sound = sum(read.lengths.values())
    if read.damage and not (partial and sound):
        offer = f"Its first {sound} events are sound: `hive import --partial` takes those."
        raise InputError(
            f"The export is damaged at {read.damage}. Nothing was imported.\n"
            + (offer if sound else "No part of it is valid.")
        )
    async with site.open(create=True) as log:
        added = await read.add_to(log)
        await _pass_to_lessons(log, [session for session, count in added.items() if count])
    return {"session": read.session, "events": read.lengths, "added": added, "damage": read.damage}


async def prune(
    site: Site, log: Log, sessions: Sequence[str], *, older_than: float | None = None
) -> Json:
    """Delete the named and the old sessions, and clear what any killed run has left behind."""
    known = await summaries(log)
    idle = [each for each in known if not log.drivers.is_driven(each["session"])]
    named = [await log.resolve(each) for each in sessions]
    old = [each["session"] for each in idle if older_than is not None and _age(each) >= older_than]
    doomed, before = list(dict.fromkeys([*named, *old])), _size(log)
    if doomed and site.repository is None and (log.folder / "checkpoints.git").exists():
        raise InputError(
            "This store has checkpoints in git. Prune it from its repository, with -C."
        )
    for session in doomed:
        if log.drivers.is_driven(session):
            raise InputError(f"Session {session} is running. Stop it before you prune it.")
    for each in idle:
        if each["session"] not in doomed and each["status"] == "interrupted":
            async with log.drivers.claim(each["session"]):
                await _clear_workspaces(site, log, each["session"], keep_work=True)
    killed = (each["session"] for each in idle if each["status"] == "interrupted")
    await _pass_to_lessons(log, list(killed))
    await _delete(site, log, doomed)
    return {
        "pruned": doomed,
        "forks_kept": _forks_of(doomed, known),
        "lessons_kept": await _lessons_of(log, set(doomed)),
        "freed_bytes": max(0, before - _size(log)),
    }


async def _verify_lessons(log: Log) -> tuple[int, list[Json]]:
    """Return how many events the libraries' streams have, and their faults."""
    async with open_library(log, data_folder()) as library:
        return sum([await shelf.log.length(LESSONS) for shelf in library.shelves]), [
            {"lessons": str(shelf.log.database.path), "seq": fault.seq, "problem": fault.problem}
            for shelf in library.shelves
            if (fault := await upkeep.first_fault(shelf.log, LESSONS))
        ]


async def _pass_to_lessons(log: Log, sessions: Sequence[str]) -> None:
    """Catch up with retractions that were made elsewhere, or just before a kill."""
    for session in sessions if await log.length(LESSONS) else ():
        # Damage must not keep a session from being pruned.
        with suppress(HiveError):
            await follow_findings(log, await log.load(session))


async def _lessons_of(log: Log, sessions: set[str]) -> list[str]:
    return [
        each.id
        for each in (await Shelf(log, LOCAL).everything() if sessions else ())
        if each.added.source and each.added.source.session in sessions and each.text != ERASED
    ]


async def _delete(site: Site, log: Log, doomed: Sequence[str]) -> None:
    # Each claim is an open file, so many sessions go in batches.
    for start in range(0, len(doomed) or 1, CLAIMS_AT_ONCE):
        async with AsyncExitStack() as claims:
            for session in (batch := doomed[start : start + CLAIMS_AT_ONCE]):
                await claims.enter_async_context(log.drivers.claim(session))
            for session in batch:
                await _clear_workspaces(site, log, session, keep_work=False)
            await upkeep.delete_sessions(log, batch)
            for session in batch:
                log.drivers.forget(session)


async def _clear_workspaces(site: Site, log: Log, session: str, *, keep_work: bool) -> None:
    from agents.workspace import Workspaces, WorkspaceSettings

    if site.repository is None:
        return
    workspaces = Workspaces(
        site.repository, log.folder, session, WorkspaceSettings(), Masker(), os.environ
    )
    if keep_work:
        await workspaces.end_orphans()
        await workspaces.close()
    else:
        await workspaces.prune()


def _forks_of(sessions: Sequence[str], known: Sequence[Summary]) -> list[str]:
    """Return the other sessions that descend from these, at any depth."""
    named = set(sessions)
    others = (each for each in known if each["session"] not in named)
    return [each["session"] for each in others if named.intersection(each.get("ancestors", ()))]


def _age(summary: Summary) -> float:
    started = summary.get("started")
    return (datetime.now(UTC) - datetime.fromisoformat(started)).total_seconds() if started else 0


def _size(log: Log) -> int:
    files = [*log.files, *log.folder.rglob("*")]
    return sum(file.stat().st_size for file in files if file.is_file())
