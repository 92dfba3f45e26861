"""`hive ui` as a server: which requests it accepts, and that its replies match the commands'."""

import asyncio
import socket
from types import SimpleNamespace

import anyio
import httpx
import pytest

from hive.commands import launch
from hive.inspector.actions import Forks
from hive.inspector.app import ACTIONS, VIEWS
from hive.sessions.project import Project
from store.errors import HiveError
from store.projections.session import Session
from tests.hive.inspector.scene import TESTS, play
from tests.support.cli import Hive, wait_for
from tests.support.model_server import call
from tests.support.repository import write
from tests.support.scripts import of_type


def client_of(address):
    url = httpx.URL(address)
    return httpx.Client(base_url=url.copy_with(query=None), trust_env=False, timeout=60), url.params


def test_only_its_own_page_with_the_token_is_answered(hive, inspect, tmp_path):
    client, token = client_of(inspect(hive))
    port = client.base_url.port

    def status(path="/api/sessions", params=token, **headers):
        return client.get(path, params=params, headers=headers).status_code

    assert status() == status("/") == status(Host=f"localhost:{port}") == 200
    assert status(Origin=f"http://127.0.0.1:{port}") == 200
    assert status(params={}) == status(params={"token": "é"}) == 401
    assert client.get("/", params={"token": "old"}).headers["Location"] == "/"
    assert status(Host=f"example.invalid:{port}") == status(Host="127.0.0.1:1") == 403
    assert status(Origin="null") == status(Origin="http://127.0.0.1:1") == 403
    assert status("/static/%2e%2e/app.py", {}) == 404
    policy = client.get("/", params=token).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    in_session = [*VIEWS, *ACTIONS, "events/1/fork"]
    for path in [
        "/api/pulse",
        "/api/lessons",
        "/static/main.js",
        *(f"/api/sessions/a/{x}" for x in in_session),
    ]:
        replies = [
            client.get(path),
            client.post(path, params=token, headers={"Origin": "null"}),
            client.get(path, params=token, headers={"Host": "example.invalid"}),
        ]
        without_token = 200 if path.startswith("/static") else 401
        assert [each.status_code for each in replies] == [without_token, 403, 403]
        assert {each.headers["Content-Security-Policy"] for each in replies} == {policy}
    # A page that is closed in the middle of a request leaves no traceback, as `inspect` checks.
    with socket.create_connection(("127.0.0.1", port)) as page:
        head = f"Host: 127.0.0.1:{port}\r\nContent-Length: 2\r\n\r\n"
        page.sendall(f"POST /api/sessions/a/events/1/fork?{token} HTTP/1.1\r\n{head}".encode())
    assert "Give another --port" in hive.refusal("ui", "--port", port)
    assert "no session here" in Hive(tmp_path, store="typo.sqlite").refusal("ui")


def test_it_ends_if_nobody_reads_its_address(hive):
    with hive.start("ui") as server:
        server.stdout.close()
        try:
            assert server.wait(60)
        finally:
            server.kill()


async def test_a_fork_that_breaks_or_is_stopped_early_says_so(repository, monkeypatch):
    async def breaks(*arguments):
        arguments[-1].begin(Session("b"))
        raise ValueError("no good")

    async def is_stopped(*_):
        tasks.cancel_scope.cancel()
        await anyio.sleep(60)

    warnings, view = [], SimpleNamespace(session="a", checked=int)
    async with anyio.create_task_group() as tasks:
        forks = Forks(Project.find(repository), tasks, warnings.append)
        monkeypatch.setattr(launch, "fork", breaks)
        assert await forks.fork(view, 1) == {"session": "b"}
        monkeypatch.setattr(launch, "fork", is_stopped)
        # As in the server, a request's task is outside every cancel scope.
        request = asyncio.create_task(forks.fork(view, 1))
        await anyio.sleep(60)
    with pytest.raises(HiveError, match="before the fork"):
        await request
    assert warnings == ["The fork b stopped: no good"]


