"""The views that need a whole session folded: its report, frame, patches and spending."""

from hive import comparison, inspection, patching
from hive.results import Json
from hive.web import markdown
from hive.web.vantage import Folds, Vantage
from store.projections.status import plain_status
from store.summaries import summaries


async def sessions(folds: Folds) -> Json:
    async with folds.lent() as log:
        return {"sessions": await summaries(log)}


async def report(vantage: Vantage) -> Json:
    async with vantage.folded() as session:
        text = inspection.report_of(session, vantage.checkout)["report"]
        return {
            "report": markdown.tree(text, session.board.findings),
            "status": None if session.finish else plain_status(session),
        }


async def patches(vantage: Vantage) -> Json:
    async with vantage.folds.lent(vantage.end) as log:
        return await patching.patches(log, vantage.session, vantage.site.repository)


async def frame(vantage: Vantage) -> Json:
    # The present remembers every earlier frame, so moving back needs no new fold.
    async with vantage.folds.lent() as log:
        return (await log.load(vantage.session)).frame.as_of(vantage.end).as_json()


async def spending(vantage: Vantage) -> Json:
    async with vantage.folded() as session:
        budget = session.budget
        return {
            "total": budget.spend.as_json(),
            "seconds": budget.seconds(),
            "limits": budget.limits.model_dump(),
            "actors": {actor: spend.as_json() for actor, spend in budget.by_actor.items()},
        }


async def compare(vantage: Vantage, other: str) -> Json:
    log = vantage.folds.log
    return await comparison.diff(log, vantage.session, await log.resolve(other))
