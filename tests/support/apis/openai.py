"""OpenAI's Chat Completions and Responses."""

import re
from itertools import groupby

from tests.support.apis.common import (
    Call,
    Thought,
    halves,
    is_object,
    require,
    require_basics,
    require_name,
    signature,
    text_of,
)


class OpenAI:
    too_large = (
        "max_tokens is too large: {limit}. This model supports at most {most} completion tokens, "
        "whereas you provided {limit}."
    )

    def error(self, status, message):
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "code": None}}


SIGNED = {"google": {"thought_signature": "c2lnbmVk"}}


class ChatCompletions(OpenAI):
    def messages(self, body):
        for message in body["messages"]:
            calls = [each["function"] for each in message.get("tool_calls", [])]
            texts = [f"{each['name']} {each['arguments']}" for each in calls]
            role = message["role"].replace("developer", "system")
            yield role, "\n".join(filter(None, [text_of(message.get("content")), *texts]))

    def check(self, body):
        require_basics(body, body["messages"])
        waiting = []
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "a tool message answers no call")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, f"the calls {waiting} have no result")
            calls = message.get("tool_calls", [])
            require(text_of(message.get("content")).strip() or calls, "a message has no content")
            if calls and re.search("kimi-k2|deepseek-reasoner", body["model"]):
                require("reasoning_content" in message, "reasoning_content is missing in a call")
            if calls and "gemini-3" in body["model"]:
                require(calls[0].get("extra_content") == SIGNED, "a thought_signature is missing")
            for each in calls:
                require_name(each["function"]["name"])
                require(each["id"] and each["id"] not in waiting, "call ids must be unique")
                require(is_object(each["function"]["arguments"]), "arguments must be an object")
                waiting.append(each["id"])
        require(not waiting, f"the calls {waiting} have no result")

    def content(self, reply):
        yield self._chunk(reply, {"role": "assistant"})
        index = 0
        for part in reply.parts:
            if isinstance(part, Call):
                function = {"name": part.tool, "arguments": ""}
                place = {"index": index if reply.index == "counted" else reply.index}
                start = place | {"id": part.id, "type": "function", "function": function}
                if "gemini-3" in reply.model and not index:
                    start["extra_content"] = SIGNED
                yield self._chunk(reply, {"tool_calls": [start]})
                for half in halves(part.arguments):
                    more = place | {"function": {"arguments": half}}
                    yield self._chunk(reply, {"tool_calls": [more]})
                index += 1
            elif isinstance(part, Thought):
                yield self._chunk(reply, {"reasoning_content": part.text})
            else:
                yield from (self._chunk(reply, {"content": half}) for half in halves(part))

    def ending(self, reply):
        if reply.explanation:
            yield self._chunk(reply, {"refusal": reply.explanation})
        reasons = {"end": "stop", "calls": "tool_calls", "refusal": "content_filter"}
        yield self._chunk(reply, {}, reasons.get(reply.reason, reply.reason))
        if reply.usage:
            read, written, cache_read, cache_write = reply.usage
            cache = {"cached_tokens": cache_read, "cache_write_tokens": cache_write}
            usage = {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
                "prompt_tokens_details": cache,
                **({} if reply.cost is None else {"cost": reply.cost}),
            }
            yield {**self._chunk(reply, {}), "choices": [], "usage": usage}
        yield "[DONE]"

    def stream_error(self, code, message):
        return {"error": {"code": code, "type": code, "message": message}}

    def _chunk(self, reply, delta, reason=None):
        return {
            "id": f"chatcmpl-{reply.turn}",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": reply.model,
            "choices": [{"index": 0, "delta": delta, "finish_reason": reason}],
        }


