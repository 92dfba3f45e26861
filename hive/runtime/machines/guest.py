"""One driver's run on a machine: its workspaces, under the machine's own settings and sandbox."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from pydantic import ValidationError

from agents.builtin.evidence.matching import WORKSPACE
from agents.builtin.tools.shell import ShellArguments
from agents.core.resources import ResourcePool, Resources
from agents.core.tool import ToolContext, ToolUse, WorldTool
from agents.sandbox.sandbox import Sandbox
from agents.workspace.access import how_to_allow
from agents.workspace.folder import remove_tree
from agents.workspace.git.archive import START
from agents.workspace.git.checkout import Checkout
from agents.workspace.git.transfer import Peer, present, unpack
from agents.workspace.shared import Origin, TestRunSlots
from agents.workspace.workspace import Workspace
from agents.workspace.workspaces import Workspaces
from hive.config.settings import Settings
from hive.runtime.effects import (
    CollectPatch,
    Effect,
    Result,
    RunCheck,
    RunTrial,
    UseTool,
    failed,
    tree_of,
)
from hive.runtime.host import Host
from hive.runtime.machines.messages import Answer, Begin, Close, Offer, OutputFile, Perform
from hive.runtime.machines.wire import Message
from store.events.capability import Ban
from store.masking import Masker

SESSION = "guest"
"""The name of a run in its own archive."""


@dataclass(frozen=True)
class Machine:
    """What the person who ran `hive join` offers. No request changes any of it."""

    name: str
    checkout: Checkout
    folder: Path
    """Holds a folder for each run."""
    protected: Sequence[Path]
    settings: Settings
    sandbox: Sandbox | None
    masker: Masker
    environ: Mapping[str, str]
    bans: Sequence[Ban]
    tools: Mapping[str, WorldTool[Any]]
    slots: TestRunSlots

    def workspaces(self, run: str) -> Workspaces:
        workspaces = Workspaces(
            self.checkout,
            self.folder / run,
            SESSION,
            self.settings.workspace,
            self.masker,
            self.environ,
            sandbox=self.sandbox,
            protected=[*self.protected, self.folder],
        )
        shared = workspaces.shared
        # The driver's archive is the one that must survive a crash.
        shared.archive.git = shared.archive.git.with_config("core.fsync=none")
        shared.slots, shared.bans = self.slots, self.bans
        shared.access.test_command = self.settings.test_command
        shared.access.is_full = self.settings.permissions == "full"
        return workspaces

    async def remove(self, run: str) -> None:
        """Kill what a run has left running, and delete its files."""
        workspaces = self.workspaces(run)
        await workspaces.prune()
        for folder in (workspaces.shared.folder.parent, self.folder / run):
            if folder.exists():
                await anyio.to_thread.run_sync(remove_tree, folder)


class Guest:
    def __init__(
        self, machine: Machine, run: str, resources: ResourcePool, say: Callable[[str], None]
    ) -> None:
        self.session = ""
        self.actors: list[str] = []
        self.workspaces = machine.workspaces(run)
        self._machine = machine
        self._resources = resources
        self._say = say
        self._archive = self.workspaces.shared.archive
        self._peer = Peer(self._archive.git)
        self._host: Host
        self._warnings: list[str] = []
        self.workspaces.shared.access.warn = self._warnings.append

    async def commits_among(self, commits: Sequence[str]) -> list[str]:
        async with self._archive.writing():
            return await present(self._archive.git, commits)

    async def answer(
        self, request: Offer | Begin | Perform | Close, pack: Message | None
    ) -> Message:
        if pack:
            async with self._archive.writing():
                await unpack(self._archive.git, pack.file)
        match request:
            case Offer():
                return Message(Answer(objects=tuple(await self.commits_among(request.commits))))
            case Begin():
                await self._begin(request)
                return Message(Answer())
            case Perform():
                self._peer.has(request.effect.objects)
                result = await self._perform(request.effect, request.files)
                data = result.model_dump(mode="json", exclude_defaults=True)
                trees = list(filter(None, [tree_of(result)]))
                return await self._with_objects(trees, result=data)
            case Close():
                await self.workspaces.stop(self.actors)
                made = sorted(await self._archive.kept_for(self.actors))
                return await self._with_objects(made, whole=True)

    async def _with_objects(
        self, objects: Sequence[str], *, whole: bool = False, result: Any = None
    ) -> Message:
        warnings = tuple(self._warnings)
        self._warnings.clear()
        message = Message(Answer(objects=tuple(objects), result=result, warnings=warnings))
        if lacking := self._peer.lacks(objects):
            await self._peer.pack(lacking, message.file, whole=whole)
        return message

    async def _begin(self, session: Begin) -> None:
        shared, start = self.workspaces.shared, session.start
        commits = start.objects
        async with self._archive.writing():
            await self._archive.keep(START, commits)
        self._peer.has_history(session.refs.values())
        self._peer.has_start(commits)
        shared.start_folder = session.folder
        shared.work_for(Origin(Path(session.root), session.refs, session.branch, session.bans))
        context = partial(
            ToolContext,
            scratch=lambda: self.workspaces.scratch(*start.commits),
            resources=Resources(self._machine.settings.tables),
            pool=self._resources,
            masker=shared.masker,
            environ=shared.environ,
        )
        self._host = Host(self.workspaces, shared.masker, context)
        self.session = session.session
        self._say(f"Working for session {self.session}.")

    async def _perform(self, effect: Effect, files: Mapping[str, OutputFile]) -> Result:
        match effect:
            case UseTool():
                return await self._use(effect, files)
            case RunCheck() if refusal := self._refusal(effect.check.network):
                return failed(effect, refusal)
            case RunCheck():
                return await self._host.check(effect)
            case CollectPatch():
                return await self._host.collect(effect, self._workspace(effect))
            case RunTrial():
                return await self._host.run_trial(effect)

    async def _use(self, effect: UseTool, files: Mapping[str, OutputFile]) -> Result:
        name = self._machine.name
        if not (tool := self._machine.tools.get(effect.tool)):
            return failed(effect, f"The machine {name} has no tool {effect.tool}.")
        workspace = self._workspace(effect, is_used=not tool.uses_scratch)
        # A bee may still name the folder that it had on another machine.
        moved = {
            key: WORKSPACE.sub(lambda _: str(workspace.root), value)
            for key, value in effect.arguments.items()
            if key in ("command", "path") and isinstance(value, str) and not tool.uses_scratch
        }
        try:
            arguments = tool.arguments.model_validate({**effect.arguments, **moved})
        except ValidationError:
            return failed(effect, f"On the machine {name}, {effect.tool} takes other arguments.")
        if not tool.is_portable(arguments):
            return failed(effect, f"The machine {name} does not make this call for a run.")
        needs = arguments.needs if isinstance(arguments, ShellArguments) else ()
        if refusal := self._refusal(tool.wants_network(arguments), needs):
            return failed(effect, refusal)
        await _save(files, workspace)
        if effect.is_observed:
            return await self._host.observe(effect.actor, workspace, ToolUse(tool, arguments))
        return await self._host.use(effect.actor, workspace, tool, arguments)

    def _workspace(self, effect: Effect, *, is_used: bool = True) -> Workspace:
        if is_used and effect.actor not in self.actors:
            self.actors.append(effect.actor)
            self._say(f"{effect.actor} of session {self.session} works here.")
        workspace = self.workspaces.of(effect.actor, *effect.start.commits, effect.tree)
        workspace.follow(effect.tree)
        return workspace

    def _refusal(self, network: bool, needs: Sequence[str] = ()) -> str | None:
        """Return why a call asks for more than this machine's settings allow, if it does."""
        access, name = self.workspaces.shared.access, self._machine.name
        if access.is_full:
            return None
        if network and not self._machine.settings.workspace.network:
            return (
                f"It was not run: the machine {name} gives commands no network. Only its owner "
                "can change that, with `workspace.network`."
            )
        if lacking := [each for each in needs if not access.is_given(each)]:
            return (
                f"It was not run: the machine {name} keeps {', '.join(lacking)} from commands. "
                f"Only its owner can change that. {how_to_allow(lacking)}"
            )
        return None


async def _save(files: Mapping[str, OutputFile], workspace: Workspace) -> None:
    for name, file in files.items():
        await workspace.prepare(to_read=True)
        path = workspace.output_file(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(file.content)
        path.chmod(0o755 if file.is_executable else 0o644)