def test_a_chat_that_is_forked_from_the_page_waits_before_it_overwrites_an_ignored_file(
    hive, serve, inspect, repository
):
    write(repository, {".gitignore": "*.ini\n"})
    serve({"queen": [call("write", path="local.ini", content="hers"), "Done."]})
    session = hive.json("chat", "Set it up.")["session"]
    at = of_type(hive.events(), "turn.completed")[0]["seq"]
    write(repository, {"local.ini": "mine"})
    client, token = client_of(inspect(hive))

    fork = client.post(f"/api/sessions/{session}/events/{at}/fork", params=token, json={}).json()

    wait_for(lambda: of_type(hive.events(fork["session"]), "approval.requested"))
    assert (repository / "local.ini").read_text() == "mine"


def test_its_answers_are_the_commands_at_any_event_and_a_preview_is_the_retraction(
    hive, serve, inspect
):
    session = play(hive, serve)
    client, token = client_of(inspect(hive))

    def ask(path, body=None, code=200, **parameters):
        method, address = "GET" if body is None else "POST", f"/api/sessions/{session}/{path}"
        reply = client.request(method, address, params={**token, **parameters}, json=body)
        assert reply.status_code == code, reply.text
        return reply.json()

    def check_patches():
        shown, listed = ask("patches"), hive.json("patches")
        for one, other in zip(shown.pop("patches"), listed.pop("patches"), strict=True):
            assert one.items() >= other.items()
        assert shown == listed

    events = hive.events()
    assert [each["type"] for each in ask("pages/0")["marks"]] == [each["type"] for each in events]
    check_patches()
    # Events cached for one `at` are reused for the next, whether it is earlier or later.
    for seq in (20, 45, 30, len(events), 1):
        assert ask("board", at=seq)["findings"] == list(hive.findings("--at", seq).values())
        turns = sum(each["type"] == "turn.completed" for each in events[:seq])
        assert ask("spending", at=seq)["total"]["turns"] == turns

    for path, body, parameters, cause in [
        ("board", None, {"at": 0}, "has no event 0"),
        ("board", None, {"at": "soon"}, "valid integer"),
        (f"events/{10**30}", None, {}, "has no event"),
        ("events/1/request", None, {}, "is a session.started"),
        ("findings/F9", None, {}, "no finding F9"),
        ("findings/F1/retract", {"reason": " "}, {}, "Give a reason"),
        ("findings/F1/retract", [], {}, "The request"),
        ("findings/F1/restore", {}, {}, "not retracted"),
        ("verdicts/1/label", {"chosen": {}}, {}, "not a verdict"),
        (f"verdicts/{ask('verdicts')['verdicts'][-1]['seq']}/label", {"chosen": {}}, {}, "one of"),
        ("answers/P2", {"yes": True, "evidence": "00"}, {}, "Look at it again"),
        ("search", None, {"text": "a"}, "at least 3"),
        ("compare/nosuch", None, {}, "no session"),
    ]:
        assert cause in ask(path, body, 400, **parameters)["error"]

    # A report marks stale quotes as doubted, which must not leak into a later retraction.
    write(hive.folder, {"test_shop.py": ""})
    assert "doubted" in str(ask("report"))
    write(hive.folder, TESTS)

    preview = ask("findings/F1/preview")
    assert hive.events() == events
    check_patches()
    assert ([each["id"] for each in preview["affected"]], preview["patches"]) == (
        ["F2"],
        ["P1", "P2"],
    )
    assert ask("findings/F1/retract", {"reason": "No."}) == preview

    hive("restore", "F1")
    assert ask("answers/P2", {"yes": True})["approved"]
    check_patches()
    hive("verify")
    hive.assert_replays()


def test_a_body_past_the_limit_of_size_or_nesting_is_refused(hive, inspect):
    client, token = client_of(inspect(hive))

    def post(body):
        return client.post("/api/sessions/a/findings/F1/retract", params=token, content=body)

    assert "larger than 1 MB" in post(b" " * 1_100_000).json()["error"]
    assert "recursion limit" in post(b'{"a":' + b"[" * 100_000).json()["error"]
