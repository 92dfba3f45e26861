"""Starts sessions: `hive run`, `hive chat`, `hive resume` and `hive fork`."""

import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from agents.workspace.git.client import printable
from agents.workspace.git.trees import MAX_UNTRACKED_BYTES
from hive.commands.findings import retraction_of
from hive.commands.messages import fork_instruction
from hive.commands.rewind import interrupted_call
from hive.commands.triage import from_users_folder
from hive.config.playbooks.loader import load_playbook
from hive.config.settings import Settings, SettingsLayer, load_settings
from hive.runtime import repo_context
from hive.runtime.driver import Driver, open_driver
from hive.runtime.epochs import epoch_fields, next_epoch_fields, next_epoch_settings
from hive.runtime.observer import RunObserver
from hive.runtime.repo_context import change_under_review
from hive.runtime.reuse import earlier_findings
from hive.sessions.project import Project
from hive.sessions.references import event_at
from hive.sessions.user_events import MAX_MESSAGE_LENGTH, FrameOptions
from store.errors import InputError
from store.events.event import QUEEN, Payload
from store.events.playbook import Playbook
from store.events.session import (
    InstructionGiven,
    SessionForked,
    SessionResumed,
    SessionStarted,
    TriageScope,
)
from store.journal.live import write_fork
from store.projections.patches import TEST_COMMAND
from store.projections.session import Session

Start = Callable[[RunObserver], Awaitable[Session]]
"""One of this module's commands, with every argument bound except the observer."""
NO_FRAME_OPTIONS = FrameOptions()
WHOLE_SUITE = TriageScope()


async def run(
    project: Project,
    goal: str,
    playbook_name: str | None,
    foci: Sequence[str],
    flags: SettingsLayer,
    observer: RunObserver,
    frame_options: FrameOptions = NO_FRAME_OPTIONS,
    scope: TriageScope = WHOLE_SUITE,
) -> Session:
    """Run a playbook to its end. The default is `investigate`, or `triage` with no goal or foci."""
    goal, foci = goal.strip(), [focus.strip() for focus in foci]
    if isinstance(command := flags.get("test_command"), str):
        flags = {**flags, "test_command": from_users_folder(command, project)}
    settings = load_settings(project.checkout, os.environ, observer.warn, flags)
    name = playbook_name or ("investigate" if goal or foci else "triage")
    playbook = load_playbook(name, project.folder, project.checkout.root)
    goal = goal or (playbook.goal if playbook.reviews or not foci else "\n".join(foci))
    _check_request(goal, foci, playbook, settings)
    commands = (each.command or "" for step in playbook.steps for each in step.criteria)
    if not settings.test_command and any(TEST_COMMAND in each for each in commands):
        observer.warn("With no --test-command, no test checks a patch, and it may wait for you.")
    request = _Request(playbook, settings, flags, frame_options, goal, foci, scope=scope)
    return await _start(project, request, observer)


async def chat(
    project: Project,
    message: str,
    flags: SettingsLayer,
    observer: RunObserver,
    frame_options: FrameOptions = NO_FRAME_OPTIONS,
) -> Session:
    """Run a chat. The observer supplies further messages; unattended, `message` is the only one."""
    settings = load_settings(project.checkout, os.environ, observer.warn, flags)
    playbook = load_playbook("chat", project.folder, project.checkout.root)
    _check_length(message)
    request = _Request(playbook, settings, flags, frame_options, message=message)
    return await _start(project, request, observer)


async def is_chat(project: Project, prefix: str | None, at: str | None = None) -> bool:
    """Whether the session named by `prefix`, or by the event reference `at`, is a chat."""
    async with project.open() as log:
        id = (await event_at(log, at, prefix))[0] if at else await log.resolve(prefix)
        first = [event.data async for event in log.events(id, until=1)]
    return any(isinstance(each, SessionStarted) and each.playbook.converses for each in first)


@dataclass(frozen=True)
class _Request:
    """What a new session is started with."""

    playbook: Playbook
    settings: Settings
    flags: SettingsLayer
    frame_options: FrameOptions
    goal: str = ""
    foci: Sequence[str] = ()
    message: str = ""
    scope: TriageScope = WHOLE_SUITE


async def _start(project: Project, request: _Request, observer: RunObserver) -> Session:
    async with project.open(create=True) as log:
        session = Session(await log.new_session_id())
        async with (
            log.drivers.claim(session.id),
            open_driver(log, project.checkout, session.id, request.settings, observer) as driver,
        ):
            opening: list[Payload] = [started := await _started(driver, project, request)]
            if request.settings.reuse:
                opening += await earlier_findings(log, started, project.checkout)
            await driver.drive(session, opening + _to_the_queen(driver, request.message))
    return session


def _to_the_queen(driver: Driver, message: str) -> list[Payload]:
    text = driver.masker.mask(message.strip())
    return [InstructionGiven(text=text, to=QUEEN)] if text else []


