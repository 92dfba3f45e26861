"""The three ways to set a swarm going: run, resume and fork."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from agents.workspace import Checkout
from hive import orientation
from hive.change import change_under_review
from hive.driver import Driver, open_driver
from hive.playbook import load_playbook
from hive.references import event_at
from hive.retraction import retraction_of
from hive.services import DEFAULT_COST
from hive.settings import Layer, Settings, load_settings
from hive.site import Site
from hive.watcher import Watcher
from store.errors import InputError
from store.events import (
    USER,
    InstructionGiven,
    Payload,
    Playbook,
    SessionForked,
    SessionResumed,
    SessionStarted,
)
from store.journal import Lane
from store.live import Batch
from store.log import Log
from store.projections.session import Session

LONGEST_GOAL = 100_000

KEPT_FLAGS = (
    "model",
    "judge",
    "permissions",
    "test_command",
    "max_turns",
    "max_tokens",
    "max_cost",
    "max_time",
)
"""The settings that a session remembers from its flags. No endpoint is among them, so a session
from someone else cannot send a key anywhere."""


async def run(
    site: Site,
    goal: str,
    playbook_name: str | None,
    foci: Sequence[str],
    flags: Layer,
    watcher: Watcher,
) -> Session:
    checkout, goal, foci = site.checkout, goal.strip(), [focus.strip() for focus in foci]
    settings = load_settings(checkout, os.environ, watcher.warn, flags)
    name = playbook_name or ("investigate" if goal or foci else "triage")
    playbook = load_playbook(name, site.folder, checkout.root)
    goal = goal or (playbook.goal if playbook.reviews or not foci else "\n".join(foci))
    _check_request(goal, foci, playbook, settings)
    async with site.open(create=True) as log:
        session = Session(await log.new_session_id())
        async with (
            log.drivers.claim(session.id),
            open_driver(log, checkout, session.id, settings, watcher) as driver,
        ):
            epoch = _epoch(driver, playbook, flags)
            base = await driver.workspaces.snapshot(leave_out=log.files)
            start: dict[str, Any] = {
                "goal": goal,
                "foci": foci,
                "playbook": playbook.model_dump(mode="json"),
                "root": str(checkout.root),
                "head": base.head,
                "base": base.base,
                "guidance": orientation.guidance(checkout.root) if playbook.needs_model else "",
                "overview": orientation.overview(base.files) if playbook.needs_model else "",
            }
            if playbook.reviews:
                start["change"] = await change_under_review(goal, checkout, base, driver.workspaces)
            started = SessionStarted(**epoch, **driver.masker.mask_json(start))
            await driver.drive(session, [started])
    return session


async def resume(site: Site, prefix: str | None, flags: Layer, watcher: Watcher) -> Session:
    async with site.open() as log, log.drivers.claim(id := await log.resolve(prefix)):
        session = await Session.fold(id, log.verified(id))
        if _is_complete(session):
            watcher.warn(f"Session {id} is done, and nothing is left to resume.")
            return session
        settings = _settings_after(site, session, flags, watcher)
        async with open_driver(log, site.checkout, id, settings, watcher) as driver:
            await driver.workspaces.end_orphans()
            await driver.drive(session, [SessionResumed(**_next_epoch(driver, session, flags))])
    return session


@dataclass(frozen=True)
class Changes:
    """How a fork differs from its parent."""

    flags: Layer
    instruction: str | None = None
    retract: str | None = None


async def fork(
    site: Site, prefix: str | None, at: str | int, changes: Changes, watcher: Watcher
) -> Session:
    async with site.open() as log:
        parent, seq = await event_at(log, at, prefix)
        session = await Session.fold(await log.new_session_id(), log.verified(parent, until=seq))
        settings = _settings_after(site, session, changes.flags, watcher)
        async with (
            log.drivers.claim(session.id),
            open_driver(log, site.checkout, session.id, settings, watcher) as driver,
        ):
            epoch = _next_epoch(driver, session, changes.flags)
            opening: list[Payload] = [SessionForked(parent=parent, at=seq, **epoch)]
            if changes.instruction:
                opening.append(InstructionGiven(text=driver.masker.mask(changes.instruction)))
            if changes.retract:
                opening.append(retraction_of(session, changes.retract, "withdrawn for this fork"))
            await driver.workspaces.keep([session.started.base, *session.swarm.checkpoints])
            await branch_off(log, session, opening)
            await driver.drive(session, [])
    return session


async def branch_off(log: Log, session: Session, opening: Sequence[Payload]) -> None:
    """Store a fork's shared part and the events that open it, as one."""
    batch, shared = Batch(), session.seq
    for data in opening:
        batch.add(session, Lane(USER), data, shared, datetime.now(UTC))
    assert session.fork
    async with log.database.lock.held(), log.database.transaction():
        await log.copy(session.fork.parent, session.id, until=shared)
        await log.insert(session.id, batch.rows, batch.blobs)


