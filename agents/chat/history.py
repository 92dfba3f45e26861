"""Turns hive's request into pydantic-ai's, in a form that every wire accepts."""

import re

from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from agents.chat.native import from_native
from agents.chat.text import well_formed
from store.events import ToolCall
from store.projections.request import AssistantMessage, Request, ToolMessage, UserMessage

EMPTY = "(empty)"
"""Stands in for blank content, which Anthropic refuses."""


def to_parameters(request: Request) -> ModelRequestParameters:
    tools = [
        ToolDefinition(
            name=tool.name,
            description=tool.description,
            parameters_json_schema=tool.parameters,
            # Strict mode would make a model fill in every optional argument.
            strict=False,
        )
        for tool in request.tools
    ]
    system = [InstructionPart(well_formed(request.system))] if request.system.strip() else []
    return ModelRequestParameters(function_tools=tools, instruction_parts=system)


def to_history(request: Request) -> list[ModelMessage]:
    history: list[ModelMessage] = []
    parts: list[UserPromptPart | ToolReturnPart] = []
    for message in request.messages:
        if isinstance(message, AssistantMessage):
            if parts:
                history.append(ModelRequest(parts))
            parts = []
            history.append(from_native(message.native, request.model) or _response(message))
        else:
            parts.append(_part(message))
    return [*history, ModelRequest(parts)] if parts else history


def _part(message: UserMessage | ToolMessage) -> UserPromptPart | ToolReturnPart:
    if isinstance(message, UserMessage):
        return UserPromptPart(_content(message.text))
    return ToolReturnPart(
        tool_name=_tool_name(message.call),
        content=_content(message.text),
        tool_call_id=message.call.id,
        outcome="failed" if message.failed else "success",
    )


def _response(message: AssistantMessage) -> ModelResponse:
    parts: list[ModelResponsePart] = [
        ToolCallPart(_tool_name(call), call.arguments, call.id) for call in message.calls
    ]
    if message.text.strip() or not parts:
        parts.insert(0, TextPart(_content(message.text)))
    return ModelResponse(parts)


def _content(text: str) -> str:
    return well_formed(text) if text.strip() else EMPTY


def _tool_name(call: ToolCall) -> str:
    # A model can call a name that its own provider then refuses to be sent.
    return re.sub(r"[^A-Za-z0-9_-]", "_", call.tool)[:64] or "_"
