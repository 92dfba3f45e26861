"""The chat's watcher: it shows what the session does, and records what the user does."""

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
from hive.cli.chat.questions import HOW, Question, Questions
from hive.cli.chat.scrollback import Scrollback
from hive.cli.chat.status import has_work
from hive.commands import launch
from hive.commands.messages import Kind, event_for
from hive.commands.patches import patches_of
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

MESSAGES_RETOLD = 20

Deed = Callable[[Session], Iterable[Payload]]
"""Something that the user does. It is decided under the write lock, and may be refused."""

_News = Event | Callable[[], None]
"""It waits in line to be shown, behind a diff or the earlier conversation, which must be read."""


class _NothingToDoError(Exception):
    """Events have overtaken a deed."""


class ChatController(RunObserver):
    is_interactive = True

    def __init__(self, project: Project, page: Scrollback) -> None:
        self.project = project
        self.renderer = HistoryRenderer(page)
        self.questions = Questions(self.renderer)
        self.has_begun = anyio.Event()
        """Set once the session has its first event, and so has terms to show."""
        self._page = page
        self._to_do, self._deeds = anyio.create_memory_object_stream[Deed](math.inf)
        self._warnings: set[str] = set()
        self._earlier = 0
        self._to_show, self._news = anyio.create_memory_object_stream[_News](math.inf)
        self._change: tuple[SettingsLayer, str] | None = None
        """The flags for the next epoch, and what the user is told once they hold."""
        self._on_resuming = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for end in (self._to_do, self._deeds, self._to_show, self._news):
            end.close()

    @property
    def session(self) -> Session:
        return self.renderer.session

    def begin(self, session: Session) -> None:
        self.renderer.session = session
        if self.has_begun.is_set():
            self._to_show.send_nowait(partial(self.renderer.write, self._on_resuming))
        else:
            self._earlier = session.seq
            for each in session.approvals.waiting.values():
                self._to_show.send_nowait(partial(self._ask, each.bee, each.request))

    def event(self, event: Event) -> None:
        self._to_show.send_nowait(event)

    def preview(self, actor: str, written: Callable[[], str]) -> None:
        if actor == QUEEN:
            self._to_show.send_nowait(partial(self.renderer.stream.grow, written))

    def warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            self._to_show.send_nowait(partial(self.renderer.warn, message))

    async def attend(self, user: Journal) -> None:
        self.has_begun.set()
        while not user.session.finish:
            deed = await self._deeds.receive()
            try:
                with suppress(_NothingToDoError):
                    await user.decide(partial(_decide, deed, user.session))
            except InputError as refusal:
                self.renderer.warn(str(refusal))

    async def follow(self, *, task_status: TaskStatus[None]) -> None:
        """Show the end of the earlier conversation, and from then on all that happens."""
        async with self.project.open() as log:
            git = await patches_of(log, self.session, self.project.checkout)
            await self._retell(log, git)
        task_status.started()
        async for news in self._news:
            diff = ""
            try:
                diff = await self._diff(news, git)
            finally:
                self._show(news, diff)

    def show_the_rest(self) -> None:
        with suppress(anyio.WouldBlock):
            while True:
                self._show(self._news.receive_nowait(), "")

    def tell(self, text: str, to: str | None = None, kind: Kind = "message") -> None:
        masked = self.masker.mask(text)
        self._to_do.send_nowait(lambda session: [event_for(session, masked, to, kind)])

    def stop(self) -> None:
        self._to_do.send_nowait(_stop_the_queen)

    def quit(self) -> None:
        self._to_do.send_nowait(lambda session: [endings.chat_ending(session)])

    def change_terms(self, flags: SettingsLayer, done: str) -> None:
        """Terms hold for an epoch, so this ends it, and `go_on` opens the next."""

        def end_the_epoch(session: Session) -> Iterable[Payload]:
            self._change = None  # A deed is tried before it is decided.
            at_work = [bee.name for bee in session.swarm.working] + [QUEEN] * has_work(session)
            if busy := [each for each in at_work if each not in session.approvals.waiting]:
                raise InputError(f"That would cut work short. Wait, or type /stop {busy[0]}.")
            self._change = flags, done
            return [endings.chat_ending(session)]

        self._to_do.send_nowait(end_the_epoch)

    async def go_on(self) -> None:
        """Once an epoch has ended, drive one more for each change of terms."""
        kept: SettingsLayer = {**self.session.epoch.settings, "points": {}}
        while self._change:
            (change, self._on_resuming), self._change = self._change, None
            ended = self.session
            flags = kept | change | {"points": kept["points"] | change.get("points", {})}
            try:
                await launch.resume(self.project, ended.id, flags, self)
                kept = flags
            except InputError as refusal:
                if self.session is not ended:
                    raise
                self.renderer.warn(str(refusal))
                self._on_resuming = "Nothing has changed."
                await launch.resume(self.project, ended.id, kept, self)

    async def _retell(self, log: Log, git: PatchStore) -> None:
        told = [each for each in self.session.messages.to(QUEEN) if each.seq <= self._earlier]
        after = told[-MESSAGES_RETOLD].seq - 1 if len(told) > MESSAGES_RETOLD else 0
        if after:
            self.renderer.write(f"`hive log {self.session.id}` has what came before this.")
        if told:
            async for event in log.events(self.session.id, after=after, until=self._earlier):
                self.renderer.event(event, await self._diff(event, git))
            self.renderer.write("The chat goes on from here.")

    async def _diff(self, news: _News, git: PatchStore) -> str:
        if isinstance(news, Event) and news.actor == QUEEN:
            return self.masker.mask(await diff_of(news.data, git))
        return ""

    def _show(self, news: _News, diff: str) -> None:
        if isinstance(news, Event):
            self.renderer.event(news, diff)
            self._act_on(news)
        else:
            news()
        self._page.on_change()

    def _act_on(self, event: Event) -> None:
        match data := event.data:
            case ApprovalRequested():
                self._ask(event.actor, data)
            case ApprovalAnswered() | ApprovalClosed():
                self.questions.withdraw(data.approval)

    def _ask(self, actor: str, request: ApprovalRequested) -> None:
        id, who = request.approval, "The queen" if actor == QUEEN else actor
        heading = f"{who} asks ({id}). {request.reason}"
        prompt = f"Allow {id}? {HOW} A reason may follow the n."
        settle = partial(self._answer, id)
        self.questions.ask(Question(id, heading, request.action, prompt, settle))

    def _answer(self, id: str, granted: bool, reason: str) -> None:
        answer = ApprovalAnswered(approval=id, granted=granted, reason=self.masker.mask(reason))

        def give(session: Session) -> Iterable[Payload]:
            if not any(each.id == id for each in session.approvals.waiting.values()):
                raise InputError(f"{id} no longer waits for an answer.")
            return [answer]

        self._to_do.send_nowait(give)


def _decide(deed: Deed, session: Session, now: object) -> Iterable[Payload]:
    return deed(session)


def _stop_the_queen(session: Session) -> Iterable[Payload]:
    if not has_work(session) or QUEEN in session.steering.stopped:
        raise _NothingToDoError
    # While the judges still read the message, this waits for her to set to work on it.
    return [StopOrdered(to=QUEEN)] if session.steering.is_engaged else []
