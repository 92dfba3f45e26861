"""How a model is shown words that are not its user's."""

from collections.abc import Mapping

from store.projections.finding import Finding


def described(finding: Finding) -> str:
    """Return a finding as any model reads it, with its standing and its evidence."""
    note = finding.note
    marks = [f"by {note.bee}", "verified" if note.verified else "unverified"]
    if finding.reason:
        marks.append(f"{finding.status}: {finding.reason}")
    evidence = [f"Evidence: {quote.text}" for quote in note.evidence if quote.source]
    return f"{finding.id} ({', '.join(marks)}):\n" + quoted("\n".join([note.text, *evidence]))


def quoted(text: str) -> str:
    """Mark every line, so that no words of a bee can pass for hive's own or the user's."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def quoted_parts(parts: Mapping[str, str]) -> str:
    """Quote each text under its title, and leave out the empty ones."""
    return "\n\n".join(f"{title}:\n{quoted(text)}" for title, text in parts.items() if text)
