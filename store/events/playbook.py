"""A playbook as a session records it: whole, with every role and prompt read in."""

from typing import Any, Literal

from pydantic import JsonValue, model_validator

from store.events.event import Value

CHECKOUT = "checkout"
"""Stands for a patch in the layer of what has changed in the user's checkout during a chat."""

FanOut = Literal["once", "plan", "leads"]


class Role(Value):
    name: str
    description: str = ""
    prompt: str = ""
    tools: tuple[str, ...] = ()
    probe: str | None = None
    """The brain written in code that plays this role. Without one, a language model does."""
    makes_patches: bool = False
    """Whether it has a tool that edits files. Only then are its changes kept, as a patch."""

    @model_validator(mode="before")
    @classmethod
    def _infer_makes_patches(cls, fields: Any) -> Any:
        """Release 0.1.0 did not store the field, and had just these two tools that edit."""
        if isinstance(fields, dict) and "makes_patches" not in fields:
            tools = fields.get("tools", ())
            return {**fields, "makes_patches": "edit" in tools or "write" in tools}
        return fields


class Criterion(Value):
    """Either a command, which must exit with 0, or a statement in prose for a judge."""

    command: str | None = None
    text: str | None = None
    pass_at: float | None = None
    """The probability from which a judge's support passes the text without a person."""

    @property
    def wording(self) -> str:
        return self.text or f"`{self.command}` exits with 0"


class Step(Value):
    name: str
    roles: tuple[str, ...] = ()
    """The roles that its bees may have, the default first. With none, it only checks patches."""
    after: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """The steps in `after`, and all those before them."""
    fan_out: FanOut = "once"
    foci: tuple[str, ...] = ()
    plan: str = "plan"
    """The prompt with which the queen plans the step."""
    takes_foci: bool = False
    criteria: tuple[Criterion, ...] = ()
    keep: Literal["all", "best"] = "all"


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
    delegates: tuple[str, ...] = ()
    """The roles that `delegate` may start, the default first."""
    reviews: bool = False
    """Its subject is a change, and its findings are ranked."""
    converses: bool = False
    """The queen talks with the user and works in the checkout. It has no steps."""
    max_turns: int | None = None
    modes: dict[str, Literal["active", "shadow", "off"]] = {}

    @property
    def needs_model(self) -> bool:
        return any(role.probe is None for role in self.roles.values())

    @property
    def may_end_early(self) -> bool:
        """Only a plain question can be answered before its bees have finished."""
        changes_code = any(role.makes_patches for role in self.roles.values())
        return bool(self.queen) and len(self.steps) == 1 and not (changes_code or self.reviews)

    @property
    def foci_step(self) -> Step | None:
        """The step whose bees `--bee` names."""
        planned = (step for step in self.steps if step.fan_out == "plan")
        return next((step for step in self.steps if step.takes_foci), next(planned, None))

    def step(self, name: str | None) -> Step | None:
        return next((step for step in self.steps if step.name == name), None)


class PatchLayer(Value):
    """One revision of a patch: the git trees before and after it."""

    patch: str
    start: str
    end: str


class BaseState(Value):
    """What a bee's workspace starts from, if not the user's checkout alone."""

    tree: str | None = None
    layers: tuple[PatchLayer, ...] = ()

    @property
    def patches(self) -> list[str]:
        return [layer.patch for layer in self.layers if layer.patch != CHECKOUT]

    @property
    def checkout(self) -> str | None:
        """The user's files under those patches, if they are not those that the session began on."""
        return next((layer.end for layer in self.layers if layer.patch == CHECKOUT), None)


class TaskSpec(BaseState):
    """Work for one bee that is yet to be spawned."""

    focus: str
    role: str | None = None
    step: str | None = None
    """None for a delegated task or a dispute."""
    depth: int = 1
    findings: tuple[str, ...] = ()
    """Findings that the bee receives before its first turn."""
    given: JsonValue = None
    """What one probe hands to another."""
    settles: tuple[str, str] | None = None
    """The dispute that the bee is sent to settle."""
