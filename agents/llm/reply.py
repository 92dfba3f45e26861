"""Converts pydantic-ai's response into the event that hive records."""

import json
import math
from collections.abc import Iterator
from typing import Literal

from pydantic import JsonValue
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_core import from_json

from agents.llm.native import to_native
from agents.llm.text import well_formed
from store.events.bee import ToolCall, TurnCompleted, Usage
from store.masking import Masker
from store.projections.request import AssistantMessage, Request

MAX_ARGUMENT_DEPTH = 64

_STOPS: dict[str | None, Literal["length", "refusal"]] = {
    "length": "length",
    "content_filter": "refusal",
}


def read_reply(
    response: ModelResponse, request: Request, usage: Usage, masker: Masker
) -> TurnCompleted:
    """Return the reply with its secrets masked and its call ids unique."""
    calls = tuple(_calls(response, request, masker))
    return TurnCompleted(
        text=masker.mask(well_formed(_text(response))),
        calls=calls,
        stop=_STOPS.get(response.finish_reason, "end"),
        usage=usage,
        native=to_native(response, calls, request.model, masker),
    )


def _text(response: ModelResponse) -> str:
    texts = [part.content for part in response.parts if isinstance(part, TextPart)]
    # OpenAI puts the text of a refusal in a separate field.
    refusal = (response.provider_details or {}).get("refusal", "")
    return "\n\n".join(filter(None, texts)) or str(refusal)


def _calls(response: ModelResponse, request: Request, masker: Masker) -> Iterator[ToolCall]:
    # Some servers count from `call_0` in every reply, and Anthropic refuses an id used twice.
    earlier = [message for message in request.messages if isinstance(message, AssistantMessage)]
    taken = {call.id for message in earlier for call in message.calls}
    for part in response.tool_calls:
        call_id = masker.mask(well_formed(part.tool_call_id))
        number = len(taken)
        while not call_id or call_id in taken:
            number += 1
            call_id = f"call_{number}"
        taken.add(call_id)
        yield ToolCall(
            id=call_id,
            tool=masker.mask(well_formed(part.tool_name)),
            arguments=masker.mask_json(_arguments(part)),
        )


def _arguments(part: ToolCallPart) -> dict[str, JsonValue] | str:
    """Return a call's arguments as an object, or as raw text if they are not a storable one."""
    text = well_formed(_raw_arguments(part))
    try:
        arguments: JsonValue = from_json(text.strip() or "{}")
    except ValueError:
        return text
    return arguments if isinstance(arguments, dict) and _is_storable(arguments) else text


def _raw_arguments(part: ToolCallPart) -> str:
    return part.args if isinstance(part.args, str) else json.dumps(part.args or {})


def _is_storable(value: JsonValue, depth: int = 0) -> bool:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return depth < MAX_ARGUMENT_DEPTH and all(_is_storable(each, depth + 1) for each in items)
    return not isinstance(value, float) or math.isfinite(value)
