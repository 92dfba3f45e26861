from types import SimpleNamespace

import anyio

from agents.core.judging import JudgeClient
from judges.panel import Verdict
from judges.points.hive_deliver import Deliver, DeliverState
from store.journal.journal import Journal
from store.journal.live import open_backend
from store.log.log import open_log
from store.projections.session import Session
from tests.support.history import started


async def test_a_subject_that_returns_before_its_shadow_verdict_is_asked_about_once(tmp_path):
    asked, answer = [], anyio.Event()

    async def judge(point, state, call):
        asked.append(state)
        await answer.wait()
        return Verdict("slow", None)

    start, state = started(), DeliverState(note="It is so.", focus="Why?")
    shadow = {"judges": {Deliver.name: "slow"}, "points": {Deliver.name: {"mode": "shadow"}}}
    async with (
        open_log(tmp_path / "log.sqlite") as log,
        open_backend(log, Session("test")) as backend,
        anyio.create_task_group() as tasks,
    ):
        journal, terms = Journal(backend, "board"), start.terms.model_copy(update=shadow)
        await journal.record(start)
        judges = JudgeClient(terms, SimpleNamespace(judge=judge), tasks, is_live=True)
        for _ in range(2):
            await judges.ask(journal, Deliver, state, "F1>bee-1", 1)
        answer.set()

    assert asked == [state]
