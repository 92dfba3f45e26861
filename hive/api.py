"""The Python API. docs/commands.md is generated from its signatures and docstrings."""

from collections.abc import AsyncGenerator, Callable, Sequence
from pathlib import Path
from typing import Any

import structlog

from hive.commands import (
    approvals,
    checks,
    diff,
    findings,
    launch,
    lessons,
    maintenance,
    messages,
    patches,
    queries,
    triage,
)
from hive.commands.messages import Kind
from hive.commands.replay import replay
from hive.commands.verdicts import second_opinion
from hive.config.logging import set_verbosity
from hive.runtime.observer import RunObserver
from hive.sessions.project import Project
from hive.sessions.references import event_at
from hive.sessions.results import Amendment, Checks, Findings, Json, Replay, Report, Why
from hive.sessions.user_events import FrameOptions
from store.events.event import Event
from store.log.summaries import summaries

OnEvent = Callable[[Json], None]


class _EventCallback(RunObserver):
    def __init__(self, on_event: OnEvent | None) -> None:
        self._on_event = on_event

    def event(self, event: Event) -> None:
        if self._on_event:
            self._on_event(event.as_json())


def _as_sequence(texts: Sequence[str]) -> Sequence[str]:
    """Treat a single string as one item, and not as a sequence of characters."""
    return [texts] if isinstance(texts, str) else texts


