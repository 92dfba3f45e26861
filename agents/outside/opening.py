"""Opens a session in an outside agent that has just started, or loads its earlier one."""

from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import acp
import anyio
from acp import schema
from acp.client import ClientSideConnection
from pydantic import ValidationError

from agents.outside.program import AgentError, Launch, Program, explained
from agents.outside.reports import SERVER
from agents.outside.sockets import Sockets
from agents.workspace.workspace import Workspace
from store.events.bee import AgentStarted

START_SECONDS = 120
CONNECT_SECONDS = 2
"""How long to wait for an unknown agent to fetch hive's tools, which it may do only later."""


@dataclass(frozen=True)
class EarlierSession:
    """The agent's own session from an earlier process, to go on from."""

    session: str
    is_shared: bool
    """Another of hive's sessions has it too, so this one needs a copy."""
    cost: float
    """What the agent has reported for it so far."""


@dataclass(frozen=True)
class OpenedSession:
    started: AgentStarted
    can_load: bool
    """Whether a later process could go on from this session."""


@dataclass(frozen=True)
class SessionOpener:
    """The handshake with one process."""

    launch: Launch
    program: Program
    connection: ClientSideConnection
    workspace: Workspace
    sockets: Sockets
    earlier: EarlierSession | None

    async def run(self, patience: float) -> OpenedSession:
        """Return once the agent has a session and hive's tools, or raise `AgentError`."""
        outcome: OpenedSession | Exception | None = None
        seconds = min(START_SECONDS, patience)

        async def notice_exit() -> None:
            await self.program.gone.wait()
            tasks.cancel_scope.cancel()

        with anyio.move_on_after(seconds) as limit:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(notice_exit)
                try:
                    outcome = await self._open(seconds)
                except (acp.RequestError, ConnectionError, ValidationError, AgentError) as error:
                    outcome = error
                tasks.cancel_scope.cancel()
        match outcome:
            case OpenedSession():
                return outcome
            case AgentError():
                raise outcome
            case Exception():
                raise await explained(outcome, self.launch, self.program)
        is_late = limit.cancelled_caught
        raise await self.program.error(f"was not ready in {seconds:g} s" if is_late else "")

    async def _open(self, seconds: float) -> OpenedSession:
        connection, definition = self.connection, self.launch.definition
        client = schema.Implementation(name="hive", version=version("hive-swarm"))
        hello = await connection.initialize(
            protocol_version=acp.PROTOCOL_VERSION, client_info=client
        )
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            raise await self.program.error(f"speaks ACP {hello.protocol_version}, and hive 1")
        able = hello.agent_capabilities or schema.AgentCapabilities()
        more = able.session_capabilities or schema.SessionCapabilities()
        can_load = bool(able.load_session or more.resume)
        loaded = await self._load(more) if can_load else None
        session, settings = loaded or await self._create()
        if definition.mode and (settings.modes or settings.config_options):
            await connection.set_session_mode(session_id=session, mode_id=definition.mode)
        with anyio.move_on_after(seconds / 2 if definition.connects_first else CONNECT_SECONDS):
            await self.sockets.listed.wait()
        if definition.connects_first and not self.sockets.listed.is_set():
            raise await self.program.error("did not connect to hive's MCP server")
        info, steering = hello.agent_info, (hello.field_meta or {}).get("steering")
        started = AgentStarted(
            agent=self.launch.name,
            program=f"{info.name} {info.version}"[:200] if info else "",
            session=session,
            is_continued=loaded is not None,
            steers=isinstance(steering, dict) and steering.get("supported") is True,
        )
        return OpenedSession(started, can_load)

    async def _create(self) -> tuple[str, Any]:
        created = await self.connection.new_session(**self._parameters())
        self.launch.check_model(created.config_options)
        return created.session_id, created

    async def _load(self, able: schema.SessionCapabilities) -> tuple[str, Any] | None:
        """Return the id and the settings of the earlier session or its copy, if it loads."""
        connection, earlier, given = self.connection, self.earlier, self._parameters()
        if earlier and (able.fork or not earlier.is_shared):
            with suppress(acp.RequestError):  # It may be gone, or from another machine.
                session = earlier.session
                if earlier.is_shared:
                    session = (
                        await connection.fork_session(session_id=session, **given)
                    ).session_id
                load = connection.resume_session if able.resume else connection.load_session
                return session, await load(session_id=session, **given)
        return None

    def _parameters(self) -> dict[str, Any]:
        program, *arguments = self.sockets.mcp_command
        server = schema.McpServerStdio(name=SERVER, command=program, args=arguments, env=[])
        meta = self.launch.filled(self.launch.definition.meta, self.workspace, self.sockets)
        return {"cwd": str(self.workspace.root), "mcp_servers": [server], **meta}
