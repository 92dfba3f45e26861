"""What a bee is told of skills and capabilities, in as few words as will do."""

import json
from collections.abc import Mapping, Sequence

from store.events.capability import Capability, CapabilityOpened, CapabilityTool, Skill
from store.projections.session import Session
from store.projections.window import CHARACTERS_PER_TOKEN

MOST_ROOM = 12_000
LINE = 160
SHORTEST_LINE = 48
LONGEST_LINE = 400


def room(session: Session, actor: str) -> int:
    """Return the characters for the list of skills, and again for the tools that are opened."""
    window = session.transcripts[actor].capacity(session.terms)
    return min(window * CHARACTERS_PER_TOKEN // 12, MOST_ROOM) if window else MOST_ROOM


def skills(described: Sequence[Skill], hidden: int, room: int) -> str:
    more = f"{hidden} {'more ' * bool(described)}can be searched with `skill`."
    if not described:
        return f"# Skills\n\nThe user has written skills. {more}" if hidden else ""
    lines = _listed(described, room)
    advice = "If one of these fits your task, read it with `skill` first."
    return f"# Skills\n\n{advice} {more if hidden else ''}".strip() + f"\n\n{lines}"


def description(capability: Capability) -> str:
    return capability.description or f"MCP server for {capability.name}."


def closed(capabilities: Sequence[Capability], failures: Mapping[str, str]) -> str:
    lines = (
        _line(each.name, failures.get(each.name, description(each)), LINE) for each in capabilities
    )
    heading = "# More tools\n\nThese are closed. If your task needs one, use `open_capability`.\n\n"
    return heading + "\n".join(lines) if capabilities else ""


def native(opened: CapabilityOpened) -> str:
    """For a capability whose tools are in the bee's own list."""
    parts = list(filter(None, [opened.contents.prompt, _withheld(opened)]))
    return "\n\n".join([f"# {opened.name}", *parts]) if parts else ""


def indirect(opened: CapabilityOpened, room: int) -> str:
    """For a capability whose tools are called through `use_tool`."""
    tools, advice = opened.contents.tools, "Call its tools through `use_tool`."
    lines = list(map(in_full, tools))
    if tools and size(opened) > room:
        lines = [_listed(tools, room)]
        advice += " For the arguments of one, give its name to `open_capability`."
    heading = f"{opened.name} is open. {advice if tools else ''}".strip()
    parts = [heading, opened.contents.prompt, "\n".join(lines), _withheld(opened)]
    return "\n\n".join(filter(None, parts))


def size(opened: CapabilityOpened) -> int:
    return len(opened.contents.prompt) + sum(len(in_full(tool)) for tool in opened.contents.tools)


def in_full(tool: CapabilityTool) -> str:
    parameters = json.dumps(tool.parameters, ensure_ascii=False, separators=(",", ":"))
    return f"- {tool.name}: {tool.description}\n  Arguments: {parameters}"


def _withheld(opened: CapabilityOpened) -> str:
    names = ", ".join(opened.withheld)
    return names and f"Withheld, as the text asks for more than to call a tool: {names}."


def _listed(things: Sequence[Skill | CapabilityTool], room: int) -> str:
    """Give each an equal share of the room, or where that says nothing, only its name."""
    width = min(room // len(things), LONGEST_LINE)
    if width < SHORTEST_LINE:
        return ", ".join(each.name for each in things)
    return "\n".join(_line(each.name, each.description, width) for each in things)


def _line(name: str, description: str, width: int) -> str:
    words = " ".join(description.split())
    room = max(width - len(name), 1)
    return f"- {name}: {words if len(words) <= room else words[: room - 1] + '…'}"
