"""Asks an outside agent whether it is ready, without a prompt and without reading its login."""

import secrets
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import acp
import anyio
from acp.client import ClientSideConnection
from pydantic import ValidationError

from agents.outside.program import AgentError, Launch, explained, open_program
from agents.workspace.processes.descendants import MARK_VARIABLE

TIMEOUT_SECONDS = 60


class _Listener:
    async def session_update(self, **_: Any) -> None:
        pass


async def status_of(launch: Launch) -> str:
    """Start the agent in an empty folder and say how it is, or raise `AgentError`."""
    plain = {
        name: value
        for name, value in launch.definition.env.items()
        if isinstance(value, str) and not value.startswith("${")
    }
    variables = {**launch.environ, **plain, MARK_VARIABLE: secrets.token_hex(16)}
    variables.pop("CLAUDECODE", None)
    with TemporaryDirectory() as folder:
        async with open_program(launch, launch.command(), Path(folder), variables) as program:
            listener: Any = _Listener()
            async with ClientSideConnection(listener, program) as connection:
                try:
                    with anyio.move_on_after(TIMEOUT_SECONDS):
                        return await _ask(launch, connection, folder)
                except (acp.RequestError, ConnectionError, ValidationError) as error:
                    raise await explained(error, launch, program) from None
                raise await program.error(f"was not ready in {TIMEOUT_SECONDS} s")


async def _ask(launch: Launch, connection: ClientSideConnection, folder: str) -> str:
    hello = await connection.initialize(protocol_version=acp.PROTOCOL_VERSION)
    version = f" {hello.agent_info.version[:40]}" if hello.agent_info else ""
    auth = hello.agent_capabilities and hello.agent_capabilities.auth
    if auth and auth.status is not None:
        state = (await connection.auth_status()).state
        if state == "unauthenticated":
            raise AgentError(launch.signed_out, "auth")
        if state in ("authenticated", "not_required"):
            return f"{launch.name}{version}, signed in"
    session = await connection.new_session(cwd=folder)
    launch.check_model(session.config_options)
    return f"{launch.name}{version}, which asks for no sign-in"
