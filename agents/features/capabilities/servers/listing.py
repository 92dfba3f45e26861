"""Fetches an MCP server's tools. A tool that is described wrongly costs only itself."""

from dataclasses import dataclass, field
from typing import Any

import mcp_types as types
from mcp import Client, MCPError
from mcp.client import ClientSession, MCPMessage, SendNext
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from agents.features.capabilities.servers.server import ListedTool, Listing
from store.masking import Masker

MAX_TOOLS = 500


@dataclass
class ToolLister:
    """Pages through the tools. Its `mend` must be among the client's middleware."""

    masker: Masker
    _left_out: dict[str, str] = field(default_factory=dict)

    async def fetch(self, client: Client) -> Listing:
        """Return the server's instructions and tools, with secrets masked."""
        mask, listed = self.masker.mask, list[ListedTool]()
        left_out = self._left_out = {}
        for tool in await _all_tools(client):
            if tool.execution and tool.execution.task_support == "required":
                left_out[tool.name] = "it runs only as an MCP task"
            elif len(listed) == MAX_TOOLS:
                left_out["the rest"] = f"hive takes {MAX_TOOLS} tools"
            else:
                listed.append(self._listed(tool))
        return Listing(
            instructions=mask(client.instructions or ""),
            tools=listed,
            left_out={mask(name): why for name, why in left_out.items()},
        )

    def _listed(self, tool: types.Tool) -> ListedTool:
        return ListedTool(
            name=tool.name,
            description=self.masker.mask(tool.description or ""),
            parameters=self.masker.mask_json(tool.input_schema),
            needs_a_person=bool((tool.meta or {}).get("anthropic/requiresUserInteraction")),
        )

    async def mend(self, message: MCPMessage[ClientSession], send: SendNext) -> dict[str, Any]:
        """Mend or remove the tools for which the SDK would refuse the whole page."""
        page = await send(message)
        if message.method != "tools/list" or not isinstance(page.get("tools"), list):
            return page
        version, kept = message.context.protocol_version or "", []
        for tool in (each for each in page["tools"] if isinstance(each, dict)):
            for form in _forms(tool):
                try:
                    validate_server_result(message.method, version, {**page, "tools": [form]})
                except ValidationError:
                    continue
                kept.append(form)
                break
            else:
                self._left_out[str(tool.get("name"))] = "its schema is not valid"
        return {**page, "tools": kept}


def _forms(tool: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a tool with a type for its arguments, and then also without what hive can spare."""
    schema = tool.get("inputSchema") or {}
    if isinstance(schema, dict):
        tool = {**tool, "inputSchema": {"type": "object", **schema}}
    needed = tool.keys() & {"name", "description", "inputSchema", "_meta"}
    return [tool, {key: tool[key] for key in needed}]


async def _all_tools(client: Client) -> list[types.Tool]:
    """Follow the cursors, of which an empty one is as good as any, until there is none."""
    tools: dict[str, types.Tool] = {}
    followed: set[str] = set()
    cursor = None
    while len(tools) <= MAX_TOOLS:
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError:
            # Some servers do end their list with an empty cursor. They refuse it or start again.
            if cursor != "":
                raise
            break
        new = {tool.name: tool for tool in page.tools if tool.name not in tools}
        tools |= new
        if (cursor := page.next_cursor) is None or (cursor in followed and not new):
            break
        followed.add(cursor)
    return list(tools.values())
