"""The provider's own form of a reply, for what hive's neutral fields cannot hold."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import JsonValue, TypeAdapter
from pydantic_ai.messages import (
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
)

from agents.chat.text import well_formed
from store.events import ToolCall
from store.masking import Masker

VERSION = "pydantic-ai/2"
"""Changes when what is stored under the old tag can no longer be read."""

_RESPONSE = TypeAdapter(ModelResponse)
_KEPT = {"parts", "model_name", "provider_name", "canonical_system", "provider_details"}


def to_native(
    response: ModelResponse, calls: Sequence[ToolCall], model: str, masker: Masker
) -> JsonValue:
    """Return the reply with its text masked and its calls as recorded, if it is worth keeping."""
    parts = list(_as_recorded(response.parts, iter(calls), masker))
    if not any(_holds_more(part) for part in parts):
        return None
    try:
        stored: JsonValue = json.loads(
            _RESPONSE.dump_json(replace(response, parts=parts), include=_KEPT, exclude_none=True)
        )
    except ValueError:
        return None
    # Signed thinking cannot be edited. Item ids go with it, being refused without their thinking.
    if masker.mask_json(stored) != stored:
        return None
    return {"version": VERSION, "model": model, "response": stored}


def from_native(native: JsonValue, model: str) -> ModelResponse | None:
    match native:
        case {"version": version, "model": author, "response": stored}:
            if version == VERSION and author == model:
                try:
                    return _RESPONSE.validate_python(stored)
                except ValueError:
                    return None
    return None


def _as_recorded(
    parts: Sequence[ModelResponsePart], calls: Iterator[ToolCall], masker: Masker
) -> Iterator[TextPart | ThinkingPart | ToolCallPart]:
    for part in parts:
        match part:
            case TextPart() if part.content.strip():
                yield replace(part, content=masker.mask(well_formed(part.content)))
            case ToolCallPart():
                call = next(calls)
                yield replace(part, tool_name=call.tool, args=call.arguments, tool_call_id=call.id)
            case ThinkingPart():
                yield part


def _holds_more(part: TextPart | ThinkingPart | ToolCallPart) -> bool:
    return isinstance(part, ThinkingPart) or bool(part.id or part.provider_details)
