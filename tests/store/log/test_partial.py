"""A partial load, which skips bees' conversations, gives the same results as a full one."""

import anyio

from hive.sessions.project import Project
from store.events.bee import TurnStarted
from store.log.partial import PartialLoader, transcript_at
from store.projections.report import render
from store.projections.session import Session
from store.projections.status import plain_status
from tests.hive.inspector.scene import play


def outcomes(session, budget):
    patches = [session.patches.as_json(each) for each in session.patches.by_id.values()]
    spent = budget.spend, budget.by_actor, budget.seconds(), budget.limits
    return render(session), plain_status(session), session.frame.now, patches, spent


async def compare_at_every_event(project):
    async with project.open() as log:
        whole = Session(await log.resolve(None))
        loader = PartialLoader(log, whole.id)
        async for event in log.events(whole.id):
            whole.apply_checked(event)
            partial = await loader.session(event.seq), await loader.budget(event.seq)
            assert outcomes(*partial) == outcomes(whole, whole.budget), event
            if isinstance(event.data, TurnStarted):
                transcript = await transcript_at(log, whole.id, event.actor, event.seq)
                assert transcript.request() == whole.transcripts[event.actor].request()


def test_at_every_event_of_a_fork_made_in_the_middle_of_a_call(hive, serve):
    play(hive, serve)
    call = hive.events("--type", "tool.called", "--actor", "bee-2")[-1]
    # The edit is made again, so its patch waits for a person as the parent's does.
    hive("fork", "--at", call["seq"], "--retract", "F1", "--judge", "none", code=3)

    anyio.run(compare_at_every_event, Project.find(hive.folder))