class Responses(OpenAI):
    def messages(self, body):
        if body.get("instructions"):
            yield "system", body["instructions"]
        for role, items in groupby(body["input"], self._role):
            texts = [self._text(item) for item in items]
            if role == "assistant":
                texts = ["\n".join(filter(None, texts))]
            yield from ((role, text) for text in texts)

    def _role(self, item):
        if item.get("type") == "function_call_output":
            return "tool"
        return item.get("role", "assistant").replace("developer", "system")

    def _text(self, item):
        if item.get("type") == "function_call":
            return f"{item['name']} {item['arguments']}"
        return text_of(item.get("content") or item.get("output"))

    def check(self, body):
        items = body["input"]
        require_basics(body, items)
        require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16")
        waiting = []
        for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
            match item.get("type"):
                case "function_call":
                    require_name(item["name"])
                    require(item["call_id"] and item["call_id"] not in waiting, "bad call id")
                    waiting.append(item["call_id"])
                case "function_call_output":
                    require(item["call_id"] in waiting, "an output answers no call")
                    waiting.remove(item["call_id"])
                case "reasoning":
                    signed = signature(text_of(item["summary"]))
                    require(item.get("encrypted_content") == signed, "invalid encrypted content")
                    attached = self._role(following) == "assistant" and following.get("id")
                    require(attached, "a reasoning item came without the item after it")
                case _:
                    require(item["content"], "a message has no content")
        require(not waiting, f"the calls {waiting} have no output")

    def content(self, reply):
        yield {"type": "response.created", "response": self._response(reply, "in_progress")}
        for index, item in enumerate(self._items(reply)):
            place = {"output_index": index, "item_id": item["id"]}
            blank = {"arguments": "", "content": [], "summary": [], "encrypted_content": None}
            begun = {name: blank.get(name, value) for name, value in item.items()}
            yield {"type": "response.output_item.added", "output_index": index, "item": begun}
            yield from (place | event for event in self._deltas(item))
            yield {"type": "response.output_item.done", "output_index": index, "item": item}

    def _items(self, reply):
        for index, part in enumerate(reply.parts):
            number = f"{reply.turn}_{index}"
            if isinstance(part, Call):
                item = {"type": "function_call", "id": f"fc_{number}", "call_id": part.id}
                yield item | {"name": part.tool, "arguments": part.arguments}
            elif isinstance(part, Thought):
                summary = [{"type": "summary_text", "text": part.text}] if part.text else []
                item = {"type": "reasoning", "id": f"rs_{number}", "summary": summary}
                yield item | {"encrypted_content": signature(part.text)}
            else:
                phase = "commentary" if reply.reason == "calls" else "final_answer"
                content = [{"type": "output_text", "text": part, "annotations": []}]
                item = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
                yield item | {"status": "completed", "phase": phase, "content": content}

    def _deltas(self, item):
        if item["type"] == "function_call":
            for half in halves(item["arguments"]):
                yield {"type": "response.function_call_arguments.delta", "delta": half}
        for summary in item.get("summary", []):
            begun = {"summary_index": 0, "part": summary | {"text": ""}}
            yield {"type": "response.reasoning_summary_part.added", **begun}
            more = {"summary_index": 0, "delta": summary["text"]}
            yield {"type": "response.reasoning_summary_text.delta", **more}
        for content in item.get("content", []):
            for half in halves(content["text"]):
                yield {"type": "response.output_text.delta", "content_index": 0, "delta": half}
            yield {"type": "response.output_text.done", "content_index": 0, "text": content["text"]}

    def ending(self, reply):
        reasons = {"length": "max_output_tokens", "refusal": "content_filter"}
        reason = reasons.get(reply.reason, reply.stop)
        status = "incomplete" if reason else "completed"
        response = self._response(reply, status) | {"output": list(self._items(reply))}
        if reason:
            response["incomplete_details"] = {"reason": reason}
        if reply.usage:
            read, written, cache_read, cache_write = reply.usage
            cache = {"cached_tokens": cache_read, "cache_write_tokens": cache_write}
            response["usage"] = {
                "input_tokens": read,
                "output_tokens": written,
                "total_tokens": read + written,
                "input_tokens_details": cache,
                "output_tokens_details": {"reasoning_tokens": 0},
            }
        yield {"type": f"response.{status}", "response": response}

    def _response(self, reply, status):
        response = {"id": f"resp_{reply.turn}", "object": "response", "created_at": 1}
        return response | {"model": reply.model, "status": status, "output": []}

    def stream_error(self, code, message):
        return {"type": "error", "code": code, "message": message}
