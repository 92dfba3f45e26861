"""The types of results that commands print with `--json` and the Python API returns."""

from typing import Any, NotRequired, TypedDict

from store.projections.finding import FindingJson

Json = dict[str, Any]


class Report(TypedDict):
    """A session's outcome. `report` is the text, and `reason` says why it failed or stopped."""

    session: str
    status: str
    reason: str
    report: str
    findings: list[FindingJson]
    patches: list[Json]
    approvals: list[dict[str, str]]
    """The tool calls that are waiting for approval."""
    usage: Json
    usage_by_actor: Json
    """The same for each bee, the queen and the board manager."""


class DemoReport(Report):
    repository: str
    """The folder of the sample repository."""


class Findings(TypedDict):
    """A session's board."""

    session: str
    findings: list[FindingJson]


class Amendment(TypedDict):
    """The result of retracting or restoring a finding."""

    session: str
    finding: str
    text: str
    status: str
    affected: list[FindingJson]
    """The other findings whose status changed with it."""
    holders: list[str]
    """The bees that wrote, received or read it."""
    patches: list[str]
    """The patches that are flagged because of this finding."""
    copies: list[str]
    """Its copies in later sessions, as `SESSION:F1`, which changed with it."""
    lessons: list[str]
    """The lessons drawn from it that were retired, or brought back."""
    live: bool
    """Whether the session is running."""
    resumable: bool
    """Whether resuming the session would have a model revise its result."""


class CheckResult(TypedDict):
    """The result of running one finding's check again."""

    finding: str
    holds: bool | None
    """None if the check was not run, and `output` then says why."""
    command: str
    missing: list[str]
    """The quotes that the output no longer has."""
    output: str


class Checks(TypedDict):
    """The result of `hive check`."""

    session: str
    checks: list[CheckResult]


class Why(TypedDict):
    """A finding with its verdicts, its links to other findings and its events."""

    session: str
    finding: FindingJson
    published: bool
    verdicts: list[Json]
    rests_on: list[FindingJson]
    dependents: list[FindingJson]
    relations: list[Json]
    holders: dict[str, str]
    """Each bee that wrote or received it, with the status that the bee was last told."""
    history: list[Json]


class Replay(TypedDict):
    """Whether a session's record is intact, and whether today's code decides the same."""

    session: str
    intact: bool
    """The hash chain holds, every projection folds, and every request matches its digest."""
    damage: Json | None
    """If the record is not intact, the `seq` of the first bad event and its `problem`."""
    recorded_by: str | None
    """The release that recorded the last event that was replayed."""
    same_rules: bool
    """That release had today's version of the decision rules, so it should replay identically."""
    checked: int
    """How many events are intact."""
    requests: int
    """How many model requests were rebuilt."""
    identical: bool
    """Today's code makes the same decisions."""
    events: int
    """How many events were replayed before the first divergence."""
    reworded: int
    """How many of those today's code would word differently."""
    divergence: Json | None
    """Where they first differ: the `seq`, the `expected` and `got` events, and the `reason`."""
    verdicts: NotRequired[Json]
    """With a judge: how many were `asked` and `unanswered`, and those that `changed`."""
