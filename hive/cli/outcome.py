"""Prints how a session ended: its report, its spending and the command to run next."""

import sys
from collections.abc import Iterator

from hive.cli.exit_codes import FAILED, STOPPED
from hive.cli.hints import program
from hive.cli.terminal import print_err, print_out
from hive.sessions.results import Json, Report
from hive.text.format import counted, dollars, one_line, usage_summary

MAX_SPENDERS = 6


def print_answer(text: str) -> None:
    """Print Markdown: rendered on a terminal, and as it is otherwise."""
    if sys.stdout.isatty():
        from hive.cli.markdown import print_markdown  # Rich is slow to load.

        print_markdown(text)
    else:
        print_out(text)


def print_report(report: Report) -> None:
    """Print a report, with the session's status and spending."""
    print_answer(report["report"])
    usage = report["usage"]
    spent = f"; {usage_summary(usage)}" if _tokens(usage) or usage["cost"] else ""
    print_out(f"\n{_spend_by_bee(report)}Session {report['session']}: {report['status']}{spent}.")


def _spend_by_bee(report: Report) -> str:
    """Return a line with the biggest spenders, by cost if it is known and else by tokens."""
    is_priced = bool(report["usage"]["cost"])
    amounts = {
        actor: usage["cost"] if is_priced else _tokens(usage)
        for actor, usage in report["usage_by_actor"].items()
    }
    ranked = sorted(filter(amounts.get, amounts), key=lambda actor: -amounts[actor])
    parts = [
        f"{actor} {dollars(amounts[actor]) if is_priced else counted(amounts[actor], 'token')}"
        for actor in ranked[:MAX_SPENDERS]
    ]
    if (more := len(ranked) - MAX_SPENDERS) > 0:
        parts.append(f"and {more} more in `{program()} spend {report['session']}`")
    return f"Spend: {', '.join(parts)}.\n" if parts else ""


def _tokens(usage: Json) -> int:
    return int(usage["input_tokens"] + usage["output_tokens"])


def conclude(report: Report) -> int:
    """Say what the user can do after a run, and return the run's exit code."""
    session, status = report["session"], report["status"]
    if status == "stopped":
        resume = f"`{program()} resume {session}`"
        print_err(f"hive: {report['reason']} {_remedy(report)} {resume}.")
        return STOPPED
    if status == "failed":
        hint = f"Once that is mended, go on with `{program()} resume {session}`."
        if any(patch["verdict"] == "fail" for patch in report["patches"]):
            hint = f"`{program()} patches {session}` says why."
        print_err(f"hive: {one_line(report['reason'], 400)} {hint}")
        return FAILED
    return 0


def _remedy(report: Report) -> str:
    waiting = [each["id"] for each in report["approvals"]]
    waiting += [each["id"] for each in report["patches"] if each["phase"] == "awaiting_human"]
    if waiting:
        first, others = (
            f"{report['session']}:{waiting[0]}",
            ", likewise the others" * (len(waiting) > 1),
        )
        answers = f"`{program()} approve {first}` or `{program()} deny {first}`"
        return f"Answer with {answers}{others}, then"
    return "Give a higher one to" if "budget" in report["reason"] else "Try again with"


def print_next_commands(report: Report) -> None:
    """List the commands that act on a finished session's result."""
    if report["status"] != "stopped" and (commands := list(_next_commands(report))):
        print_err("\nNext:")
        width = max(len(words) for words, _ in commands)
        for words, purpose in commands:
            print_err(f"  {program()} {words:<{width}}  # {purpose}")


def _next_commands(report: Report) -> Iterator[tuple[str, str]]:
    session = report["session"]
    if any(patch["verdict"] == "pass" and not patch["applied"] for patch in report["patches"]):
        yield f"patches {session}", "the diffs and their proof"
        yield f"apply --session {session}", "take them; --branch NAME commits them"
    elif (findings := report["findings"]) and report["status"] == "done":
        cited = (each for each in findings if f"[{each['id']}]" in report["report"])
        yield f"why {session}:{next(cited, findings[0])['id']}", "its evidence"
        yield f"board {session} --all", "every finding"
