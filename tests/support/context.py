"""What the tests of a model's context share."""

import json
import re
from contextlib import contextmanager
from itertools import count

from agents.core.calls import Caller
from agents.registry import TOOLS
from tests.support.installing import configure, use_judge
from tests.support.model_server import call, http_error, usage
from tests.support.system_one import SystemOneServer

TOO_LONG = http_error(400, "This model's maximum context length is exceeded")
HEEDED = {"active": True, "shadow": False, "no answer": False}
"""The three ways in which a point can have a judge, and whether its verdict then counts."""


@contextmanager
def judged(hive, point, answer, way="active", settings=""):
    """Give one point a judge. `answer(state, name)` answers the question of that name."""

    def script(request):
        return {name: answer(request["state"], name) for name in request["questions"]}

    mode = "shadow" if way == "shadow" else "active"
    configure(f'{settings}\n[points."{point}"]\nmode = "{mode}"\n')
    with SystemOneServer(script, broken="http error" if way == "no answer" else None) as judge:
        use_judge(hive, judge, point)
        yield judge


def in_order(*replies):
    """A script that does not go by the request's length, which compaction changes."""
    remaining = iter(replies)
    return lambda request: next(remaining, "Done.")


def tokens_of(request):
    return (len(request.text) + len(json.dumps(request.body.get("tools", [])))) // 4


def within(window, script):
    """A model that counts tokens, and refuses a request whose reply could overflow its window."""
    turns = count()

    def respond(request):
        tokens = tokens_of(request)
        if tokens + request.body["max_tokens"] > window:
            return TOO_LONG
        reply = script(next(turns), request)
        written = len(reply) // 4 if isinstance(reply, str) else 20
        return [*(reply if isinstance(reply, list) else [reply]), usage(tokens, written)]

    return respond


def follow_pointer(request):
    event, offset = re.search(r"recall\(event=(\d+)(?:, offset=(\d+))?", request.text).groups()
    return call("recall", event=int(event), offset=int(offset or 0))


def numbered(name, lines):
    """Text in which no line repeats."""
    return "".join(f"{name} has value {number * 7919} at {number}\n" for number in range(lines))


def results(request):
    return [text for role, text in request.messages if role == "tool"]


def edits(hive, reason):
    events = hive.events("--type", "context.edited")
    return [event["data"] for event in events if event["data"]["reason"] == reason]


def caller(session, actor="bee-1"):
    return Caller(actor, session, TOOLS.__getitem__)
