from types import SimpleNamespace

import anyio

from agents.judging import Judging
from judges.panel import Verdict
from judges.points.deliver import Deliver, DeliverState
from store.journal import Journal
from store.live import open_scribe
from store.log import open_log
from store.projections.session import Session
from tests.support.history import started


async def test_a_subject_that_returns_before_its_shadow_verdict_is_asked_about_once(tmp_path):
    asked, answer = [], anyio.Event()

    async def judge(point, state):
        asked.append(state)
        await answer.wait()
        return Verdict("slow", None)

    start, state = started(), DeliverState(note="It is so.", focus="Why?")
    shadow = {"judges": {Deliver.name: "slow"}, "points": {Deliver.name: {"mode": "shadow"}}}
    async with (
        open_log(tmp_path / "log.sqlite") as log,
        open_scribe(log, Session("test")) as scribe,
        anyio.create_task_group() as tasks,
    ):
        journal, terms = Journal(scribe, "board"), start.terms.model_copy(update=shadow)
        await journal.record(start)
        judging = Judging(terms, SimpleNamespace(judge=judge), tasks, is_live=True)
        for _ in range(2):
            await judging.ask(journal, Deliver, state, "F1>bee-1", 1)
        answer.set()

    assert asked == [state]
