"""Runs llama.cpp's server on loopback for the length of a `with`."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

CONTEXT = 8192
SECONDS_TO_LOAD = 300


@contextmanager
def llama_server(command, log):
    """Yield the variables that point both providers at the server."""
    port = _free_port()
    options = {"host": "127.0.0.1", "port": port, "ctx-size": CONTEXT, "parallel": 1, "temp": 0}
    flags = [each for name, value in options.items() for each in (f"--{name}", str(value))]
    with log.open("wb") as output:
        # `--jinja` goes first: without it, only a built-in template is accepted.
        arguments = [command[0], "--jinja", *command[1:], *flags]
        server = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        url = f"http://127.0.0.1:{port}"
        _wait_until_ready(server, url, log)
        yield {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}
    finally:
        server.kill()
        server.wait()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _wait_until_ready(server, url, log):
    deadline = time.monotonic() + SECONDS_TO_LOAD
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/health", trust_env=False).is_success:
                return
        time.sleep(0.2)
    raise RuntimeError(f"llama-server did not start:\n{log.read_text(errors='replace')[-2000:]}")
