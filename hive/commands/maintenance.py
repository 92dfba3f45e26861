"""The jobs that keep and share sessions: verify, rebuild, export, import and prune."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from typing import IO

from agents.registry import STORAGES
from hive.config.paths import data_folder
from hive.sessions.project import Project
from hive.sessions.results import Json
from store.errors import InputError
from store.log import maintenance
from store.log.exports import Export, export_lines
from store.log.log import Log
from store.log.summaries import Summary, summaries
from store.masking import Masker

CLAIMS_AT_ONCE = 128


async def verify(log: Log, session: str | None) -> Json:
    lengths = await log.lengths()
    checked = [await log.resolve(session)] if session else list(lengths)
    faults: list[Json] = [
        {"session": each, "seq": fault.seq, "problem": fault.problem}
        for each in checked
        if (fault := await maintenance.first_fault(log, each))
    ]
    counts: Json = {"sessions": len(checked), "events": sum(lengths[each] for each in checked)}
    for storage in STORAGES:
        its_counts, its_faults = await storage.verify(log, data_folder(), skip=bool(session))
        counts |= its_counts
        faults += its_faults
    return {"ok": not faults, **counts, "faults": faults}


async def rebuild(log: Log) -> Json:
    counts: Json = {"sessions": await maintenance.rebuild(log)}
    for storage in STORAGES:
        counts |= await storage.rebuild(log, data_folder())
    return counts


async def export(log: Log, session: str, *, forks: bool) -> AsyncIterator[str]:
    family = [session, *(_forks_of([session], await summaries(log)) if forks else ())]
    async for line in export_lines(log, family):
        yield line


async def import_(project: Project, file: IO[bytes], *, partial: bool) -> Json:
    read = Export(file)
    sound = sum(read.lengths.values())
    if read.damage and not (partial and sound):
        offer = f"Its first {sound} events are sound: `hive import --partial` takes those."
        raise InputError(
            f"The export is damaged at {read.damage}. Nothing was imported.\n"
            + (offer if sound else "No part of it is valid.")
        )
    async with project.open(create=True) as log:
        added = await read.add_to(log)
        for storage in STORAGES:
            await storage.catch_up(log, [session for session, count in added.items() if count])
    return {"session": read.session, "events": read.lengths, "added": added, "damage": read.damage}


async def prune(
    project: Project, log: Log, sessions: Sequence[str], *, older_than: float | None = None
) -> Json:
    """Delete the named and the old sessions, and clear what any killed run has left behind."""
    known = await summaries(log)
    idle = [each for each in known if not log.drivers.is_driven(each["session"])]
    named = [await log.resolve(each) for each in sessions]
    old = [each["session"] for each in idle if older_than is not None and _age(each) >= older_than]
    doomed, before = list(dict.fromkeys([*named, *old])), _size(log)
    if doomed and project.repository is None and (log.folder / "checkpoints.git").exists():
        raise InputError(
            "This store has checkpoints in git. Prune it from its repository, with -C."
        )
    for session in doomed:
        if log.drivers.is_driven(session):
            raise InputError(f"Session {session} is running. Stop it before you prune it.")
    for each in idle:
        if each["session"] not in doomed and each["status"] == "interrupted":
            async with log.drivers.claim(each["session"]):
                await _clear_workspaces(project, log, each["session"], keep_work=True)
    killed = [each["session"] for each in idle if each["status"] == "interrupted"]
    for storage in STORAGES:
        await storage.catch_up(log, killed)
    await _delete(project, log, doomed)
    kept: Json = {}
    for storage in STORAGES:
        kept |= await storage.kept_after_prune(log, doomed)
    return {
        "pruned": doomed,
        "forks_kept": _forks_of(doomed, known),
        **kept,
        "freed_bytes": max(0, before - _size(log)),
    }


async def _delete(project: Project, log: Log, doomed: Sequence[str]) -> None:
    # Each claim is an open file, so many sessions go in batches.
    for start in range(0, len(doomed) or 1, CLAIMS_AT_ONCE):
        async with AsyncExitStack() as claims:
            for session in (batch := doomed[start : start + CLAIMS_AT_ONCE]):
                await claims.enter_async_context(log.drivers.claim(session))
            for session in batch:
                await _clear_workspaces(project, log, session, keep_work=False)
            await maintenance.delete_sessions(log, batch)
            for session in batch:
                log.drivers.forget(session)


async def _clear_workspaces(project: Project, log: Log, session: str, *, keep_work: bool) -> None:
    from agents.workspace.settings import WorkspaceSettings
    from agents.workspace.workspaces import Workspaces

    if project.repository is None:
        return
    workspaces = Workspaces(
        project.repository, log.folder, session, WorkspaceSettings(), Masker(), os.environ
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
