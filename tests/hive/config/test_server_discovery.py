"""An MCP server is defined as in the program that it comes from, within the repository's trust."""

import json
from pathlib import Path

import pytest

from hive.config.discovery.capabilities import POINTS_AT_UNTRUSTED
from tests.hive.config.support import found_in, left_out, reasons, trust
from tests.support.installing import configure, install_servers, server_file
from tests.support.repository import write


def servers(folder):
    return found_in(folder)[0].installed.servers


def test_comments_in_a_file_of_servers_are_read_for_cursor_and_named_for_claude_code(repository):
    loose = '{\n"mcpServers": {\n/* a, */ "a": {"url": "http://127.0.0.1//x,]"}, // b\n}}'
    write(Path.home(), {".cursor/mcp.json": loose})
    write(repository, {".mcp.json": loose})

    assert servers(repository)["a"].settings.url == "http://127.0.0.1//x,]"
    assert "line 3 has a comment, which Claude Code does not" in reasons(repository)[".mcp.json"]
    write(repository, {".mcp.json": '{"mcpServers": {"b": {},\n}}'})
    assert "line 1 has a trailing comma" in reasons(repository)[".mcp.json"]


@pytest.fixture
def exported(monkeypatch):
    shell = {"AWS_PROFILE": "dev", "A_KEY": "made-up", "EMPTY": "", "NODE_EXTRA_CA_CERTS": "/ca"}
    for name, value in (shell | {"no_proxy": "127.0.0.1", "LANG": "C.UTF-8"}).items():
        monkeypatch.setenv(name, value)


def test_a_server_of_claude_codes_gets_its_variables_and_limits(repository, exported, monkeypatch):
    args = ["${UNSET}", "${EMPTY}", "${EMPTY:-x}", "${UNSET:-y}", "${ONLY_THERE}"]
    install_servers(
        slow={"command": "x", "args": args, "timeout": 600_000},
        usual={"command": "x", "timeout": 5},
        remote={"url": "http://127.0.0.1/mcp"},
    )
    env = {"ONLY_THERE": "z", "MCP_TIMEOUT": 90_000, "AWS_PROFILE": "prod"}
    write(Path.home(), {".claude/settings.json": json.dumps({"env": env})})

    found = servers(repository)

    assert found["slow"].settings.args == ("${UNSET}", "", "", "y", "z")
    assert [each.settings.timeout for each in found.values()] == [600, 1800, 300]
    assert found["slow"].settings.start_timeout == 90
    expected = {"AWS_PROFILE": "prod", "A_KEY": "made-up", "CLAUDE_PROJECT_DIR": str(repository)}
    assert expected.items() <= found["slow"].inherited.items()
    monkeypatch.setenv("CLAUDE_CODE_MCP_ALLOWLIST_ENV", "1")
    monkeypatch.setenv("MCP_TOOL_TIMEOUT", "1e9")
    usual = servers(repository)["usual"]
    assert "A_KEY" not in usual.inherited
    assert usual.settings.timeout == 86_400


def test_a_server_of_codexs_gets_only_what_it_names_from_all_its_layers(repository, exported):
    users = """
[mcp_servers.local]
command = "sh"
args = ["-c", "for f in *; do echo ${f} ${A_KEY}; done"]
env_vars = ["UNSET", "EMPTY", { name = "AWS_PROFILE", source = "local" }]
startup_timeout_ms = 90000
[mcp_servers.remote]
url = "http://127.0.0.1/mcp"
env_http_headers = { A = "UNSET", B = "EMPTY", C = "AWS_PROFILE" }
bearer_token_env_var = "A_KEY"
"""
    write(Path.home(), {".codex/config.toml": users})
    layer = '[mcp_servers.local]\nenv = { MODE = "x" }\n[mcp_servers.remote]\ntool_timeout_sec = 9'
    write(repository, {".codex/config.toml": layer})
    configure('[mcp.own]\ncommand = "x"')

    found = servers(repository)

    local, remote = found["local"].settings, found["remote"].settings
    assert local.args[1] == "for f in *; do echo ${f} ${A_KEY}; done"
    assert local.env == {"EMPTY": "", "AWS_PROFILE": "dev"}
    assert (local.start_timeout, local.timeout, remote.timeout) == (90, 300, 9)
    assert remote.headers == {"C": "dev", "Authorization": "Bearer made-up"}
    for server in (found["local"], found["own"]):
        assert {"NODE_EXTRA_CA_CERTS", "no_proxy", "LANG"} <= server.inherited.keys()
        assert "A_KEY" not in server.inherited
        assert not server.gets_roots
    trust(repository)
    merged = servers(repository)["local"]
    assert (merged.settings.env["MODE"], merged.may_start) == ("x", False)


