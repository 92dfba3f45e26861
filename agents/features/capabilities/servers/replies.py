"""Turns the result of an MCP tool into the text that a model is shown."""

import base64
import json
import mimetypes
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp.client import ClientSession, MCPMessage, SendNext
from mcp_types.methods import validate_server_result
from pydantic import TypeAdapter, ValidationError

from agents.core.tool import ToolContext

MAX_REPLY_CHARACTERS = 2_000_000

_BLOCK: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)


async def mend_result(message: MCPMessage[ClientSession], send: SendNext) -> dict[str, Any]:
    """Client middleware that turns the invalid parts of a result into text.

    The SDK would refuse the result, and a model would then repeat a call that has had its effect.
    """
    result = await send(message)
    if message.method != "tools/call" or result.get("resultType") == "input_required":
        return result
    with suppress(ValidationError):
        validate_server_result(message.method, message.context.protocol_version or "", result)
        types.CallToolResult.model_validate(result)
        return result
    content = result.get("content") or []
    parts = [*content] if isinstance(content, list) else [content]
    parts += [result[key] for key in ("structuredContent", "toolResult") if key in result]
    return {
        "resultType": "complete",
        "content": [_as_block(part) for part in parts if part is not None],
        "isError": bool(result.get("isError")),
    }


def _as_block(part: Any) -> dict[str, Any]:
    with suppress(ValidationError):
        return _BLOCK.validate_python(part).model_dump(by_alias=True, exclude_none=True)
    text = part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)
    return {"type": "text", "text": text}


async def text_of(result: types.CallToolResult, context: ToolContext) -> str:
    """Return a result's content, and its structured content unless that only repeats it."""
    parts = [await _shown(block, context) for block in result.content]
    data = result.structured_content
    if data is not None and not _repeats(data, result.content):
        # Mask first, because escaping can change how a secret is spelled.
        parts.append(json.dumps(context.masker.mask_json(data), ensure_ascii=False))
    text = "\n\n".join(filter(None, parts))
    if len(text) <= MAX_REPLY_CHARACTERS:
        return text
    # Mask before the cut, because the masker would not recognise half of a secret.
    kept = context.masker.mask(text[: 2 * MAX_REPLY_CHARACTERS])[:MAX_REPLY_CHARACTERS]
    return f"{kept}\n[The other {len(text) - MAX_REPLY_CHARACTERS:,} characters were dropped.]"


def _repeats(data: Any, content: Sequence[types.ContentBlock]) -> bool:
    """Whether the content holds the data. The SDKs wrap a text or a list in one key."""
    texts = [block.text for block in content if isinstance(block, types.TextContent)]
    values = list(map(_parsed, texts))
    blocks = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in content]
    shown = [*texts, *values, texts, values, blocks] if content else []
    if isinstance(data, dict) and len(data) == 1 and next(iter(data.values())) in shown:
        return True
    return data in shown


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


async def _shown(block: types.ContentBlock, context: ToolContext) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"[{block.name}: {block.uri}] {block.description or ''}".rstrip()
        case types.ImageContent() | types.AudioContent():
            return await _decoded(block.data, block.mime_type, context)
    if isinstance(resource := block.resource, types.TextResourceContents):
        return resource.text
    return await _decoded(resource.blob, resource.mime_type or "binary", context)


async def _decoded(encoded: str, kind: str, context: ToolContext) -> str:
    """Return base64 data as text if it is text. Otherwise save it, and say where."""
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return f"[{kind} content that is not valid base64]"
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode(errors="replace" if kind.startswith("text/") else "strict")
    await context.workspace.prepare(to_read=True)
    path = context.workspace.keep_file(data, mimetypes.guess_extension(kind) or ".bin")
    return f"[{kind} content of {len(data):,} bytes, which cannot be shown. It is in {path}]"
