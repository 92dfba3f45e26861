"""`open_capability`, which opens a capability, and `use_tool`, which calls one of its tools."""

from functools import partial
from typing import Any

from agents.core.approval import ask_about_call
from agents.core.calls import PendingCall, Procedure
from agents.core.tool import Arguments, Output, Tool, ToolContext, ToolError
from agents.features.capabilities import prompts
from agents.features.capabilities.installed import Installed
from agents.features.capabilities.opening import open_capability
from agents.features.capabilities.projection import CapabilityProjection
from agents.features.capabilities.skill_tool import ReadSkill
from store.events.bee import ToolCall, ToolSchema
from store.events.capability import Capability


class OpenArguments(Arguments):
    name: str


class OpenCapability(Procedure[OpenArguments]):
    """Open one of the closed sets of tools, and see the tools in it."""

    name = "open_capability"
    arguments = OpenArguments
    read_only = True

    async def run(self, arguments: OpenArguments, pending: PendingCall) -> Output:
        journal, session = pending.journal, pending.journal.session
        installed = {each.name: each for each in session.epoch.inventory.capabilities}
        if not (capability := installed.get(arguments.name.strip().lower())):
            shown = session.projection(CapabilityProjection).shown[journal.actor]
            if known := shown.tools.get(arguments.name):
                return Output(prompts.in_full(known[1]))
            raise ToolError(f"There is none of that name. There are: {', '.join(installed)}.")
        if capability.launch or pending.subject in session.approvals.by_subject:
            await _get_consent(capability, pending)
        opened = await open_capability(journal, pending.context, capability, pending.turn)
        await journal.record((opened, pending.turn))
        return Output(prompts.indirect(opened, prompts.size_limit(session, journal.actor)))


async def _get_consent(capability: Capability, pending: PendingCall) -> None:
    """Ask the user to approve a repository's server, unless it has been approved by now."""
    name, approvals = capability.name, pending.journal.session.approvals.by_subject
    may_start = partial(_may_start, name, granted=False)
    if pending.subject not in approvals and (await pending.observe(may_start)).data:
        return
    action = f"Start the MCP server {name}: {capability.launch}"
    reason = f"It comes from the repository's {capability.source}, and has never run here."
    if refusal := await ask_about_call(pending, pending.subject, action, reason, always=True):
        raise ToolError(refusal)
    # The definition may have changed while the question was open.
    if approvals[pending.subject].request.action.endswith(capability.launch):
        await pending.observe(partial(_may_start, name, granted=True))


async def _may_start(name: str, context: ToolContext, *, granted: bool) -> Output:
    """Return whether a server may start, as data. With `granted`, first save the approval."""
    server = context.resources[Installed].servers[name]
    if granted:
        server.allow()
    return Output("", server.may_start)


FIXED_TOOLS: dict[str, Tool[Any]] = {tool.name: tool for tool in (ReadSkill(), OpenCapability())}
USE_TOOL = ToolSchema(
    name="use_tool",
    description="Call a tool that `open_capability` has shown you.",
    parameters={
        "type": "object",
        "properties": {
            "tool": {"type": "string"},
            "arguments": {"type": "object", "additionalProperties": True},
        },
        "required": ["tool"],
    },
)
"""Calls tools that were opened after the first turn.

The tool list then never changes, which keeps the prompt cache and signed thinking valid.
"""


def unwrapped(call: ToolCall) -> ToolCall:
    """Return the call that a call of `use_tool` stands for."""
    given = call.arguments if isinstance(call.arguments, dict) else {}
    tool, arguments = given.get("tool"), given.get("arguments") or {}
    if (
        not isinstance(tool, str)
        or not isinstance(arguments, dict)
        or given.keys() - {"tool", "arguments"}
    ):
        raise ToolError("Give `tool`, and all its `arguments` as one JSON object.")
    return ToolCall(id=call.id, tool=tool, arguments=arguments)
