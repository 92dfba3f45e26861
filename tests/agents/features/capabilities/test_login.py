"""Signing in to an MCP server with OAuth."""

import base64
import socket
import stat
import webbrowser

import pytest

from agents.features.capabilities.servers.logins import logins_folder
from agents.sandbox import detection
from tests.agents.features.capabilities.test_protocol import results_of, use
from tests.support.installing import configure, install_servers, one_bee
from tests.support.model_server import call
from tests.support.web_mcp import WebServer, browse

OPEN = call("open_capability", name="wiki")


@pytest.fixture
def opened(monkeypatch):
    """The addresses that were opened in the browser."""
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda url: (opened.append(url), browse(url)))
    return opened


def note(hive):
    return next(each["note"] for each in hive.json("inherit")["entries"] if each["name"] == "wiki")


def test_a_run_names_the_command_to_sign_in_and_then_refreshes_and_hides_the_tokens(
    hive, serve, opened
):
    with WebServer() as web:
        install_servers(wiki={"type": "http", "url": f"{web.url}/private"})
        assert note(hive).endswith("may need `hive login wiki`")
        model = serve({"bee-1": [OPEN, OPEN, "Done."], "queen": ["Report."]})

        assert hive(*one_bee("Look around")).err.count(f"`{hive.program} login wiki`") == 1

        assert "`hive login wiki`" in model.of("bee-1")[1].last
        assert "; needs `hive login wiki`" in note(hive)
        assert "`hive login wiki`" in hive("doctor").out
        assert not opened

        assert hive.json("login", "Wiki") == {"server": "wiki", "issuer": web.url}

        assert note(hive).endswith("; signed in")
        tokens = logins_folder() / "oauth.sqlite3"
        assert [stat.S_IMODE(each.stat().st_mode) for each in (tokens, tokens.parent)] == [
            0o600,
            0o700,
        ]

        configure('capabilities.allow = ["mcp__wiki__*"]')

        def after_the_token_ends(_):
            web.access = None
            return use("wiki", "say")

        got = results_of(
            hive,
            serve,
            *(["--permissions", "auto"] if detection.find() else []),
            opened=OPEN,
            first=use("wiki", "say"),
            refreshed=after_the_token_ends,
            wider=use("wiki", "say", scope="write"),
            read=call("read", path=str(tokens)),
            shell=call("shell", command=f"grep -c token {tokens}"),
        )

        assert got["first"].count("[secret:") == got["refreshed"].count("[secret:") == 2
        assert [each["grant_type"] for each in web.grants] == [
            "authorization_code",
            "refresh_token",
        ]
        assert "needs more rights. The user can run `hive login wiki`" in got["wider"]
        assert "outside" in got["read"]
        assert "No such file" in got["shell"] or not detection.find()
        exported = hive("export").out
        assert not [each for each in web.issued if each in exported]
        assert len(opened) == 1
        hive.assert_replays()

        hive("login", "wiki")
        assert web.asked["scope"] == "read write"
        assert hive.json("logout", "wiki")["revoked"]
        assert not web.refresh
        assert not [each for each in web.issued if each.encode() in tokens.read_bytes()]
        assert "; needs `hive login wiki`" in note(hive)


def test_a_client_that_the_user_registered_signs_in_and_other_cases_are_explained(hive, opened):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with WebServer(registers=False) as web:
        url = f"{web.url}/private"
        client = {"clientId": "ours", "clientSecret": "made-up-4711", "callbackPort": port}
        install_servers(
            wiki={"url": url, "oauth": {**client, "scopes": "read admin"}},
            bare={"url": url},
            keyed={"url": url, "headers": {"authorization": "Bearer made-up"}},
            local={"command": "x"},
        )
        assert "oauth_client_id" in hive.refusal("login", "bare")
        assert "has a key" in hive.refusal("login", "keyed")
        assert "only an HTTP server" in hive.refusal("login", "local")
        assert "wiki, bare, keyed" in hive.refusal("logout", "other")
        assert not opened

        hive("login", "wiki")

    assert web.asked["redirect_uri"] == f"http://localhost:{port}/callback"
    assert (web.asked["client_id"], web.asked["scope"]) == ("ours", "read admin")
    assert base64.b64decode(web.grants[0]["client"].split()[1]) == b"ours:made-up-4711"
    assert "failed" in hive.refusal("login", "wiki", code=1)
