"""A script that relays between stdio and a debug adapter that only listens on a port.

The sandbox has its own localhost, so this must run inside it, next to the adapter.
"""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time

LOOPBACK = "127.0.0.1"


def relay(command: list[str]) -> None:
    """Start the adapter on a free port, and copy bytes both ways until it disconnects."""
    with socket.create_server((LOOPBACK, 0)) as spare:
        port = spare.getsockname()[1]
    words = [word.replace("{port}", str(port)) for word in command]
    adapter = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    connection = _connect(port, adapter)
    threading.Thread(target=_forward, args=(connection,), daemon=True).start()
    shutil.copyfileobj(connection.makefile("rb", buffering=0), os.fdopen(1, "wb", buffering=0))


def _connect(port: int, adapter: "subprocess.Popen[bytes]") -> socket.socket:
    while adapter.poll() is None:
        try:
            return socket.create_connection((LOOPBACK, port))
        except ConnectionRefusedError:
            time.sleep(0.05)
    sys.exit(adapter.returncode)


def _forward(connection: socket.socket) -> None:
    while data := os.read(0, 1 << 16):
        connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    relay(sys.argv[1:])
