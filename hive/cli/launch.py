"""The commands that set a swarm going: run, demo, resume and fork."""

import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hive.cli.command import FAILED, STOPPED, Invocation, command, session_argument
from hive.cli.options import frame_options_of, given, judge_option, settings_options
from hive.cli.terminal import say, say_json, tell
from hive.runtime.observer import RunObserver
from hive.text.format import one_line, spend
from store.errors import InputError

if TYPE_CHECKING:
    from hive.commands.launch import Start
    from hive.sessions.project import Project
    from hive.sessions.results import Report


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
    from hive.commands import launch

    project, frame_options = invocation.project(), frame_options_of(flags)
    report = await _drive(
        project,
        lambda view: launch.run(project, goal, playbook, foci, given(flags), view, frame_options),
    )
    return _conclude(invocation, report)


@command(drives=True)
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@judge_option
async def demo(invocation: Invocation, folder: Path | None, **flags: Any) -> int:
    """Build a small sample repository, in FOLDER or a temporary one, and triage it."""
    from hive.cli import demo
    from hive.commands import launch
    from hive.sessions.project import Project
    from store.errors import InputError

    folder = invocation.folder / (folder or Path(tempfile.mkdtemp(prefix="hive-demo-"), "shop"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Name a new one.")
    folder.mkdir(parents=True, exist_ok=True)
    demo.build(folder)
    store = invocation.store and (invocation.folder / invocation.store).resolve()
    project, settings = (
        Project.find(folder, store),
        given(flags) | {"test_command": demo.TEST_COMMAND},
    )
    tell(f"Built a sample repository with failing tests in {project.folder}.")
    report = await _drive(
        project, lambda view: launch.run(project, "", "triage", (), settings, view)
    )
    code = _conclude(invocation, report, repository=str(project.folder))
    prefix = shlex.join(
        ["hive", "-C", str(project.folder), *(["--store", str(store)] if store else [])]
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
    from hive.commands import launch

    project, frame_options = invocation.project(), frame_options_of(flags)
    start = partial(launch.resume, project, session, given(flags), frame_options=frame_options)
    return await go_on(invocation, start, is_chat=await launch.is_chat(project, session))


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
    from hive.commands import launch

    project, frame_options = invocation.project(), frame_options_of(flags)
    changes = launch.Changes(given(flags), instruction, retract, frame_options)
    start = partial(launch.fork, project, session, at, changes)
    return await go_on(invocation, start, is_chat=await launch.is_chat(project, session, at))


def has_terminal(invocation: Invocation) -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and not invocation.json


async def go_on(invocation: Invocation, start: "Start", *, is_chat: bool) -> int:
    """A chat goes on as a chat where there is a terminal for it."""
    if not is_chat:
        return _conclude(invocation, await _drive(invocation.project(), start))
    if has_terminal(invocation):
        from hive.cli.chat import converse

        return await converse(invocation.project(), start)
    return await _reply_once(invocation, start)


async def _reply_once(invocation: Invocation, start: "Start") -> int:
    """With no live view, since that is a person, for whom a chat would wait without end."""
    from hive.cli.progress import LineObserver
    from hive.commands.queries import report_of

    session = await start(LineObserver())
    report, reply = report_of(session, invocation.project().repository), session.steering.reply
    if invocation.json:
        say_json(report)
    elif reply and reply.status == "done" and not session.steering.is_engaged:
        say(reply.text)
    return _exit_code(report)


async def _drive(project: "Project", start: "Start") -> "Report":
    from hive.commands.queries import report_of

    with watching() as view:
        session = await start(view)
    return report_of(session, project.repository)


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


if TYPE_CHECKING:
    from hive.sessions.project import Project

LONGEST_CHARACTER = 4


@command(drives=True)
@click.argument("message", default="")
@click.option(
    "--resume",
    "session",
    is_flag=False,
    flag_value="",
    metavar="[SESSION]",
    help="Go on with that chat, or with the latest.",
)
@settings_options
async def chat(invocation: Invocation, message: str, session: str | None, **flags: Any) -> int:
    """Talk with the queen, who works in your checkout.

    With no terminal, she handles MESSAGE, or else standard input, and her reply is printed.
    """
    from hive.commands import launch

    project, frame_options = invocation.project(), frame_options_of(flags)
    if not (message.strip() or sys.stdin.isatty()):
        message = _piped()
    if session is not None:
        id = await _chat_to_resume(project, session)
        start = partial(
            launch.resume, project, id, given(flags), frame_options=frame_options, message=message
        )
    elif message.strip() or has_terminal(invocation):
        start = partial(launch.chat, project, message, given(flags), frame_options=frame_options)
    else:
        raise InputError('With no terminal, a chat needs a message, as in `hive chat "Why?"`.')
    return await go_on(invocation, start, is_chat=True)


def _piped() -> str:
    """Read no more than it takes to refuse a message that is too long."""
    from hive.sessions.user_events import LONGEST_MESSAGE

    data = sys.stdin.buffer.read(LONGEST_CHARACTER * (LONGEST_MESSAGE + 2))
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


async def _chat_to_resume(project: "Project", prefix: str) -> str:
    from hive.commands import launch

    async with project.open() as log:
        sessions = [await log.resolve(prefix)] if prefix else await log.lengths()
    for id in reversed(sessions):
        if await launch.is_chat(project, id):
            return id
    if prefix:
        raise InputError(f"Session {prefix} is no chat. Go on with it by `hive resume {prefix}`.")
    raise InputError("There is no chat here yet. Start one with `hive chat`.")


COMMANDS = [run, demo, resume, fork, chat]


@contextmanager
def watching() -> Iterator[RunObserver]:
    if not sys.stderr.isatty():
        from hive.cli.progress import LineObserver

        yield LineObserver()
        return
    from hive.cli.live_view import LiveView

    with LiveView() as view:
        yield view
