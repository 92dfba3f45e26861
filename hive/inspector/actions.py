"""The changes that the page can make. Each calls the command that does the same."""

from collections.abc import Callable

import anyio
from anyio.abc import TaskGroup, TaskStatus

from hive.commands import approvals, findings
from hive.inspector.session_view import SessionView
from hive.runtime.observer import RunObserver
from hive.sessions.project import Project
from hive.sessions.results import Amendment, Json
from store.errors import HiveError
from store.projections.session import Session


async def preview(view: SessionView, finding: str) -> Amendment:
    async with view.cache.caching_log() as log:
        return await findings.preview(log, finding, view.session)


async def retract(view: SessionView, finding: str, reason: str) -> Amendment:
    async with view.cache.caching_log() as log:
        return await findings.retract(log, finding, view.session, reason)


async def restore(view: SessionView, finding: str) -> Amendment:
    async with view.cache.caching_log() as log:
        return await findings.restore(log, finding, view.session)


async def answer(
    view: SessionView, item: str, yes: bool, reason: str = "", evidence: str | None = None
) -> Json:
    async with view.cache.caching_log() as log:
        return await approvals.answer(
            log, item, view.session, yes=yes, reason=reason, evidence=evidence
        )


class Forks:
    """Runs forks as background tasks of the server. If it stops, they can be resumed."""

    def __init__(self, project: Project, tasks: TaskGroup, warn: Callable[[str], None]) -> None:
        self._project = project
        self._tasks = tasks
        self._warn = warn

    async def fork(
        self, view: SessionView, seq: int, instruction: str = "", retract: str = ""
    ) -> Json:
        """Start a fork at event `seq`, and return its id as soon as it is in the log."""
        place = view.session, view.checked(seq)
        return {"session": await self._tasks.start(self._drive, *place, instruction, retract)}

    async def _drive(
        self,
        parent: str,
        seq: int,
        instruction: str,
        retract: str,
        *,
        task_status: TaskStatus[str] = anyio.TASK_STATUS_IGNORED,
    ) -> None:
        from hive.commands import launch

        changes = launch.Changes({}, instruction.strip() or None, retract.strip() or None)
        observer = _ForkObserver(task_status, self._warn)
        try:
            await launch.fork(self._project, parent, seq, changes, observer)
        except Exception as error:
            # Once a fork has begun, its failure must not stop the server or the other forks.
            if not observer.session:
                raise
            self._warn(f"The fork {observer.session} stopped: {error}")
        except anyio.get_cancelled_exc_class():
            if not observer.session:
                # The request is still waiting for the fork's id, and needs an error to reply with.
                raise HiveError("`hive ui` was stopped before the fork began.") from None
            raise


class _ForkObserver(RunObserver):
    """Passes a fork's id to the waiting request when the fork begins."""

    def __init__(self, status: TaskStatus[str], warn: Callable[[str], None]) -> None:
        self.session = ""
        self._status = status
        self._warn = warn

    def begin(self, session: Session) -> None:
        self.session = session.id
        self._status.started(session.id)

    def warn(self, message: str) -> None:
        self._warn(message)