def _check_request(goal: str, foci: Sequence[str], playbook: Playbook, settings: Settings) -> None:
    if not goal:
        raise InputError(f"The {playbook.name} playbook needs a goal. Give one after `hive run`.")
    if max(map(len, [goal, *foci])) > LONGEST_GOAL:
        raise InputError(
            f"A goal or focus has at most {LONGEST_GOAL} characters. Name a file in it."
        )
    if not all(foci):
        raise InputError("A --bee needs a focus. Say what that bee should look at.")
    if foci and not playbook.foci_step:
        raise InputError(f"The {playbook.name} playbook chooses its own bees. Leave --bee out.")
    if len(foci) > settings.max_bees:
        raise InputError(f"A session has at most {settings.max_bees} bees. Raise max_bees.")


def _is_complete(session: Session) -> bool:
    is_done = session.finish is not None and session.finish.status == "done"
    return is_done and not session.swarm.has_work_left


def _settings_after(site: Site, session: Session, flags: Layer, watcher: Watcher) -> Settings:
    """The session's flags hold until new ones replace them. Its terms fill what nothing sets."""
    terms = session.terms
    earlier: Layer = {
        "models": terms.models,
        "test_command": terms.test_command,
        "max_turns": terms.limits.turns,
        "max_tokens": terms.limits.tokens,
        "max_time": terms.limits.seconds,
        "max_cost": None if terms.limits.cost == DEFAULT_COST else terms.limits.cost,
        "judge": terms.judge,
    }
    return load_settings(
        site.checkout,
        os.environ,
        watcher.warn,
        _kept(site.checkout, session),
        flags,
        fallback=earlier,
    )


def _kept(checkout: Checkout, session: Session) -> Layer:
    kept = {key: value for key, value in session.epoch.settings.items() if key in KEPT_FLAGS}
    if session.started.root != str(checkout.root):
        # What somebody allowed on another machine is not allowed here.
        kept.pop("permissions", None)
    return kept


def _next_epoch(driver: Driver, session: Session, flags: Layer) -> dict[str, Any]:
    return _epoch(driver, session.started.playbook, _kept(driver.checkout, session) | flags)


def _epoch(driver: Driver, playbook: Playbook, flags: Layer) -> dict[str, Any]:
    terms = driver.terms(playbook).model_dump(mode="json")
    commands = [each.command for step in playbook.steps for each in step.criteria]
    for command in filter(None, [*commands, terms["test_command"]] if commands else ()):
        if driver.masker.mask(command) != command:
            raise InputError(
                "A command that checks patches holds a secret, and would run with it masked. "
                "Export the value as a variable, and name that in the command."
            )
    kept = {key: flags[key] for key in KEPT_FLAGS if key in flags}
    return driver.masker.mask_json(
        {"hive": version("hive-swarm"), "terms": terms, "settings": kept}
    )
