"""docs/commands.md matches the code, and the JSON keys that commands declare match their output."""

import io
import json
import re
import signal
import sqlite3
from contextlib import closing

import yaml

from agents.features.capabilities.drafts import Drafts
from tests.docs.commands_page import PAGE, keys_text, render
from tests.support.cli import all_commands
from tests.support.installing import install_servers
from tests.support.model_server import call
from tests.support.repository import write
from tests.support.scripts import CART_TEST, FIX_CART, RATE, READ, note, rate
from tests.support.web_mcp import WebServer, browse


def test_the_commands_page_matches_the_code():
    assert PAGE.read_text(encoding="utf-8") == render(), (
        "docs/commands.md is stale. Run `make docs`."
    )


def test_the_python_example_runs(repository, capsys):
    [example] = re.findall(r"```python\n(.*?)```", render(), re.S)

    exec(example.replace("path/to/repository", str(repository)), {})

    assert "session.finished" in capsys.readouterr().out


class DeclaredKeys:
    """Runs commands, and compares their JSON with their `json_keys`."""

    def __init__(self, hive):
        self._hive = hive
        self._shapes = {
            (path, flag): _parse(keys_text(keys))
            for path, command in all_commands().items()
            for flag, keys in getattr(command, "json_keys", {}).items()
            if keys
        }
        self.unseen = {*self._shapes, *_objects(list(self._shapes.values()))}
        """The outputs, and the objects nested in them, that have not been compared yet."""

    def run(self, path, *arguments, code=0):
        lines = self._hive(*path.split(), *arguments, "--json", code=code).out.splitlines()
        flag = next((each for each in arguments if (path, each) in self._shapes), "")
        for line in lines:
            self.compare(json.loads(line), path, flag)

    def excuse(self, path):
        """Expect no output of a command. The objects nested in it must still be seen elsewhere."""
        self.unseen -= {(path, ""), str(self._shapes[path, ""])}

    def compare(self, value, path, flag=""):
        self.unseen.discard((path, flag))
        self._compare(value, self._shapes[path, flag], (path, flag))

    def _compare(self, value, shape, where):
        if isinstance(shape, list):
            for item in value:
                self._compare(item, shape[0], where)
        elif shape and value is not None:
            required = {key for key in shape if not key.endswith("~")}
            assert required <= value.keys() <= {key.rstrip("~") for key in shape}, where
            self.unseen.discard(str(shape))
            for key, inner in shape.items():
                if key.rstrip("~") in value:
                    self._compare(value[key.rstrip("~")], inner, (*where, key))


def _parse(text):
    """The notation is YAML's, except for `?`, which YAML reserves."""
    return yaml.safe_load(text.replace("?", "~"))


def _objects(shape):
    if isinstance(shape, dict):
        yield str(shape)
    for inner in shape.values() if isinstance(shape, dict) else shape or ():
        yield from _objects(inner)


def test_every_command_prints_the_json_keys_that_it_declares(hive, serve, repository, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    keys = DeclaredKeys(hive)
    run = keys.run

    def say_while_running(request):
        keys.compare(hive.warm.process("say", "Be brief.", "--json").json, "say")
        return READ

    # The demo takes long, so triage's own test of it checks its keys.
    keys.excuse("demo")

    # A fix with findings, a constraint, a lesson and a patch.
    checked = note("The rate is 19%.", RATE, check="cat shop.py")
    serve({"bee-1": [say_while_running, checked, FIX_CART]})
    fix = ["-p", "fix", "--bee", "Fix it", "--test-command", CART_TEST, "--constraint", "Be kind"]
    run("run", "Fix the cart. Always run the linter.", *fix)
    session = hive.json("report")["session"]
    turn = hive.events("--type", "turn.started")[0]["seq"]
    for path in (
        "sessions",
        "report",
        "spend",
        "board",
        "frame",
        "patches",
        "log",
        "check",
        "resume",
    ):
        run(path)
    run("report", "--html", "page.html")
    run("show", 1)
    run("show", turn, "--request")
    run("replay", "--judge", "none")
    run("why", "F1")
    run("retract", "F1", "--reason", "It is wrong.")
    run("restore", "F1")
    write(repository, {"cart.py": "def count(items):\n    return 0\n"})
    run("apply", code=1)
    run("apply", "--branch", "mended")
    write(repository, {"export.jsonl": hive("export").out})
    run("import", "export.jsonl")

    run("lessons add", "Use pnpm.")
    run("lessons list")
    run("lessons search", "pnpm")
    for job in ("show", "retire", "restore", "erase"):
        run(f"lessons {job}", "L1")

    serve({"bee-1": ["Done."]})
    last = hive.events("--type", "finding.published")[-1]["seq"]
    run("fork", "--at", last, code=None)
    run("diff", session, hive.json("report")["session"])

    # A chat that edits a file, and then waits for approval twice.
    ask = call("shell", command="touch new")
    serve({"queen": [rate("0.19", "0.07"), "Done.", ask, ask]})
    run("chat", "Lower the rate.")
    run("rewind", "--list")
    run("rewind", "--yes")
    for answer in ("approve", "deny"):
        message = ["Make a file."] * (answer == "approve")
        run("chat", *message, "--resume", "--permissions", "ask", code=3)
        run("patches")
        run(answer)

    run("triage", "--test-command", "true")
    for path in ("doctor", "trust", "inherit", "rebuild", "judge list", "judge setup"):
        run(path)
    for name in ("one", "two"):
        Drafts.of(repository / ".git").add(name, "A job.", "Do it.")
    run("skills drafts")
    run("skills accept", "one")
    run("skills discard", "two")

    monkeypatch.setattr("webbrowser.open", browse)
    with WebServer() as web:
        install_servers(wiki={"url": f"{web.url}/private"})
        run("login", "wiki")
        run("logout", "wiki")

    case = {"point": "hive.publish", "state": {"note": "It is 7%."}, "label": True, "task": "a"}
    write(repository, {"cases.jsonl": json.dumps(case)})
    run("judge mode", "hive.publish", "shadow")
    run("judge ledger")
    run("judge label")
    run("judge ask", "cases.jsonl", "--judge", "local")
    run("judge eval", "cases.jsonl", "--judge", "local")
    run("judge train", "cases.jsonl")

    with hive.warm.start("ui", "--json") as server:
        try:
            keys.compare(json.loads(server.stdout.readline()), "ui")
        finally:
            server.send_signal(signal.SIGINT)

    with closing(sqlite3.connect(repository / ".git" / "hive" / "log.sqlite")) as store, store:
        store.execute("DROP TRIGGER events_no_update")
        store.execute("UPDATE events SET actor = 'other' WHERE seq = 3")
    run("verify", code=1)
    run("replay", session, code=1)
    run("prune")

    assert not keys.unseen
