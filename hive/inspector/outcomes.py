"""What sessions have come to: the list of them, and one's report, frame, patches and spending."""

from hive.commands import diff, queries
from hive.commands.patches import patches as list_patches
from hive.inspector import markdown
from hive.inspector.cache import ProjectionCache
from hive.inspector.session_view import SessionView
from hive.sessions.results import Json
from store.log.summaries import summaries
from store.projections.status import plain_status


async def sessions(folds: ProjectionCache) -> Json:
    async with folds.lent() as log:
        return {"sessions": await summaries(log)}


async def report(view: SessionView) -> Json:
    session = await view.skimmed.load(view.session)
    text = queries.report_text(session, view.checkout)
    return {
        "report": markdown.tree(text, session.board.findings),
        "status": None if session.finish else plain_status(session),
    }


async def patches(view: SessionView) -> Json:
    return await list_patches(view.skimmed, view.session, view.project.repository)


async def frame(view: SessionView) -> Json:
    # A message is heard some events after it arrives, and counts from its arrival.
    session = await view.folds.skim(view.session).session(view.length)
    return session.frame.as_of(view.end).as_json()


async def spending(view: SessionView) -> Json:
    budget = await view.folds.skim(view.session).budget(view.end)
    return {
        "total": budget.spend.as_json(),
        "seconds": budget.seconds(),
        "limits": budget.limits.model_dump(),
        "actors": {actor: spend.as_json() for actor, spend in budget.by_actor.items()},
    }


async def compare(view: SessionView, other: str) -> Json:
    log = view.folds.log
    return await diff.diff(log, view.session, await log.resolve(other))
