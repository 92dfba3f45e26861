"""The wire formats of Gemini and of Bedrock's Converse: what each refuses, and how each streams.

The model is always the same. It thinks, reads shop.py, and then answers.
"""

import base64
import json
import struct
import zlib

from tests.support.apis.common import require, require_name

THOUGHT, ANSWER = "The file will say.", "RATE is 0.19."
SIGNATURE = base64.urlsafe_b64encode(b"\xfb\xff signed by the service").decode()
UNSIGNED = base64.urlsafe_b64encode(b"skip_thought_signature_validator").decode()
"""What Gemini takes in place of a signature, on a call that another model made."""
USAGE = {"input": 1000, "cache_read": 600, "output": 50}


class Gemini:
    content_type = "text/event-stream"
    errors = {
        "overloaded": (503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
        "rate_limit": (429, "RESOURCE_EXHAUSTED", "Resource exhausted. Please try again later."),
        "auth": (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
        "overflow": (
            400,
            "INVALID_ARGUMENT",
            "The input token count (1200000) exceeds the maximum number of tokens allowed "
            "(1048576).",
        ),
    }

    def error(self, status, name, message):
        error = {"code": status, "status": name, "message": message}
        if message.startswith("API key"):
            kind = "type.googleapis.com/google.rpc.ErrorInfo"
            error["details"] = [{"@type": kind, "reason": "API_KEY_INVALID"}]
        return {"error": error}, {}

    def refusal(self, message):
        return 400, "INVALID_ARGUMENT", message

    def check(self, body):
        waiting = []
        for content in body["contents"]:
            require(content["parts"], "contents.parts must not be empty")
            results = [p["functionResponse"] for p in content["parts"] if "functionResponse" in p]
            require([each["name"] for each in results] == waiting, "each call needs its response")
            calls = [part for part in content["parts"] if "functionCall" in part]
            waiting = [part["functionCall"]["name"] for part in calls]
            if calls:
                signature = calls[0].get("thoughtSignature")
                require(
                    signature in (SIGNATURE, UNSIGNED),
                    "Function call is missing a thought_signature",
                )
        require(body["contents"][-1]["role"] == "user", "the last turn must be the user's")

    def stream(self, body):
        if "functionResponse" in json.dumps(body["contents"]) or not body.get("tools"):
            parts = [{"text": ANSWER[:5]}, {"text": ANSWER[5:]}]
        else:
            call = {"name": "read", "args": {"path": "shop.py"}}
            parts = [
                {"text": THOUGHT, "thought": True},
                {"functionCall": call, "thoughtSignature": SIGNATURE},
            ]
        for part in parts:
            yield self._event({"content": {"role": "model", "parts": [part]}}, {})
        usage = {
            "cachedContentTokenCount": USAGE["cache_read"],
            "candidatesTokenCount": USAGE["output"] - 20,
            "thoughtsTokenCount": 20,
        }
        last = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}
        yield self._event(last, usage)

    def _event(self, candidate, usage):
        usage = {"promptTokenCount": USAGE["input"], **usage}
        data = json.dumps({"candidates": [candidate], "usageMetadata": usage})
        return f"data: {data}\r\n\r\n".encode()


class Converse:
    content_type = "application/vnd.amazon.eventstream"
    errors = {
        "overloaded": (
            503,
            "ServiceUnavailableException",
            "Bedrock is unable to process your request.",
        ),
        "rate_limit": (
            429,
            "ThrottlingException",
            "Too many tokens, please wait before trying again.",
        ),
        "auth": (
            403,
            "UnrecognizedClientException",
            "The security token included in the request is invalid.",
        ),
        "overflow": (400, "ValidationException", "Input is too long for requested model."),
    }

    def error(self, status, name, message):
        return {"message": message}, {"x-amzn-ErrorType": name}

    def refusal(self, message):
        return 400, "ValidationException", message

    def check(self, body):
        waiting = []
        for number, message in enumerate(body["messages"]):
            require(message["role"] == ("user", "assistant")[number % 2], "roles must alternate")
            blocks = message["content"]
            require(all(each.get("text", "x").strip() for each in blocks), "a text field is blank")
            results = [each["toolResult"]["toolUseId"] for each in blocks if "toolResult" in each]
            require(results == waiting, "each toolUse needs its toolResult")
            waiting = [each["toolUse"]["toolUseId"] for each in blocks if "toolUse" in each]
            for each in waiting:
                require_name(each)
                require("toolConfig" in body, "toolConfig must be defined when using toolUse")
                thought = blocks[0].get("reasoningContent", {}).get("reasoningText")
                require(
                    thought in (None, {"text": THOUGHT, "signature": SIGNATURE}),
                    "invalid signature",
                )
        thinking = body.get("additionalModelRequestFields", {}).get("thinking", {})
        room = body["inferenceConfig"]["maxTokens"] - thinking.get("budget_tokens", 0)
        require(room > 0, "max_tokens must be greater than thinking.budget_tokens")

    def stream(self, body):
        is_answer = "toolResult" in json.dumps(body["messages"]) or "toolConfig" not in body
        yield _frame("messageStart", {"role": "assistant"})
        if is_answer:
            yield from _block(0, {"text": ANSWER[:5]}, {"text": ANSWER[5:]})
        else:
            pieces = ({"text": THOUGHT}, {"signature": SIGNATURE})
            yield from _block(0, *({"reasoningContent": each} for each in pieces))
            start = {"toolUse": {"toolUseId": "tooluse_1", "name": "read"}}
            yield _frame("contentBlockStart", {"contentBlockIndex": 1, "start": start})
            yield from _block(1, *({"toolUse": {"input": x}} for x in ('{"path": "sh', 'op.py"}')))
        yield _frame("messageStop", {"stopReason": "end_turn" if is_answer else "tool_use"})
        usage = {
            "inputTokens": USAGE["input"] - USAGE["cache_read"],
            "cacheReadInputTokens": USAGE["cache_read"],
            "outputTokens": USAGE["output"],
            "totalTokens": USAGE["input"] + USAGE["output"],
        }
        yield _frame("metadata", {"usage": usage, "metrics": {"latencyMs": 1}})


def _block(index, *deltas):
    for delta in deltas:
        yield _frame("contentBlockDelta", {"contentBlockIndex": index, "delta": delta})
    yield _frame("contentBlockStop", {"contentBlockIndex": index})


def _frame(kind, payload):
    """One message of AWS's binary event stream."""
    named = {":message-type": "event", ":event-type": kind, ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in named.items()
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + data
    return message + struct.pack(">I", zlib.crc32(message))
