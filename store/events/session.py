"""Events that open and close a session's epochs, and the event of a message from the user."""

from typing import Any, Literal

from pydantic import JsonValue

from store.events.bee import Tier
from store.events.capability import Inventory
from store.events.context import ContextConfig
from store.events.event import QUEEN, Payload, Value, Wording
from store.events.playbook import Playbook
from store.events.progress import SupervisionConfig

Permissions = Literal["ask", "auto", "full"]
SessionEnding = Literal["done", "failed", "stopped", "interrupted"]


class Limits(Value):
    """The session's budget. `cost` is in dollars."""

    turns: int
    tokens: int
    seconds: float
    cost: float | None = None


class Price(Value):
    """The most that a million tokens can cost, in dollars."""

    input: float
    output: float
    is_assumed: bool = False
    """The real price is unknown."""


class EpochConfig(Value):
    """The settings that affect actors' decisions, fixed for one epoch. Stored as `terms`."""

    limits: Limits
    models: dict[Tier, str] = {}
    agents: tuple[str, ...] = ()
    """The agents that play the bees in turn, where a role names none."""
    prices: dict[str, Price] = {}
    max_output: int = 8192
    max_attempts: int = 5
    max_wait: float = 600.0
    max_bees: int = 64
    max_deliveries: int = 20
    max_depth: int = 2
    permissions: Permissions = "auto"
    sandbox: str | None = None
    """The name of the sandbox that commands run in, if there is one."""
    checkout: str = ""
    """The checkout's path. What was allowed for commands in another one does not carry over."""
    network: bool = False
    attended: bool = False
    """A person is watching, so it is worth waiting for an approval."""
    test_command: str | None = None
    judge: str | None = None
    """The `judge` setting. None means the default."""
    judges: dict[str, str] = {}
    """The judge of each decision point."""
    judge_prices: dict[str, Price] = {}
    """The price of each judge that costs money or tokens."""
    points: dict[str, dict[str, JsonValue]] = {}
    """The mode and thresholds of each decision point. One that is missing is off."""
    adapt_thinking: bool = False
    """Whether `input.preflight` sets how hard the queen of a chat thinks."""
    context: ContextConfig = ContextConfig()
    windows: dict[str, int] = {}
    """Each model's context window in tokens, where it is known."""
    progress: SupervisionConfig = SupervisionConfig()
    diagnosed: tuple[str, ...] = ()
    """The file extensions that have a language server."""


class TriageScope(Value):
    """What the user told triage besides the test command."""

    tests: tuple[str, ...] = ()
    """The tests to explain, as the user named them. By default, all that fail."""
    reported: dict[str, str] | None = None
    """The tests that failed in a JUnit report, each with its error, if there is a report."""
    good: str | None = None
    """A commit at which they passed."""
    install: bool = False
    """Whether other releases of packages may be installed without asking."""


class EpochOpened(Payload):
    """Base of the events that open an epoch: the part of a session that one process runs."""

    version = 3
    """An older release takes an unknown field for damage, but a higher version for newer data."""

    hive: str
    """The release that opened the epoch."""
    decisions: int = 0
    """The version of the rules by which its actors decided. It is 0 for release 0.1.0."""
    terms: EpochConfig
    settings: dict[str, JsonValue] = {}
    """The flags given for this session, which a resume or a fork keeps."""
    inventory: Inventory = Inventory()
    constraints: tuple[str, ...] = ()
    until: str = ""
    """The condition of goal mode, if this epoch sets one."""

    @classmethod
    def upcast(cls, version: int, data: dict[str, Any]) -> dict[str, Any]:
        """Version 1 did not say which roles make patches, and had two tools that edit."""
        for role in data.get("playbook", {}).get("roles", {}).values():
            role.setdefault(
                "makes_patches", not {"edit", "write"}.isdisjoint(role.get("tools", ()))
            )
        return data


class SessionStarted(EpochOpened):
    """A run or chat began."""

    type = "session.started"

    goal: str
    playbook: Playbook
    foci: tuple[str, ...] = ()
    root: str = ""
    """The checkout that the session ran in."""
    folder: str = ""
    """The folder that the user was in, relative to `root`."""
    scope: TriageScope = TriageScope()
    head: str = ""
    base: str = ""
    """The commit that workspaces start from: `head` plus the user's uncommitted changes."""
    guidance: str = ""
    """The repository's own instructions for agents."""
    overview: str = ""
    change: str = ""
    """The change that a review is about. Its first line names it."""
    reviewed: str = ""
    """The last commit of that change, if the checkout has other files. Workspaces start from it."""

    @property
    def subject(self) -> str:
        return self.change.partition("\n")[0]

    @property
    def commits(self) -> tuple[str, str]:
        """The `HEAD` of a new workspace, and the commit that holds its files."""
        return self.reviewed or self.head, self.reviewed or self.base


class SessionResumed(EpochOpened):
    """The session was resumed."""

    type = "session.resumed"


class SessionForked(EpochOpened):
    """The session was forked from another."""

    type = "session.forked"

    parent: str
    at: int
    mid_turn: tuple[str, ...] = ()
    """The actors that were in the middle of a turn. A reply that had not come is asked for anew."""


class SessionFinished(Payload):
    """The session finished or stopped."""

    type = "session.finished"

    status: SessionEnding
    reason: Wording[str] = ""


class InstructionGiven(Payload):
    """You sent a message."""

    type = "instruction.given"

    text: str
    to: str | None = None
    """None means the queen and every bee that is still working."""
    kind: Literal["message", "report", "constraint", "lift", "until"] = "message"
    """`report` asks for a result now. The last three change the frame without asking a judge."""
    wakes: tuple[str, ...] | None = None
    """The finished bees that go back to work for a fork's instruction. None for other messages."""

    @property
    def is_for_one_bee(self) -> bool:
        return self.to not in (None, QUEEN)
