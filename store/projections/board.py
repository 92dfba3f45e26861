"""The shared board: findings, their statuses and relations, and which bee knows of which.

A bee *holds* a finding once it has written, received or read it. When the finding's status changes,
each holder is due a correction.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from store.errors import InputError
from store.events import types_of
from store.events.bee import BeeSpawned
from store.events.dispute import DisputeAnswered, DisputeDelivered, DisputeSettled, Pair
from store.events.event import Event
from store.events.finding import (
    CorrectionDelivered,
    FindingChecked,
    FindingCompared,
    FindingDelivered,
    FindingEvent,
    FindingOffered,
    FindingProposed,
    FindingPublished,
    FindingRanked,
    FindingRead,
    FindingRechecked,
    FindingRelated,
    FindingRestored,
    FindingRetracted,
    FindingStrengthened,
    FindingWithheld,
    Status,
)
from store.projections.finding import Dispute, Finding, number_of
from store.projections.graph import Graph

CITATION = re.compile(r"\bF[1-9]\d*\b")

BOARD_TYPES = types_of(FindingEvent, BeeSpawned)
"""The only events that the board needs to see."""


class Board:
    """A session's findings and disputes."""

    def __init__(self) -> None:
        self.findings: dict[str, Finding] = {}
        self.graph = Graph()
        self.disputes: dict[Pair, Dispute] = {}
        self.offers: defaultdict[str, int] = defaultdict(int)
        """How many findings each bee has been offered."""
        self._queued: defaultdict[str, list[Finding]] = defaultdict(list)
        self._misinformed: defaultdict[str, set[str]] = defaultdict(set)
        self._decided_by: defaultdict[str, set[str]] = defaultdict(set)

    @property
    def next_id(self) -> str:
        return f"F{len(self.findings) + 1}"

    def get(self, finding: str) -> Finding:
        if finding not in self.findings:
            last = f"The last is F{len(self.findings)}" if self.findings else "The session has none"
            raise InputError(f"There is no finding {finding}. {last}.")
        return self.findings[finding]

    def shown(self, *, retracted: bool = False) -> list[Finding]:
        """Return the published findings, without the retracted ones unless `retracted` is set."""
        published = (finding for finding in self.findings.values() if finding.published)
        return [finding for finding in published if retracted or finding.status != "retracted"]

    def with_retraction(self) -> list[Finding]:
        """Return the findings that have a retraction, whether or not they are published."""
        return [finding for finding in self.findings.values() if finding.retraction]

    def reused(self) -> list[Finding]:
        """Return the copies of earlier sessions' findings."""
        return [finding for finding in self.findings.values() if finding.note.origins]

    def causes(self) -> list[Finding]:
        """Return the findings of triage that have not been retracted."""
        return [finding for finding in self.shown() if finding.note.cause]

    def supports(self, answer: str) -> bool:
        """Whether an answer cites only active findings, and some active finding has evidence."""
        cited = (self.findings.get(each) for each in CITATION.findall(answer))
        stands = all(finding and finding.status == "active" for finding in cited)
        return stands and any(each.note.weight and each.status == "active" for each in self.shown())

    def open_disputes(self) -> list[Dispute]:
        return [dispute for dispute in self.disputes.values() if dispute.is_open]

    def deliveries_due(self, bee: str) -> list[Finding]:
        """Return the findings in a bee's inbox that it does not hold, except retracted ones."""
        queued = (finding for finding in self._queued[bee] if bee not in finding.holders)
        return [finding for finding in queued if finding.status != "retracted"]

    def corrections_due(self, bee: str) -> list[Finding]:
        """Return the findings whose status is not the one that the bee was last told."""
        return self._in_order(self._misinformed[bee])

    def bases_of(self, finding: str) -> list[Finding]:
        """Return the findings that this one builds on, at any depth."""
        return self._in_order(self.graph.reachable(finding, "below"))

    def dependents(self, finding: str) -> list[Finding]:
        """Return the findings that build on this one, at any depth."""
        return self._in_order(self.graph.reachable(finding, "above"))

    def decided_by(self, finding: str) -> set[str]:
        """Return the findings that this one has overturned or confirmed."""
        return self._decided_by.get(finding, set())

    def restatement(self, finding: Finding) -> Finding | None:
        """Return the finding that superseded this one, if it has the same text.

        Release 0.1.0 recorded better evidence for a claim in that way, so the successor counts in
        place of the original.
        """
        successor = self.findings.get(finding.superseded_by or "")
        return successor if successor and successor.note.text == finding.note.text else None

    def apply(self, event: Event) -> None:
        match data := event.data:
            case FindingProposed():
                self._add(Finding(data, event.seq, status_since=event.seq))
            case FindingEvent():
                self.amend(data, event.seq)
            case BeeSpawned():
                self._queued[data.bee] = [self.findings[each] for each in data.lead.findings]

    def amend(self, data: FindingEvent, seq: int) -> None:
        """Apply an event about an existing finding. Previews also call this, recording nothing."""
        finding = self.findings[data.finding]
        match data:
            case FindingCompared():
                finding.nearest = data.nearest
            case FindingPublished() | FindingWithheld():
                finding.published = isinstance(data, FindingPublished)
                finding.was_withheld |= not finding.published
            case FindingRanked():
                finding.priority = data.priority
            case FindingOffered():
                for bee in data.to:
                    self._queued[bee].append(finding)
                    self.offers[bee] += 1
            case FindingDelivered():
                if finding in self._queued[data.to]:
                    self._queued[data.to].remove(finding)
                finding.delivered_to.append(data.to)
                self._set_belief(data.to, finding, data.status)
            case CorrectionDelivered():
                self._set_belief(data.to, finding, data.status)
                for shown in map(self.findings.__getitem__, data.shows):
                    self._set_belief(data.to, shown, shown.holders.get(data.to, shown.status))
            case FindingRead():
                self._set_belief(data.by, finding, finding.status)
            case DisputeDelivered():
                self.disputes[data.between].asked.add(data.to)
                for side in self.disputes[data.between].sides:
                    self._set_belief(data.to, side, side.status)
            case DisputeAnswered():
                self.disputes[data.between].answers[data.by] = data
            case (
                FindingRetracted()
                | FindingRestored()
                | FindingRelated()
                | FindingStrengthened()
                | DisputeSettled()
            ):
                self._update_state(finding, data)
                self._reassess(finding, seq, data.by)
            case FindingRechecked() | FindingChecked():
                self._update_state(finding, data)
                self._reassess(finding, seq)

    def _in_order(self, findings: Iterable[str]) -> list[Finding]:
        return [self.findings[each] for each in sorted(findings, key=number_of)]

    def _update_state(self, finding: Finding, data: FindingEvent) -> None:
        match data:
            case FindingRetracted():
                finding.retraction = data
                if data.superseded_by:
                    self._decided_by[data.superseded_by].add(finding.id)
            case FindingRestored():
                finding.retraction = None
                finding.was_contested |= bool(data.by)
            case FindingStrengthened():
                self._strengthen(finding, data)
            case FindingChecked():
                finding.checked = data
            case FindingRechecked():
                finding.changed = data.changed
            case FindingRelated():
                self.graph.link(finding.id, data.relation, data.other)
                if data.relation == "contradicts":
                    self._open(Dispute((self.findings[data.other], finding)))
            case DisputeSettled():
                self.disputes[data.between].settled_on = finding
                for side in () if finding.id in data.between else data.between:
                    self.graph.link(finding.id, "settles", side)

    def _strengthen(self, finding: Finding, data: FindingStrengthened) -> None:
        finding.strengthenings.append(data)
        if data.confirmed_by:
            self._decided_by[data.confirmed_by].add(finding.id)
        if data.builds_on is not None:
            for base in finding.note.builds_on:
                self.graph.unlink(finding.id, "builds_on", base)
            for base in data.builds_on:
                self.graph.link(finding.id, "builds_on", base)

    def _add(self, finding: Finding) -> None:
        self.findings[finding.id] = finding
        for base in finding.note.builds_on:
            self.graph.link(finding.id, "builds_on", base)
        self._assess(finding)
        if not finding.note.origins:
            self._set_belief(finding.note.bee, finding, "active")

    def _open(self, dispute: Dispute) -> None:
        self.disputes[dispute.ids] = dispute
        for side in dispute.sides:
            side.disputes = [*(each for each in side.disputes if each.ids != dispute.ids), dispute]

    def _reassess(self, changed: Finding, seq: int, actor: str = "") -> None:
        """Recompute the statuses that depend on `changed`, and who is due a correction.

        The `actor` that made the change sees it in its tool result, and needs no correction.
        """
        findings = self._in_order(self._affected_by(changed))
        before = [finding.status for finding in findings]
        for finding in findings:
            self._assess(finding)
        # Whether a dispute is open depends on the statuses above, so disputes come second.
        for finding, status in zip(findings, before, strict=True):
            if finding.status == "active" and finding.opponents:
                finding.status = "disputed"
            if finding.status != status:
                finding.status_since = seq
            for holder, believed in finding.holders.items():
                knows = holder == actor and believed == status
                self._set_belief(holder, finding, finding.status if knows else believed)

    def _affected_by(self, changed: Finding) -> set[str]:
        """Return the findings whose status can depend on this one's."""
        moved = {changed.id, *self.decided_by(changed.id)}
        touched = set(moved)
        for each in moved:
            touched |= self.graph.reachable(each, "above")
            touched.update(self.graph.targets(each, "settles"))
            touched.update(id for dispute in self.findings[each].disputes for id in dispute.ids)
        return touched

    def _assess(self, finding: Finding) -> None:
        """Set a finding's status from its own state and that of the findings that it builds on."""
        finding.note = self._strengthened(finding)
        doubted_because_of: set[str] = set()
        for base in map(self.findings.__getitem__, finding.note.builds_on):
            doubted_because_of |= base.doubted_because_of
            if self._is_retracted_or_stale(base):
                doubted_because_of.add(base.id)
        # A finding is not put in doubt by having superseded one that it builds on.
        finding.doubted_because_of = frozenset(
            each for each in doubted_because_of if self.findings[each].superseded_by != finding.id
        )
        if finding.retraction:
            finding.status = "doubted" if self._lost_its_successor(finding) else "retracted"
        else:
            finding.status = (
                "doubted" if finding.is_stale or finding.doubted_because_of else "active"
            )

    def _strengthened(self, finding: Finding) -> FindingProposed:
        """Return a finding with its added evidence, except what a retracted finding added."""
        note = finding.proposed
        for each in finding.strengthenings:
            if not (each.confirmed_by and self.findings[each.confirmed_by].retraction):
                note = note.strengthened(each)
        return note

    def _is_retracted_or_stale(self, finding: Finding) -> bool:
        current = self.restatement(finding) or finding
        return bool(current.retraction or current.is_stale)

    def _lost_its_successor(self, finding: Finding) -> bool:
        """Whether the finding that superseded this one was itself retracted.

        It does not count if that successor was in turn superseded by a third finding, or for a
        guess of triage, which its own control runs refuted.
        """
        if finding.superseded_by is None or self.restatement(finding) or finding.note.cause:
            return False
        successor = self.findings[finding.superseded_by]
        return successor.retraction is not None and successor.superseded_by is None

    def _set_belief(self, bee: str, finding: Finding, believed: Status) -> None:
        """Note the status that a bee believes a finding to have."""
        finding.holders[bee] = believed
        if believed == finding.status:
            self._misinformed[bee].discard(finding.id)
        else:
            self._misinformed[bee].add(finding.id)
