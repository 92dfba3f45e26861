"""Serves the inspector on loopback until it is cancelled."""

import os
import secrets
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from hashlib import sha256

import anyio
import uvicorn
from pydantic import BaseModel, Field, ValidationError

from hive.config.paths import data_folder
from hive.inspector.actions import Forks
from hive.inspector.app import Inspector
from hive.inspector.cache import ProjectionCache
from hive.inspector.guard import HOST, Guard
from hive.sessions.project import Project
from store.errors import InputError
from store.log.log import Log


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Leave signals to the command, which turns them into a cancellation that forks get too."""
        return nullcontext()


async def serve(
    project: Project,
    log: Log,
    port: int,
    announce: Callable[[str], None],
    warn: Callable[[str], None],
    *,
    new_token: bool = False,
) -> None:
    """Serve the inspector. `announce` is called with its address, which includes the token."""
    listener, token = _open(project, port, new_token=new_token)
    with listener:
        port = listener.getsockname()[1]
        async with anyio.create_task_group() as tasks:
            inspector = Inspector(ProjectionCache(log), project, Forks(project, tasks, warn))
            config = uvicorn.Config(
                Guard(inspector.app(), port, token),
                # An access log would hold the token.
                log_level="error",
                lifespan="off",
                ws="none",
                proxy_headers=False,
                timeout_graceful_shutdown=2,
            )
            server = _Server(config)
            tasks.start_soon(_serve_shielded, server, listener)
            try:
                announce(f"http://{HOST}:{port}/?token={token}")
                await anyio.sleep_forever()
            finally:
                inspector.is_closing = server.should_exit = True


async def _serve_shielded(server: _Server, listener: socket.socket) -> None:
    """Run the server shielded from cancellation, so that it shuts down cleanly on `should_exit`."""
    with anyio.CancelScope(shield=True):
        await server.serve([listener])


class _Address(BaseModel):
    """Where a store's inspector was last served. It is used again, so that links keep working."""

    port: int = Field(default=0, ge=0, le=65535)
    token: str = Field(default_factory=lambda: secrets.token_urlsafe(24), pattern=r"^[\w-]{32}$")


def _open(project: Project, port: int, *, new_token: bool) -> tuple[socket.socket, str]:
    """Listen on `port`, or else on the last one, and return the socket with the store's token."""
    file = data_folder() / "inspector" / sha256(os.fsencode(project.store)).hexdigest()[:32]
    address = _Address()
    with suppress(OSError, ValidationError):
        address = _Address.model_validate_json(file.read_bytes())
    if new_token:
        address = _Address(port=address.port)
    try:
        listener = _listen(port or address.port)
    except InputError:
        if port:
            raise
        # Whatever has the last port now is sent the token of any old link, so drop that token.
        listener, address = _listen(0), _Address()
    address.port = listener.getsockname()[1]
    with suppress(OSError):  # With a read-only home folder, a link lasts until `hive ui` stops.
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.write_text(address.model_dump_json(), encoding="utf-8")
    return listener, address.token


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Port {port} cannot be used: {cause}. Give another --port.") from None
    # Without this, each reply's body waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
