"""A session as of one of its events, which is what lets the inspector move back in time."""

from hive.inspector.cache import ProjectionCache
from hive.sessions.project import Project
from store.errors import InputError
from store.log.log import LAST_SEQ
from store.log.views import TruncatedLog
from store.projections.session import Session


class _PartialLog(TruncatedLog):
    """A truncated log whose `load` returns a partial session from the cache's `PartialLoader`."""

    def __init__(self, cache: ProjectionCache, end: int) -> None:
        super().__init__(cache.log, end)
        self._cache = cache

    async def load(self, session: str, until: int = LAST_SEQ) -> Session:
        return await self._cache.partial_loader(session).session(min(until, self.end))


class SessionView:
    """The context of one request: a session, as it is now or as of event `at`."""

    def __init__(
        self, cache: ProjectionCache, project: Project, session: str, length: int, at: int | None
    ) -> None:
        self.cache = cache
        self.session = session
        self.length = length
        self.end = LAST_SEQ if at is None else self.checked(at)
        self.log = TruncatedLog(cache.log, self.end)
        """The log, cut off after that event. Commands read it in place of the whole log."""
        self.partial_log = _PartialLog(cache, self.end)
        """A faster `log`, for commands that need neither the budget nor a bee's transcript."""
        self.project = project
        self.checkout = project.repository if at is None else None
        """The checkout to check quotes against. None for the past, which is shown as it was."""

    @classmethod
    async def of(
        cls, cache: ProjectionCache, project: Project, prefix: str | None, at: int | None = None
    ) -> "SessionView":
        """Return the view of the session that `prefix` names, or of the latest."""
        session = await cache.log.resolve(prefix)
        return cls(cache, project, session, await cache.log.length(session), at)

    def checked(self, seq: int) -> int:
        """Return `seq`. Raise `InputError` if the session has no such event."""
        if not 1 <= seq <= self.length:
            raise InputError(
                f"Session {self.session} has no event {seq}. Its events are 1 to {self.length}."
            )
        return seq
