"""The views of the session list, the whole report, the frame, spending and comparisons."""

from hive.commands import diff, queries
from hive.inspector import markdown
from hive.inspector.cache import ProjectionCache
from hive.inspector.session_view import SessionView
from hive.sessions.results import Json
from store.log.summaries import summaries
from store.projections.status import plain_status


async def sessions(cache: ProjectionCache) -> Json:
    async with cache.caching_log() as log:
        return {"sessions": await summaries(log)}


async def report(view: SessionView) -> Json:
    session = await view.partial_log.load(view.session)
    text = queries.report_text(session, view.checkout)
    return {
        "report": markdown.tree(text, session.board.findings),
        "status": None if session.finish else plain_status(session),
    }


async def frame(view: SessionView) -> Json:
    # Load the whole session: a message changes the frame from when it arrived, but is classified
    # some events later.
    session = await view.cache.partial_loader(view.session).session(view.length)
    return session.frame.as_of(view.end).as_json()


async def spending(view: SessionView) -> Json:
    budget = await view.cache.partial_loader(view.session).budget(view.end)
    return {
        "total": budget.spend.as_json(),
        "seconds": budget.seconds(),
        "limits": budget.limits.model_dump(),
        "actors": {actor: spend.as_json() for actor, spend in budget.by_actor.items()},
    }


async def compare(view: SessionView, other: str) -> Json:
    """Compare the session with another, both as of the view's event."""
    id = await view.log.resolve(other)
    length = await view.log.length(id)
    second = SessionView(
        view.cache, view.project, id, length, view.end if view.end < length else None
    )
    reports = {"a": await report(view), "b": await report(second)}
    return await diff.diff(view.log, view.session, id) | {"reports": reports}
