"""Tracks which skills and capabilities each actor has been shown."""

from collections import defaultdict
from dataclasses import dataclass, field

from store.events.capability import (
    CapabilityDisclosed,
    CapabilityEvent,
    CapabilityOpened,
    CapabilityTool,
)
from store.events.event import Event


@dataclass
class ShownCapabilities:
    """What one actor has been shown."""

    task: str | None = None
    """The fingerprint of the task for which they were last selected."""
    since: int = 0
    """The `seq` of that selection."""
    skills: set[str] = field(default_factory=set)
    opened: set[str] = field(default_factory=set)
    tools: dict[str, tuple[CapabilityOpened, CapabilityTool]] = field(default_factory=dict)
    """Each opened tool by name, with the event that opened its capability."""


class CapabilityProjection:
    events = CapabilityEvent

    def __init__(self) -> None:
        self.shown: defaultdict[str, ShownCapabilities] = defaultdict(ShownCapabilities)

    def apply(self, event: Event) -> None:
        shown = self.shown[event.actor]
        match data := event.data:
            case CapabilityDisclosed():
                shown.task, shown.since = data.task, event.seq
                shown.skills.update(data.skills)
            case CapabilityOpened():
                shown.opened.add(data.name)
                kept = {
                    name: each for name, each in shown.tools.items() if each[0].name != data.name
                }
                shown.tools = kept | {tool.name: (data, tool) for tool in data.contents.tools}
