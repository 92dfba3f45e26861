"""Renders the queen's tool calls and their results in a few lines each."""

import re
from contextlib import suppress

from rich.console import Group, RenderableType
from rich.text import Text

from agents.patches.patches import PatchStore
from agents.registry import TOOLS
from hive.cli.chat.scrollback import clipped, with_prefix
from hive.text.events import call_summary
from hive.text.format import counted, one_line
from store.errors import HiveError
from store.events.bee import ToolCalled, ToolReturned
from store.events.event import Payload

MAX_DIFF_LINES = 12
MAX_OUTPUT_LINES = 4
MAX_LINE_LENGTH = 400
MAX_DIFF_SIZE = 20_000
_EDITING_TOOLS = {name for name, tool in TOOLS.items() if tool.edits_files}

_MARGIN = "    "
_DIFF_STYLES = {"+": "green", "-": "red", " ": "dim"}
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_FILE_SHOWING_TOOLS = {name for name, tool in TOOLS.items() if tool.shows_files}


def render_call(call: ToolCalled, result: ToolReturned, diff: str) -> RenderableType:
    """Return a heading for the call, with its error, line count, diff or last lines of output."""
    if result.outcome != "ok":
        why = with_prefix(_MARGIN, one_line(result.text, MAX_LINE_LENGTH), "yellow")
        return Group(_heading(call, "✗", "yellow"), why)
    if call.tool in _FILE_SHOWING_TOOLS:
        size = counted(len(result.text.splitlines()), "line")
        return Group(_heading(call, "●", "green").append(f"  {size}", "dim"))
    has_failed = isinstance(result.data, dict) and bool(result.data.get("exit_code"))
    heading = _heading(call, "●", "red" if has_failed else "green")
    return Group(heading, *(_diff(diff) or _output(result)))


async def diff_of(data: Payload, git: PatchStore) -> str:
    """Return the diff that an edit made, or an empty string for any other event.

    It comes from git, because the call's arguments may hold only parts of lines.
    """
    if (
        isinstance(data, ToolReturned)
        and data.tool in _EDITING_TOOLS
        and data.change
        and data.change.paths
    ):
        # An imported session has no files.
        with suppress(HiveError):
            after = data.change.after or data.change.tree
            return await git.diff(data.change.before, after, MAX_DIFF_SIZE)
    return ""


def _heading(call: ToolCalled, mark: str, style: str) -> Text:
    arguments = call.arguments
    if isinstance(arguments, dict) and call.tool in _EDITING_TOOLS:
        arguments = str(arguments.get("path", ""))
    about = one_line(call_summary("", arguments), MAX_LINE_LENGTH)
    heading = clipped("").append(f"{mark} ", style).append(one_line(call.tool), "bold")
    return heading.append(f" {about}")


def _diff(diff: str) -> list[Text]:
    """Return the changed lines of one file, with their numbers and one line on either side."""
    rows: list[tuple[str, int, str]] = []
    old = new = 0
    for line in diff.split("\n"):
        if hunk := _HUNK.match(line):
            old, new = map(int, hunk.groups())
        elif (old or new) and (sign := line[:1]) in _DIFF_STYLES:
            rows.append((sign, old if sign == "-" else new, line[1:].removesuffix("\r")))
            old, new = old + (sign != "+"), new + (sign != "-")
    near = [
        row
        for place, row in enumerate(rows)
        if any(sign != " " for sign, _, _ in rows[max(0, place - 1) : place + 2])
    ]
    shown = [
        _line(f"{number:>3} {sign} {text}", _DIFF_STYLES[sign])
        for sign, number, text in near[:MAX_DIFF_LINES]
    ]
    return shown + [_line("  …")] * (len(near) > MAX_DIFF_LINES)


def _output(result: ToolReturned) -> list[Text]:
    lines = [line for line in result.text.splitlines() if line.strip()]
    shown = [_line(each) for each in lines[-MAX_OUTPUT_LINES:]]
    if (earlier := len(lines) - MAX_OUTPUT_LINES) > 0:
        shown.insert(0, _line(f"… {counted(earlier, 'earlier line')}"))
    if result.change and (paths := sorted({*result.change.paths, *result.change.ignored})):
        shown.append(_line(f"changed {', '.join(paths)}", "cyan"))
    return shown


def _line(text: str, style: str = "dim") -> Text:
    return clipped(_MARGIN + text[:MAX_LINE_LENGTH].expandtabs(4), style)
