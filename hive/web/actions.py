"""What a person can change from the page. Each is the job of the command with the same name."""

from collections.abc import Callable

import anyio
from anyio.abc import TaskGroup, TaskStatus

from hive import answering, retraction
from hive.results import Amendment, Json
from hive.site import Site
from hive.watcher import Watcher
from hive.web.vantage import Vantage
from store.errors import HiveError
from store.projections.session import Session


async def preview(vantage: Vantage, finding: str) -> Amendment:
    async with vantage.folds.lent() as log:
        return await retraction.preview(log, finding, vantage.session)


async def retract(vantage: Vantage, finding: str, reason: str) -> Amendment:
    async with vantage.folds.lent() as log:
        return await retraction.retract(log, finding, vantage.session, reason)


async def restore(vantage: Vantage, finding: str) -> Amendment:
    async with vantage.folds.lent() as log:
        return await retraction.restore(log, finding, vantage.session)


async def answer(
    vantage: Vantage, item: str, yes: bool, reason: str = "", evidence: str | None = None
) -> Json:
    async with vantage.folds.lent() as log:
        return await answering.answer(
            log, item, vantage.session, yes=yes, reason=reason, evidence=evidence
        )


class Forks:
    """Drives forks for as long as the server runs. Stopping it leaves them resumable."""

    def __init__(self, site: Site, tasks: TaskGroup, warn: Callable[[str], None]) -> None:
        self._site = site
        self._tasks = tasks
        self._warn = warn

    async def fork(
        self, vantage: Vantage, seq: int, instruction: str = "", retract: str = ""
    ) -> Json:
        """Return as soon as the new session is in the log."""
        place = vantage.session, vantage.checked(seq)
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
        from hive import launch

        changes = launch.Changes({}, instruction.strip() or None, retract.strip() or None)
        watcher = _Beginning(task_status, self._warn)
        try:
            await launch.fork(self._site, parent, seq, changes, watcher)
        except Exception as error:
            # Whatever ends one fork must not end the server, and every other fork with it.
            if not watcher.session:
                raise
            self._warn(f"The fork {watcher.session} stopped: {error}")
        except anyio.get_cancelled_exc_class():
            if not watcher.session:
                # This goes to the request that waits, which is owed an answer.
                raise HiveError("`hive ui` was stopped before the fork began.") from None
            raise


class _Beginning(Watcher):
    def __init__(self, status: TaskStatus[str], warn: Callable[[str], None]) -> None:
        self.session = ""
        self._status = status
        self._warn = warn

    def begin(self, session: Session) -> None:
        self.session = session.id
        self._status.started(session.id)

    def warn(self, message: str) -> None:
        self._warn(message)