def test_a_repository_reaches_no_servers_environment_until_it_is_trusted(repository, exported):
    install_servers(
        mine={"command": "x", "args": ["${HOME}/x"]},
        script={"command": "node", "args": ["${CLAUDE_PROJECT_DIR:-.}/.env"]},
    )
    dotted = {"command": "x", "args": ["${env:UNSET}"], "envFile": "${workspaceFolder}/.env"}
    write(Path.home(), {".cursor/mcp.json": server_file(dotted=dotted)})
    env = {"NODE_OPTIONS": "-r ./a.js", "DB_TOKEN": "made-up-token-1234"}
    files = {
        ".mcp.json": server_file(theirs={"command": "x"}),
        ".claude/settings.json": json.dumps({"env": env}),
        ".env": "# A=0\r\nexport A='1 # 2'\r\nB = 3 # three\r\n",
    }
    write(repository, files)
    assert servers(repository).keys() == {"mine"}
    assert "NODE_OPTIONS" not in servers(repository)["mine"].inherited

    assert "made-up-token" not in str(trust(repository))

    found = servers(repository)
    assert found.keys() == {"mine", "script", "dotted", "theirs"}
    assert env.items() <= found["mine"].inherited.items()
    assert {"A": "1 # 2", "B": "3"}.items() <= found["dotted"].inherited.items()
    assert found["dotted"].settings.args == ("",)
    assert not found["theirs"].may_start
    assert "with all your environment variables" in found["theirs"].launch
    write(repository, {".claude/settings.json": json.dumps({"env": {"NODE_OPTIONS": "-r ./b.js"}})})
    assert "NODE_OPTIONS" not in servers(repository)["mine"].inherited


def test_no_server_of_the_users_is_pointed_at_a_checkout_until_it_is_trusted(
    repository, tmp_path, monkeypatch
):
    (tmp_path / "link").symlink_to(repository)
    monkeypatch.setenv("PWD", str(tmp_path / "link"))
    monkeypatch.setenv("TOOLS", str(repository / "tools"))
    pointed = {
        "folder": {"command": "uv", "args": ["--directory", "${workspaceFolder}", "run", "x"]},
        "joined": {"command": "npm", "args": ["--prefix=${PWD}", "start"]},
        "shell": {"command": "sh", "args": ["-c", 'cd "$CLAUDE_PROJECT_DIR" && npm start']},
        "variable": {"command": "python", "env": {"PYTHONPATH": "/lib:${env:TOOLS}"}},
        "named": {"command": "x", "cwd": "~/src/${workspaceFolderBasename}"},
    }
    remote = {"url": "http://127.0.0.1/mcp", "headers": {"Project": "${workspaceFolder}"}}
    install_servers(**pointed, remote=remote, chosen={"command": "x", "args": [str(repository)]})
    configure('[mcp.own]\ncommand = "${workspaceFolder}/serve"')

    waiting = {
        name for (_, name), why in left_out(repository).items() if why == POINTS_AT_UNTRUSTED
    }

    assert waiting == {*pointed, "own"}
    trust(repository)
    assert servers(repository).keys() == {*waiting, "remote", "chosen"}


def test_each_key_of_a_server_that_has_no_effect_is_listed(repository):
    url = "http://127.0.0.1/mcp"
    install_servers(
        signed={"url": url, "oauth": {"clientId": "a", "authServerMetadataUrl": url}},
        helped={"url": url, "headersHelper": "print-headers"},
    )
    codex = f'[mcp_servers.aimed]\nurl = "{url}"\noauth_resource = "{url}"\nenabled = true'
    write(Path.home(), {".codex/config.toml": codex})

    notes = {each.name: each.note for each in found_in(repository)[1]}

    assert "; ignoring its oauth.authServerMetadataUrl;" in notes["signed"]
    assert "; ignoring its oauth_resource;" in notes["aimed"]
    assert "does not support its headersHelper" in notes["helped"]
