"""Formats findings and other text for a model, quoted so that it is not read as instructions."""

from collections.abc import Iterable, Mapping

from store.events.finding import FindingCheck
from store.projections.finding import Finding

MAX_SUMMARY_CHARACTERS = 400
MAX_QUOTE_CHARACTERS = 1200


def describe_findings(findings: Iterable[Finding]) -> str:
    """Describe findings in full. A check that several of them share is written out once."""
    first: dict[FindingCheck | None, str] = {}
    parts = []
    for finding in findings:
        parts.append(describe_finding(finding, first.get(finding.note.check)))
        first.setdefault(finding.note.check, finding.id)
    return "\n\n".join(parts)


def describe_finding(finding: Finding, same_check_as: str | None = None) -> str:
    """Describe a finding in full: its author, grade, status, text, check and evidence."""
    note, lines = finding.note, [finding.note.text]
    if note.check and same_check_as:
        lines.append(f"Check: that of {same_check_as}")
    elif check := note.check:
        place = f" at {check.commit[:12]}" if check.commit else " with edits" * bool(check.edits)
        lines.append(f"Check{place}: {_clipped(check.command, MAX_QUOTE_CHARACTERS)}")
    for quote in note.evidence:
        if quote.source:
            found = f"`{quote.search}` finds nothing" if quote.search else quote.text
            lines.append(f"Evidence: {_clipped(found, MAX_QUOTE_CHARACTERS)}")
    return f"{_heading(finding)}:\n" + quoted("\n".join(lines))


def summary_line(finding: Finding) -> str:
    """Describe a finding in one line, without its evidence."""
    text = " ".join(finding.note.text.split())
    return f"{_heading(finding)} > {_clipped(text, MAX_SUMMARY_CHARACTERS)}"


def quoted(text: str) -> str:
    """Put `> ` before every line, so that a bee's text cannot pass for hive's or the user's."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def quoted_parts(parts: Mapping[str, str]) -> str:
    """Quote each text under its title, and leave out the empty ones."""
    return "\n\n".join(f"{title}:\n{quoted(text)}" for title, text in parts.items() if text)


def reason_of(finding: Finding) -> str:
    """Return why a finding is not active, as one line, since it may contain a bee's text."""
    return " ".join((finding.reason or "").split())


def _heading(finding: Finding) -> str:
    marks = [f"by {finding.note.bee}", finding.note.label, *filter(None, [finding.priority])]
    if finding.reason:
        marks.append(f"{finding.status}: {reason_of(finding)}")
    return f"{finding.id} ({', '.join(marks)})"


def _clipped(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size]}…"
