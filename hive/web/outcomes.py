"""What sessions have come to: the list of them, and one's report, frame, patches and spending."""

from hive import comparison, inspection, patching
from hive.results import Json
from hive.web import markdown
from hive.web.folds import Folds
from hive.web.vantage import Vantage
from store.projections.status import plain_status
from store.summaries import summaries


async def sessions(folds: Folds) -> Json:
    async with folds.lent() as log:
        return {"sessions": await summaries(log)}


async def report(vantage: Vantage) -> Json:
    session = await vantage.skimmed.load(vantage.session)
    text = inspection.report_text(session, vantage.checkout)
    return {
        "report": markdown.tree(text, session.board.findings),
        "status": None if session.finish else plain_status(session),
    }


async def patches(vantage: Vantage) -> Json:
    return await patching.patches(vantage.skimmed, vantage.session, vantage.site.repository)


async def frame(vantage: Vantage) -> Json:
    # A message is heard some events after it arrives, and counts from its arrival.
    session = await vantage.folds.skim(vantage.session).session(vantage.length)
    return session.frame.as_of(vantage.end).as_json()


async def spending(vantage: Vantage) -> Json:
    budget = await vantage.folds.skim(vantage.session).budget(vantage.end)
    return {
        "total": budget.spend.as_json(),
        "seconds": budget.seconds(),
        "limits": budget.limits.model_dump(),
        "actors": {actor: spend.as_json() for actor, spend in budget.by_actor.items()},
    }


async def compare(vantage: Vantage, other: str) -> Json:
    log = vantage.folds.log
    return await comparison.diff(log, vantage.session, await log.resolve(other))
