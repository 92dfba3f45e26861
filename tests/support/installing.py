"""Installs skills and MCP servers for a test's user, and scripts a judge of them."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from hive.config.settings import user_file
from judges.points import POINTS
from tests.support.repository import write

LAUNCHER = str(Path(__file__).with_name("mcp_launcher.py"))
_SOCKET = Path(tempfile.gettempdir(), f"hive-mcp-{os.getpid()}")


@contextmanager
def servers_at_hand():
    """Within this, what `server` defines can be started."""
    command = [sys.executable, Path(__file__).with_name("mcp_server.py"), _SOCKET]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as parent:
        try:
            assert parent.stdout.readline()
            yield
        finally:
            parent.kill()
            _SOCKET.unlink(missing_ok=True)


def configure(text):
    write(user_file().parent, {user_file().name: text})


def skill(description, body="Do it with care.", **fields):
    lines = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return f"---\n{lines}description: {description}\n---\n\n{body}\n"


def server(name, **fields):
    """A definition, as Claude Code and Cursor write one."""
    args = ["-IS", LAUNCHER, str(_SOCKET), name, str(_starts())]
    return {"command": sys.executable, "args": args, **fields}


def server_file(**servers):
    return json.dumps({"mcpServers": servers})


def install_servers(**servers):
    write(Path.home(), {".claude.json": server_file(**servers)})


def starts():
    """The name of each server that has started, once for each start."""
    return _starts().read_text().split() if _starts().exists() else []


def _starts():
    return Path.home() / "starts"


def use_judge(hive, judge, *points):
    """Give those points, and no others, to the scripted judge."""
    hive.environ.pop("HIVE_JUDGE", None)
    hive.environ |= judge.environ
    ask_only(*points)


def ask_only(*points):
    off = (name for name in POINTS if name not in points)
    earlier = user_file().read_text() if user_file().exists() else ""
    configure(earlier + "".join(f'\n[points."{name}"]\nmode = "off"\n' for name in off))


def one_bee(focus):
    return ["run", focus, "--bee", focus]


def verdicts(hive, point):
    events = hive.events("--type", "verdict.recorded")
    return [event["data"] for event in events if event["data"]["point"] == point]


def claude_settings(folder, **permissions):
    write(folder, {".claude/settings.json": json.dumps({"permissions": permissions})})
