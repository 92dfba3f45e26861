"""Serves the inspector on loopback until it is cancelled."""

import secrets
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import anyio
import uvicorn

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
) -> None:
    """Serve the inspector. `announce` is called with its address, which includes the token."""
    with _listen(port) as listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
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


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Port {port} cannot be used: {cause}. Give another --port.") from None
    # Without this, each reply's body waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
