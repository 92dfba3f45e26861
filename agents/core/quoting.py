"""How a model is shown words that are not its user's."""

from collections.abc import Iterable, Mapping

from store.events.finding import FindingCheck
from store.projections.finding import Finding

LONGEST_LINE = 400
LONGEST_QUOTE = 1200


def describe_findings(findings: Iterable[Finding]) -> str:
    """A check that several findings share is spelt out once."""
    first: dict[FindingCheck | None, str] = {}
    parts = []
    for finding in findings:
        parts.append(described(finding, first.get(finding.note.check)))
        first.setdefault(finding.note.check, finding.id)
    return "\n\n".join(parts)


def described(finding: Finding, same_check_as: str | None = None) -> str:
    """Return a finding in full, with its standing and its evidence."""
    note, lines = finding.note, [finding.note.text]
    if note.check and same_check_as:
        lines.append(f"Check: that of {same_check_as}")
    elif check := note.check:
        place = f" at {check.commit[:12]}" if check.commit else " with edits" * bool(check.edits)
        lines.append(f"Check{place}: {_clipped(check.command, LONGEST_QUOTE)}")
    for quote in note.evidence:
        if quote.source:
            found = f"`{quote.search}` finds nothing" if quote.search else quote.text
            lines.append(f"Evidence: {_clipped(found, LONGEST_QUOTE)}")
    return f"{_heading(finding)}:\n" + quoted("\n".join(lines))


def summary_line(finding: Finding) -> str:
    return f"{_heading(finding)} > {_clipped(' '.join(finding.note.text.split()), LONGEST_LINE)}"


def quoted(text: str) -> str:
    """Mark every line, so that no words of a bee can pass for hive's own or the user's."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def quoted_parts(parts: Mapping[str, str]) -> str:
    """Quote each text under its title, and leave out the empty ones."""
    return "\n\n".join(f"{title}:\n{quoted(text)}" for title, text in parts.items() if text)


def reason_of(finding: Finding) -> str:
    """Return why a finding is not active, on one line, as it may hold a bee's words."""
    return " ".join((finding.reason or "").split())


def _heading(finding: Finding) -> str:
    marks = [f"by {finding.note.bee}", finding.note.label, *filter(None, [finding.priority])]
    if finding.reason:
        marks.append(f"{finding.status}: {reason_of(finding)}")
    return f"{finding.id} ({', '.join(marks)})"


def _clipped(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size]}…"
