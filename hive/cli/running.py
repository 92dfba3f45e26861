"""The commands that set a swarm going: run, demo, resume and fork."""

import shlex
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hive.cli.command import FAILED, STOPPED, Invocation, command, session_argument
from hive.cli.options import framing_of, given, judge_option, settings_options
from hive.cli.terminal import say, say_json, tell
from hive.wording import one_line, spend

if TYPE_CHECKING:
    from hive.launch import Start
    from hive.results import Report
    from hive.site import Site


@command(drives=True)
@click.argument("goal", default="")
@click.option(
    "-p",
    "--playbook",
    metavar="NAME|PATH",
    help="investigate, triage, fix, review, race or your own.",
)
@click.option(
    "--bee", "foci", multiple=True, metavar="FOCUS", help="One bee's focus. Skips planning."
)
@click.option(
    "--fresh",
    "reuse",
    flag_value=False,
    default=None,
    help="Reuse no finding of an earlier session.",
)
@settings_options
async def run(
    invocation: Invocation, goal: str, playbook: str | None, foci: tuple[str, ...], **flags: Any
) -> int:
    """Launch a swarm. With no goal, explain why the tests fail, which needs no model."""
    from hive import launch

    site, framing = invocation.site(), framing_of(flags)
    report = await _drive(
        site, lambda view: launch.run(site, goal, playbook, foci, given(flags), view, framing)
    )
    return _conclude(invocation, report)


@command(drives=True)
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@judge_option
async def demo(invocation: Invocation, folder: Path | None, **flags: Any) -> int:
    """Build a small sample repository, in FOLDER or a temporary one, and triage it."""
    from hive import launch, sample
    from hive.site import Site
    from store.errors import InputError

    folder = invocation.folder / (folder or Path(tempfile.mkdtemp(prefix="hive-demo-"), "shop"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Name a new one.")
    folder.mkdir(parents=True, exist_ok=True)
    sample.build(folder)
    store = invocation.store and (invocation.folder / invocation.store).resolve()
    site, settings = Site.find(folder, store), given(flags) | {"test_command": sample.TEST_COMMAND}
    tell(f"Built a sample repository with failing tests in {site.folder}.")
    report = await _drive(site, lambda view: launch.run(site, "", "triage", (), settings, view))
    code = _conclude(invocation, report, repository=str(site.folder))
    prefix = shlex.join(
        ["hive", "-C", str(site.folder), *(["--store", str(store)] if store else [])]
    )
    tell("\nLook closer:")
    why = [f"why {each['id']}" for each in report["findings"][-1:]]
    for words in ("board --all", *why, "log --type correction", "replay"):
        tell(f"  {prefix} {words}")
    return code


@command(drives=True)
@session_argument
@settings_options
async def resume(invocation: Invocation, session: str | None, **flags: Any) -> int:
    """Go on with a session that was interrupted, killed, failed or ran out of budget."""
    from hive import launch

    site, framing = invocation.site(), framing_of(flags)
    start = partial(launch.resume, site, session, given(flags), framing=framing)
    return await go_on(invocation, start, is_chat=await launch.is_chat(site, session))


@command(drives=True)
@session_argument
@click.option("--at", required=True, metavar="SEQ", help="The last event that the fork shares.")
@click.option("--instruction", metavar="TEXT", help="Told to the queen and every bee at work.")
@click.option("--retract", metavar="FINDING", help="A finding to withdraw in the fork.")
@settings_options
async def fork(
    invocation: Invocation,
    session: str | None,
    at: str,
    instruction: str | None,
    retract: str | None,
    **flags: Any,
) -> int:
    """Start a new session from any event of another, with the bees' files as they were."""
    from hive import launch

    site, framing = invocation.site(), framing_of(flags)
    changes = launch.Changes(given(flags), instruction, retract, framing)
    start = partial(launch.fork, site, session, at, changes)
    return await go_on(invocation, start, is_chat=await launch.is_chat(site, session, at))


def has_terminal(invocation: Invocation) -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and not invocation.json


async def go_on(invocation: Invocation, start: "Start", *, is_chat: bool) -> int:
    """A chat goes on as a chat where there is a terminal for it."""
    if not is_chat:
        return _conclude(invocation, await _drive(invocation.site(), start))
    if has_terminal(invocation):
        from hive.cli.talk import converse

        return await converse(invocation.site(), start)
    return await _reply_once(invocation, start)


async def _reply_once(invocation: Invocation, start: "Start") -> int:
    """With no live view, since that is a person, for whom a chat would wait without end."""
    from hive.cli.progress import Lines
    from hive.inspection import report_of

    session = await start(Lines())
    report, reply = report_of(session, invocation.site().repository), session.steering.reply
    if invocation.json:
        say_json(report)
    elif reply and reply.status == "done" and not session.steering.is_engaged:
        say(reply.text)
    return _exit_code(report)


async def _drive(site: "Site", start: "Start") -> "Report":
    from hive.cli.progress import watching
    from hive.inspection import report_of

    with watching() as view:
        session = await start(view)
    return report_of(session, site.repository)


def _conclude(invocation: Invocation, report: "Report", **more: str) -> int:
    invocation.print({**report, **more}, lambda _: say_report(report))
    return _exit_code(report)


def _exit_code(report: "Report") -> int:
    """Also tell the user what is left to do."""
    session, status = report["session"], report["status"]
    if status == "failed":
        tell(f"hive: {one_line(report['reason'], 400)}")
    elif status == "stopped":
        tell(f"hive: {report['reason']} {_remedy(report)} `hive resume {session}`.")
    elif any(patch["verdict"] == "pass" and not patch["applied"] for patch in report["patches"]):
        tell("See the patches with `hive patches`, and take them with `hive apply`.")
    return {"failed": FAILED, "stopped": STOPPED}.get(status, 0)


def _remedy(report: "Report") -> str:
    if report["approvals"] or any(each["phase"] == "awaiting_human" for each in report["patches"]):
        return "Answer with `hive approve` or `hive deny`, then"
    return "Give a higher one to" if "budget" in report["reason"] else "Try again with"


def say_report(report: "Report") -> None:
    say(report["report"])
    say(f"\nSession {report['session']}: {report['status']}; {spend(report['usage'])}.")


COMMANDS = [run, demo, resume, fork]
