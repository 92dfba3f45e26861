"""What the Python API returns, which is what the commands print with `--json`."""

from typing import Any, NotRequired, TypedDict

from store.projections.finding import FindingJson

Json = dict[str, Any]


class Report(TypedDict):
    session: str
    status: str
    reason: str
    report: str
    findings: list[FindingJson]
    patches: list[Json]
    approvals: list[dict[str, str]]
    """The calls that wait for a person."""
    usage: Json


class DemoReport(Report):
    repository: str
    """The folder of the sample repository."""


class Findings(TypedDict):
    session: str
    findings: list[FindingJson]


class Amendment(TypedDict):
    session: str
    finding: str
    status: str
    affected: list[FindingJson]
    """The other findings whose status changed with it."""
    holders: list[str]
    patches: list[str]
    """The patches that are now flagged."""
    copies: list[str]
    """Its copies in later sessions, as `SESSION:F1`, which changed with it."""
    lessons: list[str]
    """The lessons drawn from it that were retired, or brought back."""
    live: bool


class CheckResult(TypedDict):
    finding: str
    holds: bool | None
    """None if the check was not run, and `output` then says why."""
    command: str
    missing: list[str]
    """The quotes that the output no longer has."""
    output: str


class Checks(TypedDict):
    session: str
    checks: list[CheckResult]


class Why(TypedDict):
    session: str
    finding: FindingJson
    published: bool
    verdicts: list[Json]
    rests_on: list[FindingJson]
    dependents: list[FindingJson]
    relations: list[Json]
    holders: dict[str, str]
    """Each bee that wrote or received it, with the status that the bee last heard."""
    history: list[Json]


class Replay(TypedDict):
    session: str
    intact: bool
    """The hash chain holds, every projection folds, and every request matches its digest."""
    damage: Json | None
    """If the record is not intact, the `seq` of the first bad event and its `problem`."""
    recorded_by: str | None
    """The release that recorded the last event that was replayed."""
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
    verdicts: NotRequired[Json]
