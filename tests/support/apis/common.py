"""The scripted model's reply, and the checks that several APIs share."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import NamedTuple

LIMIT_KEYS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
MAX_OUTPUT = {"gpt-4o": 16_384, "deepseek-chat": 8192, "claude-3-5": 8192, "haiku-4-5": 64_000}


class Call(NamedTuple):
    tool: str
    arguments: str
    id: str | None = None


class Thought(NamedTuple):
    text: str


@dataclass
class Reply:
    model: str
    turn: int
    parts: list
    usage: tuple | None
    stop: str | None = None
    fault: object = None
    cost: float | None = None
    index: object = "counted"
    explanation: str | None = None
    prefix: str = ""

    @property
    def reason(self):
        return self.stop or ("calls" if any(isinstance(p, Call) for p in self.parts) else "end")


class RefusedError(Exception):
    pass


def require(condition, problem):
    if not condition:
        raise RefusedError(problem)


def require_name(name):
    require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name), f"{name!r} is not a valid name or id")


def require_basics(body, messages):
    require(body.get("stream"), "this server only streams")
    require(messages, "at least one message is required")
    require(body.get("tools") != [], "tools must not be empty")
    require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
    surrogate = re.search("[\ud800-\udfff]", json.dumps(body, ensure_ascii=False))
    require(not surrogate, "the body holds a lone surrogate")


def require_room(body, size, window, wording):
    """Refuse an output limit above the model's maximum, or one that would not fit the window."""
    limit = next((body[key] for key in LIMIT_KEYS if key in body), 0)
    most = next((n for name, n in MAX_OUTPUT.items() if name in body["model"]), 128_000)
    require(limit <= most, wording.format(limit=limit, most=most, model=body["model"]))
    require(
        not window or size + limit <= window,
        f"This model's maximum context length is {window} tokens. However, you requested "
        f"{size + limit} tokens ({size} in the messages, {limit} in the completion).",
    )


def signature(text):
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def text_of(content):
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if "text" in block)
    return content or ""


def is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False
