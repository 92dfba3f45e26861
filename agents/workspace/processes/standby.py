"""A shell that is started in the sandbox before its command is known.

Bubblewrap takes some 20 ms to make its mounts, which it can do while the model writes the command.
If a file is replaced, moved or deleted meanwhile, the mount that showed or hid it is lost. So hive
sends a command only if `Sandbox.stamp` is still the same, and the shell takes it only if the
kernel's table of its mounts is too.
"""

import socket
from contextlib import suppress

import anyio

WAIT_SECONDS = 120
"""After this long with no command, the shell exits."""
MAX_WAITING = 16
"""How many shells may wait in one session. Each holds four processes and five descriptors."""
MAX_SENT_BYTES = 2048
"""Bash reads a command byte by byte, so a longer one starts sooner in a new sandbox."""
REWRITTEN_VARIABLES = frozenset(("SHELLOPTS", "BASHOPTS"))
"""The shell would not pass these on as it got them."""

_READ = "IFS= LC_ALL=C read -r -d ''"
_SCRIPT = f"""
{_READ} hive_mounts </proc/self/mountinfo
{_READ} -t {WAIT_SECONDS} hive_command || exit
{_READ} hive_mounts_now </proc/self/mountinfo
[[ $hive_mounts && $hive_mounts == "$hive_mounts_now" ]] && printf . >&0 &&
exec "$0" -c "$hive_command" </dev/null 2>&1
"""
# With `--norc -p` it reads no start-up file. The shell that it becomes reads the usual ones.
BASH_OPTIONS = (b"--norc", b"-p", b"-c", _SCRIPT.encode())


async def hand_over(shell: socket.socket, command: bytes) -> bool:
    """Send a command to the shell's input. Return whether it runs; if not, none of it has run."""
    if len(command) > MAX_SENT_BYTES:
        return False
    with suppress(ConnectionError):
        shell.sendall(command + b"\0")
        await anyio.wait_readable(shell)
        return bool(shell.recv(1))
    return False