async def _started(driver: Driver, project: Project, request: _Request) -> SessionStarted:
    """Snapshot the user's files, and build the session's first event."""
    checkout, playbook = driver.checkout, request.playbook
    epoch = epoch_fields(driver, playbook, request.flags, request.frame_options)
    base = await driver.workspaces.snapshot(leave_out=driver.log.files)
    if base.oversized:
        names = ", ".join(map(printable, base.oversized[:5])) + ", …" * (len(base.oversized) > 5)
        driver.observer.warn(
            f"Untracked files over {MAX_UNTRACKED_BYTES >> 20} MB are not stored: {names}. Each "
            "workspace gets a copy, which no patch or review includes. Ignore them to skip that."
        )
    start: dict[str, Any] = {
        "goal": request.goal,
        "foci": list(request.foci),
        "playbook": playbook.model_dump(mode="json"),
        "root": str(checkout.root),
        "folder": project.start_folder,
        "scope": request.scope.model_dump(mode="json"),
        "head": base.head,
        "base": base.base,
        "guidance": driver.discovered.guidance if playbook.needs_model else "",
        "overview": repo_context.overview(base.files) if playbook.needs_model else "",
    }
    if playbook.reviews:
        change, end = await change_under_review(request.goal, checkout, base, driver.workspaces)
        start |= {"change": change, "reviewed": "" if end == base.base else end}
    return SessionStarted(**epoch, **driver.masker.mask_json(start))


async def resume(
    project: Project,
    prefix: str | None,
    flags: SettingsLayer,
    observer: RunObserver,
    frame_options: FrameOptions = NO_FRAME_OPTIONS,
    message: str = "",
) -> Session:
    """Continue a session in a new epoch. `message` is sent to the queen of a chat."""
    _check_length(message)
    async with project.open() as log, log.drivers.claim(id := await log.resolve(prefix)):
        session = await Session.fold(id, log.verified(id))
        if _is_complete(session):
            observer.warn(f"Session {id} is done, and nothing is left to resume.")
            return session
        settings = next_epoch_settings(project, session, flags, observer)
        checkout = project.as_started_in(session.started.folder).checkout
        async with open_driver(log, checkout, id, settings, observer) as driver:
            await driver.workspaces.end_orphans()
            resumed = SessionResumed(**next_epoch_fields(driver, session, flags, frame_options))
            interrupted = await interrupted_call(driver.workspaces, session)
            await driver.drive(session, [resumed, *interrupted, *_to_the_queen(driver, message)])
    return session


@dataclass(frozen=True)
class Changes:
    """How a fork differs from its parent."""

    flags: SettingsLayer
    instruction: str | None = None
    retract: str | None = None
    frame_options: FrameOptions = NO_FRAME_OPTIONS


async def fork(
    project: Project, prefix: str | None, at: str | int, changes: Changes, observer: RunObserver
) -> Session:
    """Create a session from another's events up to `at`, apply `changes`, and run it."""
    _check_length(instruction := (changes.instruction or "").strip())
    async with project.open() as log:
        parent, seq = await event_at(log, at, prefix)
        session = await Session.fold(await log.new_session_id(), log.verified(parent, until=seq))
        if session.started.playbook.is_notebook:
            raise InputError(f"Session {parent} only keeps notes, so it has no run to fork.")
        settings = next_epoch_settings(project, session, changes.flags, observer)
        checkout = project.as_started_in(session.started.folder).checkout
        async with (
            log.drivers.claim(session.id),
            open_driver(log, checkout, session.id, settings, observer) as driver,
        ):
            epoch = next_epoch_fields(driver, session, changes.flags, changes.frame_options)
            opening: list[Payload] = [
                forked := SessionForked(parent=parent, at=seq, mid_turn=session.mid_turn, **epoch)
            ]
            if instruction:
                opening += fork_instruction(session, driver.masker.mask(instruction), forked.terms)
            if changes.retract:
                opening.append(retraction_of(session, changes.retract, "withdrawn for this fork"))
            trees = session.swarm.checkpoints | session.checkout.trees
            commits = {session.started.head, session.started.base, *session.started.commits}
            await driver.workspaces.keep(commits, trees)
            driver.workspaces.shared.backups.inherit(parent)
            await write_fork(log, session, opening)
            await driver.drive(session, [])
    return session


def _check_request(goal: str, foci: Sequence[str], playbook: Playbook, settings: Settings) -> None:
    if playbook.converses:
        raise InputError(f"The {playbook.name} playbook works in your checkout. Use `hive chat`.")
    if not goal:
        raise InputError(f"The {playbook.name} playbook needs a goal. Give one after `hive run`.")
    _check_length(goal, *foci)
    if not all(foci):
        raise InputError("A --bee needs a focus. Say what that bee should look at.")
    if foci and not playbook.foci_step:
        raise InputError(f"The {playbook.name} playbook chooses its own bees. Leave --bee out.")
    if len(foci) > settings.max_bees:
        raise InputError(f"A session has at most {settings.max_bees} bees. Raise max_bees.")


def _check_length(*texts: str) -> None:
    if max(map(len, texts)) > MAX_MESSAGE_LENGTH:
        raise InputError(
            f"A goal or focus has at most {MAX_MESSAGE_LENGTH} characters. Name a file in it."
        )


def _is_complete(session: Session) -> bool:
    if session.started.playbook.is_notebook:
        return True
    is_done = session.finish is not None and session.finish.status == "done"
    return is_done and not (session.swarm.has_work_left or session.started.playbook.converses)
