"""Anthropic's Messages."""

import json

from tests.support.apis.common import (
    Call,
    Thought,
    halves,
    require,
    require_basics,
    require_name,
    signature,
    text_of,
)


class Messages:
    too_large = (
        "max_tokens: {limit} > {most}, which is the maximum allowed number of output tokens for "
        "{model}"
    )

    def messages(self, body):
        if body.get("system"):
            yield "system", text_of(body["system"])
        for message in body["messages"]:
            blocks = self._blocks(message)
            if message["role"] == "assistant":
                calls = [f"{b['name']} {json.dumps(b['input'])}" for b in blocks if "input" in b]
                yield "assistant", "\n".join(filter(None, [text_of(blocks), *calls]))
                continue
            for block in blocks:
                if block["type"] == "tool_result":
                    yield "tool", text_of(block["content"])
                else:
                    yield message["role"], block["text"]

    def check(self, body):
        require_basics(body, body["messages"])
        require(body["messages"][-1]["role"] == "user", "the last message must be the user's")
        budget = body.get("thinking", {}).get("budget_tokens")
        require(budget is None or 1024 <= budget < body["max_tokens"], "bad thinking budget")
        require(json.dumps(body).count('"cache_control": {') <= 4, "too many cache points")
        waiting, used = [], set()
        for number, message in enumerate(body["messages"]):
            prefix = self.prefix({**body, "messages": body["messages"][:number]})
            blocks = self._blocks(message)
            require(blocks, "a message has no content")
            results = [block["tool_use_id"] for block in blocks if "tool_use_id" in block]
            first = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            require(sorted(results) == sorted(waiting), "calls and results do not pair up")
            require(first == results, "results must come first in their message")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for block in blocks:
                self._check_block(block, used, prefix)

    def prefix(self, body):
        """What the newest models bind their thinking to: all that came before it."""
        if "-5-5" not in body["model"]:
            return ""
        tools = [tool["name"] for tool in body.get("tools", [])]
        return signature(json.dumps([list(self.messages(body)), tools]))

    def _check_block(self, block, used, prefix=""):
        match block["type"]:
            case "text":
                require(block["text"].strip(), "text must not be blank")
            case "thinking":
                signed = signature(block["thinking"]) + prefix
                require(
                    block["signature"] == signed, "invalid signature, or another conversation's"
                )
            case "tool_use":
                require_name(block["name"])
                require_name(block["id"])
                require(isinstance(block["input"], dict), "input must be an object")
                require(block["id"] not in used, "call ids must be unique")
                used.add(block["id"])
            case "tool_result":
                require(block["content"] or not block.get("is_error"), "an error needs content")
                for inner in self._blocks(block):
                    self._check_block(inner, used)

    def _blocks(self, message):
        content = message["content"]
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    def content(self, reply):
        read, _, cache_read, cache_write = reply.usage or (0, 0, 0, 0)
        usage = {
            "input_tokens": read - cache_read - cache_write,
            "output_tokens": 0,
            "cache_read_input_tokens": cache_read,
            "cache_creation_input_tokens": cache_write,
        }
        message = {"id": f"msg_{reply.turn}", "type": "message", "role": "assistant"}
        message |= {"model": reply.model, "content": [], "usage": usage}
        yield {"type": "message_start", "message": message}
        for index, part in enumerate(reply.parts):
            block, deltas = self._block(part, reply.prefix)
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
            yield {"type": "content_block_stop", "index": index}

    def _block(self, part, prefix):
        if isinstance(part, Call):
            block = {"type": "tool_use", "id": part.id, "name": part.tool, "input": {}}
            pieces = halves(part.arguments)
            return block, [{"type": "input_json_delta", "partial_json": each} for each in pieces]
        if isinstance(part, Thought):
            return {"type": "thinking", "thinking": "", "signature": ""}, [
                {"type": "thinking_delta", "thinking": part.text},
                {"type": "signature_delta", "signature": signature(part.text) + prefix},
            ]
        return {"type": "text", "text": ""}, [
            {"type": "text_delta", "text": half} for half in halves(part)
        ]

    def ending(self, reply):
        reasons = {"end": "end_turn", "calls": "tool_use", "length": "max_tokens"}
        delta = {"stop_reason": reasons.get(reply.reason, reply.reason)}
        if reply.explanation:
            delta["stop_details"] = {"type": "refusal", "explanation": reply.explanation}
        yield {
            "type": "message_delta",
            "delta": delta,
            "usage": {"output_tokens": reply.usage[1] if reply.usage else 0},
        }
        yield {"type": "message_stop"}

    def error(self, status, message):
        kinds = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
        usual = "invalid_request_error" if status < 500 else "api_error"
        return self.stream_error(kinds.get(status, usual), message)

    def stream_error(self, code, message):
        return {"type": "error", "error": {"type": code, "message": message}}
