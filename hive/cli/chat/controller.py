"""Connects the chat's terminal to its session."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Self

import anyio
from anyio.abc import TaskStatus

from agents.patches.patches import PatchStore
from hive.cli.chat.calls import diff_of
from hive.cli.chat.history import HistoryRenderer
from hive.cli.chat.questions import ANSWER_HINT, Question, QuestionQueue
from hive.cli.chat.scrollback import Scrollback
from hive.cli.chat.status import queen_has_work
from hive.cli.hints import program
from hive.commands import launch
from hive.commands.messages import Kind, event_for
from hive.commands.patches import open_patch_store
from hive.config.settings import SettingsLayer
from hive.runtime.observer import RunObserver
from hive.sessions.project import Project
from hive.swarm import endings
from store.errors import InputError
from store.events.approval import ApprovalAnswered, ApprovalClosed, ApprovalRequested
from store.events.event import QUEEN, Event, Payload
from store.events.steering import StopOrdered
from store.journal.journal import Journal
from store.log.log import Log
from store.projections.session import Session

MAX_HISTORY = 20
"""How many of the user's earlier messages a resumed chat shows, with what followed them."""

UserAction = Callable[[Session], Iterable[Payload]]
"""Returns the events for something that the user did, or raises InputError to refuse it.

It is called under the store's write lock.
"""

_DisplayItem = Event | Callable[[], None]
"""An event to show, or a function that shows something.

Items are queued so that they stay in order while a diff or the earlier conversation is loaded.
"""


class _NothingToDoError(Exception):
    """The session has moved on, so a user's action no longer applies."""


