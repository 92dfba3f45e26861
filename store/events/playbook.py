"""A playbook as a session records it: whole, with every role and prompt read in."""

from typing import Literal

from pydantic import JsonValue

from store.events.event import Value

FanOut = Literal["once", "plan", "leads"]


class Role(Value):
    name: str
    prompt: str = ""
    tools: tuple[str, ...] = ()
    probe: str | None = None
    """The brain written in code that plays this role. Without one, a language model does."""


class Step(Value):
    name: str
    roles: tuple[str, ...]
    """The roles that the step's bees may have. The first is the default."""
    fan_out: FanOut = "once"
    focus: str = ""


class Playbook(Value):
    name: str
    steps: tuple[Step, ...]
    roles: dict[str, Role]
    prompts: dict[str, str]
    """The templates that every role shares, and the queen's."""
    goal: str = ""
    """Used when the user gives none."""
    queen: str | None = None
    """The role that plans and reports. Without one, the last step's results are the report."""
    settler: str | None = None
    """The role that is sent to settle a dispute. Without one, disputes stay open."""
    max_turns: int | None = None
    modes: dict[str, Literal["active", "shadow", "off"]] = {}

    @property
    def needs_model(self) -> bool:
        return any(role.probe is None for role in self.roles.values())


class Lead(Value):
    """Work for one bee that is yet to be spawned."""

    focus: str
    role: str | None = None
    findings: tuple[str, ...] = ()
    """Findings that the bee receives before its first turn."""
    given: JsonValue = None
    """What one probe hands to another."""
    settles: tuple[str, str] | None = None
    """The dispute that the bee is sent to settle."""
