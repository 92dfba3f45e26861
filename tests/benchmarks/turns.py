"""Measure what a durable turn costs in hive, on the workload of `peers.py`.

    python -m tests.benchmarks.turns --agents N --turns T [--result-bytes 2000]

The queen, the loop, the journal and the log are the real ones, with `synchronous=FULL`, masking
and hashing on, and the judge `none`. The model is scripted and the tool reads from memory, as for
the peers. The line that it prints is theirs, with `replay_s` and `bytes_with_index` added.
"""

import argparse
import json
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import anyio

from agents.builtin.tools.note import Note
from agents.core.tool import Arguments, Output, WorkspaceTool
from hive.commands.replay import replay
from hive.runtime.live_world import LiveWorld
from hive.runtime.observer import RunObserver
from hive.swarm.actors import run_actors
from judges.core.similarity import nearest
from store.events import TYPES
from store.events.bee import ToolCall, ToolReturned, TurnCompleted
from store.events.event import USER
from store.events.playbook import Playbook, Role, Step
from store.events.session import EpochConfig, Limits, SessionStarted
from store.journal.journal import Journal
from store.journal.live import open_backend
from store.log import search
from store.log.log import open_log
from store.log.summaries import save_summary
from store.projections.session import Session
from tests.benchmarks.peers import PROMPT, peak_rss_mb, positive, source_text


class ReadFileArguments(Arguments):
    agent: int
    turn: int


class ReadFile(WorkspaceTool[ReadFileArguments]):
    """Read one source file."""

    name = "read_file"
    arguments = ReadFileArguments
    read_only = True

    def __init__(self, results):
        self._results = results

    async def run(self, arguments, workspace):
        return Output(self._results[arguments.agent][arguments.turn])


class Workload:
    """Plays the model and the workspaces. A bee's first `notes` turns note a finding instead."""

    def __init__(self, agents, turns, result_bytes, *, notes=0):
        self.results = [
            [source_text(f"{agent}/{turn}", result_bytes) for turn in range(turns)]
            for agent in range(agents)
        ]
        self.tools = {tool.name: tool for tool in (ReadFile(self.results), Note())}
        self._turns = turns
        self._notes = notes

    async def run(self, log, id):
        self._masker, self._taken = await log.masker(), [0] * len(self.results)
        session = Session(id)
        services = SimpleNamespace(models=self, panel=self, meters={})
        parts = (self._masker, RunObserver(), self._tool_context)
        world = LiveWorld(session, services, self, *parts, outside_agents=None)
        async with open_backend(log, session) as backend:
            await Journal(backend, USER).record(self._start())
            await run_actors(backend, world, self.tools, {})
        await save_summary(log, session)
        assert all(bee.status == "done" for bee in session.swarm.bees.values())

    async def complete(self, request, preview, meter):
        agent = int(request.actor.removeprefix("bee-")) - 1
        turn = self._taken[agent]
        self._taken[agent] += 1
        if turn == self._turns:
            return TurnCompleted(text=self._masker.mask("done"))
        tool, arguments = "read_file", {"agent": agent, "turn": turn}
        if turn < self._notes:
            tool, arguments = "note", {"text": f"Agent {agent} has found thing {turn}."}
        call = ToolCall(id=f"call-{turn}", tool=tool, arguments=self._masker.mask_json(arguments))
        return TurnCompleted(calls=(call,))

    async def nearest(self, *question):
        return nearest(*question)

    def _tool_context(self, actor, workspace):
        return SimpleNamespace(workspace=workspace)

    def of(self, *_):
        return self

    async def prepare(self, *, to_read):
        pass

    def _start(self):
        agents = len(self.results)
        playbook = Playbook(
            name="benchmark",
            steps=[Step(name="read", roles=["reader"], fan_out="plan")],
            roles={"reader": Role(name="reader", tools=list(self.tools))},
            prompts={"bee": "", "brief": "$goal"},
        )
        limits = Limits(turns=10**9, tokens=10**15, seconds=10**6)
        terms = EpochConfig(limits=limits, models={"medium": "scripted"}, max_bees=agents)
        foci = [f"agent {agent}" for agent in range(agents)]
        return SessionStarted(hive="", terms=terms, goal=PROMPT, playbook=playbook, foci=foci)


def bytes_in(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


async def timed(work):
    start = time.perf_counter()
    result = await work
    return result, time.perf_counter() - start


async def reload(path):
    async with open_log(path) as log:
        returned = log.events("trial", actors=["bee-1"], types=[ToolReturned.type])
        return [event.data.text async for event in returned]


async def measure(agents, turns, result_bytes):
    workload = Workload(agents, turns, result_bytes)
    # hive builds these on first use. The peers build theirs on import, which is not timed either.
    for model in (*TYPES.values(), ToolCall, ReadFileArguments, Note.arguments):
        model.model_rebuild()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "state.sqlite")
        async with open_log(path) as log:
            _, seconds = await timed(workload.run(log, "trial"))
        bytes_on_disk = bytes_in(path.parent)
        reloaded, reload_s = await timed(reload(path))
        if reloaded != workload.results[0]:
            raise RuntimeError("hive did not reload the history it was given")
        # The peers neither replay nor index, so memory is read before both.
        peak = peak_rss_mb()
        async with open_log(path) as log:
            replayed, replay_s = await timed(replay(log, "trial", workload.tools, {}))
            await search.index(log, "trial")
        if not replayed["identical"]:
            raise RuntimeError(f"the replay diverged: {replayed['divergence']}")
        bytes_with_index = bytes_in(path.parent)
    return {
        "peer": "hive",
        "version": version("hive-swarm"),
        "agents": agents,
        "turns": turns,
        "seconds": round(seconds, 4),
        "turns_per_s": round(agents * turns / seconds, 1),
        "bytes_on_disk": bytes_on_disk,
        "peak_rss_mb": round(peak, 1),
        "reload_s": round(reload_s, 4),
        "replay_s": round(replay_s, 4),
        "bytes_with_index": bytes_with_index,
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--agents", type=positive, required=True)
    parser.add_argument("--turns", type=positive, required=True)
    parser.add_argument("--result-bytes", type=positive, default=2000)
    args = parser.parse_args()
    print(json.dumps(anyio.run(measure, args.agents, args.turns, args.result_bytes)))


if __name__ == "__main__":
    main()