class Hive:
    """The commands as coroutines, which return what `--json` prints.

    `folder` and `store` act as `-C` and `--store`. `session` defaults to the latest. Failed or
    stopped runs, failing checks and conflicts are returned, not raised. Bad input raises
    `InputError`, and other expected errors its base, `HiveError`. Diagnostics go to standard error
    unless you configure structlog first.

        import asyncio
        from hive import Hive

        report = asyncio.run(Hive("path/to/repository").run(max_time="10m", on_event=print))
        for finding in report["findings"]:
            print(finding["id"], finding["text"])
    """

    def __init__(self, folder: Path | str = ".", *, store: Path | str | None = None) -> None:
        if not structlog.is_configured():
            set_verbosity(debug=False)
        self._project = Project.find(folder, store)
        self._checkout = self._project.repository

    async def run(
        self,
        goal: str = "",
        *,
        playbook: str | Path | None = None,
        bees: Sequence[str] = (),
        constraints: Sequence[str] = (),
        until: str | None = None,
        on_event: OnEvent | None = None,
        **settings: Any,
    ) -> Report:
        """Launch a swarm.

        `settings` are `hive.toml` keys, and count as flags. `on_event` gets each committed event.
        Cancelling an anyio scope acts as Ctrl-C. A run that needs approval returns as `stopped`.
        """
        name = None if playbook is None else str(playbook)
        observer = _EventCallback(on_event)
        frame_options = FrameOptions(_as_sequence(constraints), until)
        session = await launch.run(
            self._project, goal, name, _as_sequence(bees), settings, observer, frame_options
        )
        return queries.report_of(session, self._checkout)

    async def triage(
        self,
        tests: Sequence[str] = (),
        *,
        good: str | None = None,
        junit: Path | str | None = None,
        install: bool = False,
        on_event: OnEvent | None = None,
        **settings: Any,
    ) -> Report:
        """Explain why tests fail. Each finding's `cause` has the result as data."""
        project, observer = self._project, _EventCallback(on_event)
        scope = await triage.scope(project, _as_sequence(tests), good, junit, install=install)
        session = await launch.run(project, "", "triage", (), settings, observer, scope=scope)
        triage.check_tests_exist(report := queries.report_of(session, self._checkout))
        return report

    async def resume(
        self,
        session: str | None = None,
        *,
        constraints: Sequence[str] = (),
        until: str | None = None,
        on_event: OnEvent | None = None,
        **settings: Any,
    ) -> Report:
        frame_options = FrameOptions(_as_sequence(constraints), until)
        resumed = await launch.resume(
            self._project, session, settings, _EventCallback(on_event), frame_options
        )
        return queries.report_of(resumed, self._checkout)

    async def fork(
        self,
        session: str | None = None,
        *,
        at: int,
        instruction: str | None = None,
        retract: str | None = None,
        constraints: Sequence[str] = (),
        until: str | None = None,
        on_event: OnEvent | None = None,
        **settings: Any,
    ) -> Report:
        changes = launch.Changes(
            settings, instruction, retract, FrameOptions(_as_sequence(constraints), until)
        )
        forked = await launch.fork(self._project, session, at, changes, _EventCallback(on_event))
        return queries.report_of(forked, self._checkout)

    async def say(
        self,
        text: str = "",
        session: str | None = None,
        *,
        to: str | None = None,
        kind: Kind = "message",
    ) -> Json:
        """Steer a running session.

        `kind` is `message`, `report`, `stop`, `constraint`, `lift` or `until`.
        """
        async with self._project.open() as log:
            return await messages.say(log, text, session, to, kind)

    async def frame(self, session: str | None = None) -> Json:
        async with self._project.open() as log:
            return await messages.frame(log, session)

    async def sessions(self) -> list[Json]:
        """Return the sessions as a bare list."""
        if not self._project.store.exists():
            return []
        async with self._project.open() as log:
            return await summaries(log)

    async def report(self, session: str | None = None) -> Report:
        async with self._project.open() as log:
            return await queries.report(log, await log.resolve(session), self._checkout)

    async def spend(self, session: str | None = None) -> Json:
        async with self._project.open() as log:
            return await queries.spend(log, session)

    async def log(
        self,
        session: str | None = None,
        *,
        types: Sequence[str] = (),
        actors: Sequence[str] = (),
        grep: str | None = None,
        since: int = 0,
        follow: bool = False,
    ) -> AsyncGenerator[Json, None]:
        """Yield events asynchronously."""
        async with self._project.open() as log:
            id = await log.resolve(session)
            async for event in queries.events(
                log, id, types=types, actors=actors, grep=grep, since=since, follow=follow
            ):
                yield event.as_json()

    async def show(self, seq: int, session: str | None = None, *, request: bool = False) -> Json:
        async with self._project.open() as log:
            place = await event_at(log, seq, session)
            if request:
                return await queries.request(log, *place)
            return (await queries.event(log, *place)).as_json()

    async def board(
        self, session: str | None = None, *, all: bool = False, at: int | None = None
    ) -> Findings:
        async with self._project.open() as log:
            return await queries.board(log, session, self._checkout, retracted=all, at=at)

    async def why(self, finding: str, session: str | None = None) -> Why:
        async with self._project.open() as log:
            return await queries.why(log, finding, session, self._checkout)

    async def check(self, session: str | None = None, *, yes: bool = False) -> Checks:
        return await checks.check(self._project, session, RunObserver(), yes=yes)

    async def retract(self, finding: str, session: str | None = None, *, reason: str) -> Amendment:
        async with self._project.open() as log:
            return await findings.retract(log, finding, session, reason)

    async def restore(self, finding: str, session: str | None = None) -> Amendment:
        async with self._project.open() as log:
            return await findings.restore(log, finding, session)

    async def lessons(self, query: str = "", *, active: bool = False) -> Json:
        """List lessons, or search with `query`."""
        return await lessons.listing(self._project, query, only_active=active)

    async def lesson(self, id: str) -> Json:
        return await lessons.show(self._project, id)

    async def add_lesson(
        self, text: str, *, user: bool = False, replaces: Sequence[str] = ()
    ) -> Json:
        return await lessons.add(
            self._project, text, user_wide=user, replaces=_as_sequence(replaces)
        )

    async def retire_lesson(self, id: str, *, reason: str = "") -> Json:
        return await lessons.retire(self._project, id, reason)

    async def restore_lesson(self, id: str) -> Json:
        return await lessons.restore(self._project, id)

    async def patches(self, session: str | None = None) -> Json:
        async with self._project.open() as log:
            return await patches.patches(log, session, self._checkout)

    async def apply(
        self,
        patch: str | None = None,
        session: str | None = None,
        *,
        force: bool = False,
        branch: str | None = None,
    ) -> Json:
        async with self._project.open() as log:
            return await patches.apply(
                log, self._project.checkout, patch, session, force=force, branch=branch
            )

    async def approve(
        self,
        id: str | None = None,
        session: str | None = None,
        *,
        reason: str = "",
        evidence: str | None = None,
    ) -> Json:
        async with self._project.open() as log:
            return await approvals.answer(
                log, id, session, yes=True, reason=reason, evidence=evidence
            )

    async def deny(
        self, id: str | None = None, session: str | None = None, *, reason: str = ""
    ) -> Json:
        async with self._project.open() as log:
            return await approvals.answer(log, id, session, yes=False, reason=reason)

    async def replay(self, session: str | None = None, *, judge: str | None = None) -> Replay:
        async with self._project.open() as log:
            result = await replay(log, id := await log.resolve(session))
            if judge is not None:
                result["verdicts"] = await second_opinion(
                    self._project, log, id, judge, RunObserver().warn
                )
            return result

    async def diff(self, a: str, b: str) -> Json:
        async with self._project.open() as log:
            return await diff.diff(log, await log.resolve(a), await log.resolve(b))

    async def verify(self, session: str | None = None) -> Json:
        async with self._project.open() as log:
            return await maintenance.verify(log, session)

    async def rebuild(self) -> Json:
        async with self._project.open() as log:
            return await maintenance.rebuild(log)

    async def export(
        self, file: Path | str, session: str | None = None, *, forks: bool = True
    ) -> None:
        async with self._project.open() as log:
            lines = [
                line
                async for line in maintenance.export(log, await log.resolve(session), forks=forks)
            ]
        Path(file).write_text("".join(f"{line}\n" for line in lines))

    async def import_(self, file: Path | str, *, partial: bool = False) -> Json:
        with Path(file).open("rb") as opened:  # noqa: ASYNC230
            return await maintenance.import_(self._project, opened, partial=partial)

    async def prune(self, *sessions: str, older_than: float | None = None) -> Json:
        """Delete sessions. `older_than` is in seconds."""
        async with self._project.open() as log:
            return await maintenance.prune(self._project, log, sessions, older_than=older_than)
