"""What actors do in workspaces, as plain data. `host.py` runs these, here or on another machine."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from agents.core.tool import Arguments
from store.events.bee import ToolReturned
from store.events.event import Value
from store.events.finding import CheckRan, FindingCheck
from store.events.patch import PatchCollected, TrialRan, TrialStarted
from store.events.playbook import PatchLayer
from store.events.session import SessionStarted


class Start(Value):
    """The commits that a session starts from. `SessionStarted` describes them."""

    head: str
    base: str
    commits: tuple[str, str]

    @classmethod
    def of(cls, started: SessionStarted) -> "Start":
        return cls(head=started.head, base=started.base, commits=started.commits)

    @property
    def objects(self) -> set[str]:
        return {self.head, self.base, *self.commits}


class _Effect(Value):
    start: Start
    actor: str = ""
    tree: str | None = None
    """The files that it acts on, if they are not those of the start."""

    @property
    def objects(self) -> set[str]:
        """The commits and trees that it needs, beyond those of the start."""
        return set(filter(None, [self.tree, *self._more_objects()]))

    def _more_objects(self) -> Iterable[str]:
        return ()


class UseTool(_Effect):
    kind: Literal["tool"] = "tool"
    tool: str
    arguments: dict[str, JsonValue]
    is_observed: bool = False
    """It is a step of another call, so its result is not shortened."""
    commits: tuple[str, ...] = ()
    """The commits that its arguments name."""

    def _more_objects(self) -> Iterable[str]:
        return self.commits


class RunCheck(_Effect):
    kind: Literal["check"] = "check"
    check: FindingCheck


class CollectPatch(_Effect):
    kind: Literal["patch"] = "patch"
    layer: PatchLayer
    commands: tuple[str, ...]

    def _more_objects(self) -> Iterable[str]:
        return self.layer.start, self.layer.end


class RunTrial(_Effect):
    kind: Literal["trial"] = "trial"
    started: TrialStarted

    def _more_objects(self) -> Iterator[str]:
        for layer in self.started.trial.layers:
            yield from (layer.start, layer.end)
        for fault in self.started.trial.faults:
            yield from fault.check.edits or ()


Effect = Annotated[UseTool | RunCheck | CollectPatch | RunTrial, Field(discriminator="kind")]
Result = ToolReturned | CheckRan | PatchCollected | TrialRan

_RESULTS: dict[type, type[Result]] = {
    UseTool: ToolReturned,
    RunCheck: CheckRan,
    CollectPatch: PatchCollected,
    RunTrial: TrialRan,
}


def plain(arguments: Arguments) -> dict[str, JsonValue]:
    """Return a call's arguments as JSON, from which the tool builds the same ones again."""
    return arguments.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def result_from(effect: Effect, data: Any) -> Result:
    """Build an effect's result from its JSON."""
    return _RESULTS[type(effect)].model_validate(data)


def tree_of(result: Result) -> str | None:
    """Return the tree that a result names, which must be in the archive before it is recorded."""
    if isinstance(result, ToolReturned):
        return result.change.tree if result.change else None
    return None if isinstance(result, CheckRan) else result.tree


def failed(effect: Effect, reason: str, outcome: Literal["error", "unknown"] = "error") -> Result:
    """Return the result of an effect that could not be carried out."""
    match effect:
        case UseTool():
            return ToolReturned(tool=effect.tool, outcome=outcome, text=reason)
        case RunCheck():
            return CheckRan(check=effect.check, error=reason)
        case CollectPatch():
            return PatchCollected(patch=effect.layer.patch, tree=effect.layer.end, error=reason)
        case RunTrial():
            return TrialRan(trial=effect.started.trial, error=reason)
