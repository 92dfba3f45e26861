"""Builds the text that describes skills and capabilities to a model, within a size limit."""

import json
from collections.abc import Mapping, Sequence

from store.events.capability import Capability, CapabilityOpened, CapabilityTool, Skill
from store.projections.session import Session
from store.projections.window import CHARACTERS_PER_TOKEN

MAX_LISTING_CHARACTERS = 12_000
CLOSED_LINE_WIDTH = 160
MIN_LINE_WIDTH = 48
MAX_LINE_WIDTH = 400


def size_limit(session: Session, actor: str) -> int:
    """Return the characters allowed for the list of skills, and separately for opened tools."""
    window = session.transcripts[actor].capacity(session.terms)
    return (
        min(window * CHARACTERS_PER_TOKEN // 12, MAX_LISTING_CHARACTERS)
        if window
        else MAX_LISTING_CHARACTERS
    )


def skills(described: Sequence[Skill], hidden: int, max_characters: int) -> str:
    """Return the section on skills. `hidden` counts those that can only be found by search."""
    more = f"{hidden} {'more ' * bool(described)}can be searched with `skill`."
    if not described:
        return f"# Skills\n\nThe user has written skills. {more}" if hidden else ""
    lines = _listed(described, max_characters)
    advice = "If one of these fits your task, read it with `skill` first."
    return f"# Skills\n\n{advice} {more if hidden else ''}".strip() + f"\n\n{lines}"


def description(capability: Capability) -> str:
    """Return a capability's description, or a default made from its name."""
    return capability.description or f"MCP server for {capability.name}."


def closed(capabilities: Sequence[Capability], failures: Mapping[str, str]) -> str:
    """Return the section on unopened capabilities. One that failed to open shows its error."""
    lines = (
        _line(each.name, failures.get(each.name, description(each)), CLOSED_LINE_WIDTH)
        for each in capabilities
    )
    heading = "# More tools\n\nThese are closed. If your task needs one, use `open_capability`.\n\n"
    return heading + "\n".join(lines) if capabilities else ""


def native(opened: CapabilityOpened) -> str:
    """Return the section for a capability whose tools are in the bee's own tool list."""
    parts = list(filter(None, [opened.contents.prompt, _withheld(opened)]))
    return "\n\n".join([f"# {opened.name}", *parts]) if parts else ""


def indirect(opened: CapabilityOpened, max_characters: int) -> str:
    """Return the section for a capability whose tools are called through `use_tool`."""
    tools, advice = opened.contents.tools, "Call its tools through `use_tool`."
    lines = list(map(in_full, tools))
    if tools and size(opened) > max_characters:
        lines = [_listed(tools, max_characters)]
        advice += " For the arguments of one, give its name to `open_capability`."
    heading = f"{opened.name} is open. {advice if tools else ''}".strip()
    parts = [heading, opened.contents.prompt, "\n".join(lines), _withheld(opened)]
    return "\n\n".join(filter(None, parts))


def size(opened: CapabilityOpened) -> int:
    """Return the characters needed to describe a capability and its tools in full."""
    return len(opened.contents.prompt) + sum(len(in_full(tool)) for tool in opened.contents.tools)


def in_full(tool: CapabilityTool) -> str:
    """Describe a tool with the JSON schema of its arguments."""
    parameters = json.dumps(tool.parameters, ensure_ascii=False, separators=(",", ":"))
    return f"- {tool.name}: {tool.description}\n  Arguments: {parameters}"


def _withheld(opened: CapabilityOpened) -> str:
    names = ", ".join(opened.withheld)
    return names and f"Withheld, as the text asks for more than to call a tool: {names}."


def _listed(items: Sequence[Skill | CapabilityTool], max_characters: int) -> str:
    """List items, each with an equal share of the limit. If that is too small, list only names."""
    width = min(max_characters // len(items), MAX_LINE_WIDTH)
    if width < MIN_LINE_WIDTH:
        return ", ".join(each.name for each in items)
    return "\n".join(_line(each.name, each.description, width) for each in items)


def _line(name: str, description: str, width: int) -> str:
    words = " ".join(description.split())
    max_characters = max(width - len(name), 1)
    return (
        f"- {name}: {words if len(words) <= max_characters else words[: max_characters - 1] + '…'}"
    )
