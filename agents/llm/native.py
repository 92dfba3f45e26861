"""Stores and restores the provider's own form of a reply.

It holds what hive's provider-independent fields cannot: signed thinking, encrypted reasoning and
item ids. It is sent back only to the model that wrote it.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from pydantic import JsonValue, TypeAdapter
from pydantic_ai.messages import (
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
)

from agents.llm.text import well_formed
from store.events.bee import ToolCall
from store.masking import Masker

VERSION = "pydantic-ai/2"
"""The tag of the stored form. Change it when older stored replies can no longer be read."""

Part = TextPart | ThinkingPart | ToolCallPart

_STORED_FIELDS = {"parts", "model_name", "provider_name", "canonical_system", "provider_details"}


def to_native(
    response: ModelResponse, calls: Sequence[ToolCall], model: str, masker: Masker
) -> JsonValue:
    """Return the reply as JSON to store, with its calls replaced by the recorded `calls`.

    Return None if it adds nothing to hive's own fields, or holds a secret that cannot be masked.
    """
    parts = list(_as_recorded(response.parts, iter(calls)))
    # No provider accepts a reply that ends in thinking.
    while parts and isinstance(parts[-1], ThinkingPart):
        parts.pop()
    if not any(_has_provider_data(part) for part in parts) or not _mask_text(parts, masker):
        return None
    try:
        stored: JsonValue = json.loads(
            _adapter().dump_json(
                replace(response, parts=parts), include=_STORED_FIELDS, exclude_none=True
            )
        )
    except ValueError:  # A lone surrogate in thinking, which must not be edited.
        return None
    # Signed thinking cannot be masked, and item ids are refused without it, so all is dropped.
    if masker.mask_json(stored) != stored:
        return None
    return {"version": VERSION, "model": model, "response": stored}


def from_native(native: JsonValue, model: str) -> ModelResponse | None:
    """Return the reply that was stored, if this model wrote it and this release can read it."""
    if not isinstance(native, dict):
        return None
    if native.get("version") != VERSION or native.get("model") != model:
        return None
    try:
        return _adapter().validate_python(native.get("response"))
    except ValueError:
        return None


@cache
def _adapter() -> TypeAdapter[ModelResponse]:
    """It is built on first use, as that takes 30 ms and the first request does not need it."""
    return TypeAdapter(ModelResponse)


def _as_recorded(parts: Sequence[ModelResponsePart], calls: Iterator[ToolCall]) -> Iterator[Part]:
    for part in parts:
        match part:
            # Anthropic refuses blank text, but OpenAI wants back every item that has an id.
            case TextPart() if part.content.strip() or part.id:
                yield replace(part, content=well_formed(part.content))
            case ThinkingPart():
                yield replace(part)
            case ToolCallPart():
                call = next(calls)
                yield ToolCallPart(
                    call.tool,
                    call.arguments,
                    call.id,
                    id=part.id,
                    provider_name=part.provider_name,
                    provider_details=part.provider_details,
                )


def _mask_text(parts: Sequence[Part], masker: Masker) -> bool:
    """Mask the parts in place. Return False if a secret is in signed thinking or spans parts."""
    texts = [part for part in parts if not isinstance(part, ToolCallPart)]
    whole = masker.mask("\n".join(part.content for part in texts))
    for part in texts:
        if isinstance(part, TextPart) or not part.signature:
            part.content = masker.mask(part.content)
    return whole == "\n".join(part.content for part in texts)


def _has_provider_data(part: Part) -> bool:
    return isinstance(part, ThinkingPart) or bool(part.id or part.provider_details)
