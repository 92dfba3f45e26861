"""Time travel: the log as it stood at one event. What reads a log can read this one instead."""

from hive.inspector.cache import ProjectionCache
from hive.sessions.project import Project
from store.errors import InputError
from store.log.log import LAST_SEQ
from store.log.views import TruncatedLog
from store.projections.session import Session


class _SkimmedLog(TruncatedLog):
    def __init__(self, folds: ProjectionCache, end: int) -> None:
        super().__init__(folds.log, end)
        self._folds = folds

    async def load(self, session: str, until: int = LAST_SEQ) -> Session:
        return await self._folds.skim(session).session(min(until, self.end))


class SessionView:
    """One session, seen now or from one of its events."""

    def __init__(
        self, folds: ProjectionCache, project: Project, session: str, length: int, at: int | None
    ) -> None:
        self.folds = folds
        self.session = session
        self.length = length
        self.end = LAST_SEQ if at is None else self.checked(at)
        self.log = TruncatedLog(folds.log, self.end)
        self.skimmed = _SkimmedLog(folds, self.end)
        """For jobs that load the session, but need neither its budget nor a bee's transcript."""
        self.project = project
        self.checkout = project.repository if at is None else None
        """What findings are held against. The past is shown as it was."""

    @classmethod
    async def of(
        cls, folds: ProjectionCache, project: Project, prefix: str | None, at: int | None = None
    ) -> "SessionView":
        session = await folds.log.resolve(prefix)
        return cls(folds, project, session, await folds.log.length(session), at)

    def checked(self, seq: int) -> int:
        if not 1 <= seq <= self.length:
            raise InputError(
                f"Session {self.session} has no event {seq}. Its events are 1 to {self.length}."
            )
        return seq
