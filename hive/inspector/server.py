"""Serves the inspector on loopback until it is cancelled.

Once it stops, any program may take its port, and see all that a browser sends or keeps for that
address. So each start has a new token and a new port, and earlier ports only lead to the new one.
"""

import os
import secrets
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from hashlib import sha256
from typing import Annotated

import anyio
import uvicorn
from pydantic import Field, TypeAdapter, ValidationError

from hive.config.paths import data_folder
from hive.inspector.actions import Forks
from hive.inspector.app import Inspector
from hive.inspector.cache import ProjectionCache
from hive.inspector.guard import HOST, Guard
from hive.sessions.project import Project
from store.errors import InputError
from store.log.log import Log

REMEMBERED_PORTS = 20

_PORTS = TypeAdapter(list[Annotated[int, Field(gt=0, le=65535)]])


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
    program: str = "hive",
) -> None:
    """Serve the inspector. `announce` is called with its address, which includes the token.

    `program` is how the commands that the page suggests start.
    """
    with ExitStack() as opened:
        listeners = [opened.enter_context(each) for each in _open(project, port)]
        port, token = listeners[0].getsockname()[1], secrets.token_urlsafe(24)
        async with anyio.create_task_group() as tasks:
            forks = Forks(project, tasks, warn)
            inspector = Inspector(ProjectionCache(log), project, forks, program)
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
            tasks.start_soon(_serve_shielded, server, listeners)
            try:
                announce(f"http://{HOST}:{port}/?token={token}")
                await anyio.sleep_forever()
            finally:
                inspector.is_closing = server.should_exit = True


async def _serve_shielded(server: _Server, listeners: list[socket.socket]) -> None:
    """Run the server shielded from cancellation, so that it shuts down cleanly on `should_exit`."""
    with anyio.CancelScope(shield=True):
        await server.serve(listeners)


def _open(project: Project, port: int) -> list[socket.socket]:
    """Listen on `port` or else a new one, and then on the store's earlier ports that are free."""
    file = data_folder() / "inspector" / sha256(os.fsencode(project.store)).hexdigest()[:32]
    listeners, earlier = [_listen(port)], []
    with suppress(OSError, ValidationError):
        earlier = _PORTS.validate_json(file.read_bytes())
    for each in earlier:
        with suppress(InputError):
            listeners.append(_listen(each))
    # A port that the user chose may be wanted for something else next time.
    if not port:
        ports = [listeners[0].getsockname()[1], *earlier][:REMEMBERED_PORTS]
        with suppress(OSError):  # With a read-only home folder, a link lasts until `hive ui` stops.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(_PORTS.dump_json(ports))
    return listeners


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Port {port} cannot be used: {cause}. Give another --port.") from None
    # Without this, each reply's body waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