class ChatController(RunObserver):
    """The chat's observer: it shows the session's events, and records the user's actions."""

    is_interactive = True

    def __init__(self, project: Project, scrollback: Scrollback, *, verbose: bool) -> None:
        self.project = project
        self.renderer = HistoryRenderer(scrollback, verbose=verbose)
        self.questions = QuestionQueue(self.renderer)
        self.started = anyio.Event()
        """Set once the session has its first event, which holds the settings to show."""
        self._scrollback = scrollback
        self._to_record, self._actions = anyio.create_memory_object_stream[UserAction](math.inf)
        self._warnings: set[str] = set()
        self._resumed_at = 0
        self._to_show, self._items = anyio.create_memory_object_stream[_DisplayItem](math.inf)
        self._pending_change: tuple[SettingsLayer, str] | None = None
        """The flags for the next epoch, and the notice to show once they apply."""
        self._resume_notice = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for stream in (self._to_record, self._actions, self._to_show, self._items):
            stream.close()

    @property
    def session(self) -> Session:
        return self.renderer.session

    def begin(self, session: Session) -> None:
        self.renderer.session = session
        if self.started.is_set():
            self._to_show.send_nowait(partial(self.renderer.write, self._resume_notice))
        else:
            self._resumed_at = session.seq
            for each in session.approvals.waiting.values():
                self._to_show.send_nowait(partial(self._ask, each.bee, each.request))

    def event(self, event: Event) -> None:
        self._to_show.send_nowait(event)

    def preview(self, actor: str, written: Callable[[], str]) -> None:
        if actor == QUEEN:
            self._to_show.send_nowait(partial(self.renderer.stream.update, written))

    def warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            self._to_show.send_nowait(partial(self.renderer.warn, message))

    async def attend(self, user: Journal) -> None:
        """Record the user's queued actions until the epoch ends."""
        self.started.set()
        while not user.session.finish:
            action = await self._actions.receive()
            try:
                with suppress(_NothingToDoError):
                    await user.decide(partial(_decide, action, user.session))
            except InputError as error:
                self.renderer.warn(str(error))

    async def display(self, *, task_status: TaskStatus[None]) -> None:
        """Show the end of the earlier conversation, and then each queued item as it arrives."""
        async with self.project.open() as log:
            git = await open_patch_store(log, self.session, self.project.checkout)
            await self._show_earlier(log, git)
        task_status.started()
        async for item in self._items:
            diff = ""
            try:
                diff = await self._diff(item, git)
            finally:
                self._show(item, diff)

    def show_pending(self) -> None:
        """Show what is still queued, without diffs. This is for when the chat has ended."""
        with suppress(anyio.WouldBlock):
            while True:
                self._show(self._items.receive_nowait(), "")

    def send(self, text: str, to: str | None = None, kind: Kind = "message") -> None:
        """Queue a message, an order or a change to the frame, with secrets masked."""
        masked = self.masker.mask(text)
        self._to_record.send_nowait(lambda session: [event_for(session, masked, to, kind)])

    def stop(self) -> None:
        """Stop the queen's current work, if she has any."""
        self._to_record.send_nowait(_stop_the_queen)

    def quit(self) -> None:
        self._to_record.send_nowait(lambda session: [endings.chat_ending(session)])

    def change_settings(self, flags: SettingsLayer, notice: str) -> None:
        """End the epoch, so that `run_next_epochs` starts one with these flags and shows `notice`.

        Settings are fixed within an epoch. The change is refused while an actor is working.
        """

        def end_the_epoch(session: Session) -> Iterable[Payload]:
            self._pending_change = None  # The journal may call an action more than once.
            at_work = [bee.name for bee in session.swarm.working]
            at_work += [QUEEN] * queen_has_work(session)
            if busy := [each for each in at_work if each not in session.approvals.waiting]:
                raise InputError(f"That would cut work short. Wait, or type /stop {busy[0]}.")
            self._pending_change = flags, notice
            return [endings.chat_ending(session)]

        self._to_record.send_nowait(end_the_epoch)

    async def run_next_epochs(self) -> None:
        """Run one more epoch for each change of settings. Invalid settings are not applied."""
        current: SettingsLayer = {**self.session.epoch.settings, "points": {}}
        while self._pending_change:
            (change, self._resume_notice), self._pending_change = self._pending_change, None
            ended = self.session
            flags = current | change | {"points": current["points"] | change.get("points", {})}
            try:
                await launch.resume(self.project, ended.id, flags, self)
                current = flags
            except InputError as error:
                if self.session is not ended:
                    raise
                self.renderer.warn(str(error))
                self._resume_notice = "Nothing has changed."
                await launch.resume(self.project, ended.id, current, self)

    async def _show_earlier(self, log: Log, git: PatchStore) -> None:
        messages = [
            each for each in self.session.messages.to(QUEEN) if each.seq <= self._resumed_at
        ]
        after = messages[-MAX_HISTORY].seq - 1 if len(messages) > MAX_HISTORY else 0
        if after:
            self.renderer.write(f"`{program()} log {self.session.id}` has what came before this.")
        if messages:
            async for event in log.events(self.session.id, after=after, until=self._resumed_at):
                self.renderer.event(event, await self._diff(event, git))
            self.renderer.write("The chat goes on from here.")

    async def _diff(self, item: _DisplayItem, git: PatchStore) -> str:
        if isinstance(item, Event) and item.actor == QUEEN:
            return self.masker.mask(await diff_of(item.data, git))
        return ""

    def _show(self, item: _DisplayItem, diff: str) -> None:
        if isinstance(item, Event):
            self.renderer.event(item, diff)
            self._update_questions(item)
        else:
            item()
        self._scrollback.on_change()

    def _update_questions(self, event: Event) -> None:
        match data := event.data:
            case ApprovalRequested():
                self._ask(event.actor, data)
            case ApprovalAnswered() | ApprovalClosed():
                self.questions.withdraw(data.approval)

    def _ask(self, actor: str, request: ApprovalRequested) -> None:
        id, who = request.approval, "The queen" if actor == QUEEN else actor
        heading = f"{who} asks ({id}). {request.reason}"
        prompt = f"Allow {id}? {ANSWER_HINT} A reason may follow the n."
        on_answer = partial(self._answer, id)
        self.questions.ask(Question(id, heading, request.action, prompt, on_answer))

    def _answer(self, id: str, granted: bool, reason: str) -> None:
        answer = ApprovalAnswered(approval=id, granted=granted, reason=self.masker.mask(reason))

        def action(session: Session) -> Iterable[Payload]:
            if not any(each.id == id for each in session.approvals.waiting.values()):
                raise InputError(f"{id} no longer waits for an answer.")
            return [answer]

        self._to_record.send_nowait(action)


def _decide(action: UserAction, session: Session, now: object) -> Iterable[Payload]:
    return action(session)


def _stop_the_queen(session: Session) -> Iterable[Payload]:
    if not queen_has_work(session) or QUEEN in session.steering.stopped:
        raise _NothingToDoError
    # While the judges are still classifying the message, return nothing. The journal then waits,
    # and calls this again once she has started on it.
    return [StopOrdered(to=QUEEN)] if session.steering.is_engaged else []
