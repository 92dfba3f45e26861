"""The commands that run a session: run, chat, resume, fork and demo."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from hive.cli import demo_repository
from hive.cli.command import Invocation, command, session_argument, verbose_option
from hive.cli.exit_codes import FAILED
from hive.cli.hints import set_place
from hive.cli.options import given_flags, judge_option, pop_frame_options, settings_options
from hive.cli.outcome import conclude, print_answer, print_next_commands, print_report
from hive.cli.progress import LineObserver
from hive.cli.terminal import print_err, print_json
from hive.commands import launch
from hive.commands import triage as triaging
from hive.commands.launch import Start
from hive.commands.queries import report_of
from hive.sessions.project import Project
from hive.sessions.results import DemoReport, Report
from hive.sessions.user_events import MAX_MESSAGE_LENGTH
from store.errors import InputError
from store.sqlite.database import StoreError

MAX_UTF8_BYTES = 4
_PATH = click.Path(path_type=Path)


@command(cancellable=True, json_keys=Report)
@click.argument("goal", default="")
@click.option(
    "-p",
    "--playbook",
    metavar="NAME|PATH",
    help="Use this playbook: investigate, triage, fix, review, race or your own.",
)
@click.option(
    "--bee",
    "foci",
    multiple=True,
    metavar="FOCUS",
    help="Start one bee with this task, and skip planning. This can be repeated.",
)
@click.option(
    "--fresh",
    "reuse",
    flag_value=False,
    default=None,
    help="Reuse no findings from earlier sessions.",
)
@settings_options
async def run(
    invocation: Invocation, goal: str, playbook: str | None, foci: tuple[str, ...], **flags: Any
) -> int:
    """Launch a swarm on a goal, or explain failing tests.

    With a GOAL the default playbook is investigate. Without one it is triage, which needs no model.
    Progress goes to standard error: a live view on a terminal, and plain lines otherwise.
    """
    project, frame_options = invocation.project(), pop_frame_options(flags)
    report = await _run_with_progress(
        invocation,
        lambda view: launch.run(
            project, goal, playbook, foci, given_flags(flags), view, frame_options
        ),
    )
    return _print_result(invocation, report)


@command(cancellable=True, json_keys=Report)
@click.argument("tests", metavar="[TEST]...", nargs=-1)
@click.option("--good", metavar="REV", help="Say that the tests passed at this revision.")
@click.option("--junit", type=_PATH, metavar="FILE", help="Explain the failures in this JUnit XML.")
@click.option("--summary", type=_PATH, metavar="FILE", help="Write the report here, as Markdown.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if a test fails, even if it is explained.")
@click.option(
    "--install", is_flag=True, help="Allow other releases of packages in a scratch folder."
)
@settings_options
async def triage(
    invocation: Invocation,
    tests: tuple[str, ...],
    good: str | None,
    junit: Path | None,
    summary: Path | None,
    exit_code: bool,
    install: bool,
    **flags: Any,
) -> int:
    """Explain why tests fail, with no model.

    A TEST is a test's name, file or folder. By default, the whole suite runs.
    """
    project, frame_options = invocation.project(), pop_frame_options(flags)
    scope = await triaging.scope(project, tests, good, junit, install=install)
    if summary:
        triaging.check_writable(summary := project.folder / summary)
    start = partial(launch.run, project, "", "triage", (), given_flags(flags))
    report = await _run_with_progress(invocation, lambda view: start(view, frame_options, scope))
    triaging.check_tests_exist(report)
    if summary:
        triaging.write_summary(summary, report)
    has_failures = any(each["cause"] for each in report["findings"])
    return _print_result(invocation, report) or (FAILED if exit_code and has_failures else 0)


@command(cancellable=True, json_keys=DemoReport)
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@judge_option
@verbose_option
async def demo(invocation: Invocation, folder: Path | None, **flags: Any) -> int:
    """Build a sample repository and triage it.

    The repository goes in FOLDER, which must be new or empty, or else in a temporary folder. No
    model is needed.
    """
    folder = invocation.folder / (folder or Path(tempfile.mkdtemp(prefix="hive-demo-"), "shop"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Name a new one.")
    folder.mkdir(parents=True, exist_ok=True)
    demo_repository.build(folder)
    store = invocation.store and (invocation.folder / invocation.store).resolve()
    invocation = replace(invocation, folder=folder, store=store)
    set_place(folder, store)
    project = invocation.project()
    settings = given_flags(flags) | {"test_command": demo_repository.TEST_COMMAND}
    print_err(f"Built a sample repository with failing tests in {project.folder}.")
    report = await _run_with_progress(
        invocation, lambda view: launch.run(project, "", "triage", (), settings, view)
    )
    return _print_result(invocation, report, repository=str(project.folder))


@command(cancellable=True, json_keys=Report)
@session_argument
@settings_options
async def resume(invocation: Invocation, session: str | None, **flags: Any) -> int:
    """Continue a session that ended early.

    This works after Ctrl-C, a crash, a failure, an answered approval or a spent budget. After a
    spent budget, pass a higher one.
    """
    project, frame_options = invocation.project(), pop_frame_options(flags)
    start = partial(
        launch.resume, project, session, given_flags(flags), frame_options=frame_options
    )
    return await _run_or_chat(invocation, start, is_chat=await launch.is_chat(project, session))


@command(cancellable=True, json_keys=Report)
@session_argument
@click.option(
    "--at", required=True, metavar="SEQ", help="Keep the events up to and including this one."
)
@click.option(
    "--instruction",
    metavar="TEXT",
    help="Tell this to the queen and every working bee in the fork.",
)
@click.option("--retract", metavar="FINDING", help="Retract this finding in the fork.")
@settings_options
async def fork(
    invocation: Invocation,
    session: str | None,
    at: str,
    instruction: str | None,
    retract: str | None,
    **flags: Any,
) -> int:
    """Start a new session from any event of another.

    Each bee gets its files as they were at that event.
    """
    project, frame_options = invocation.project(), pop_frame_options(flags)
    changes = launch.Changes(given_flags(flags), instruction, retract, frame_options)
    start = partial(launch.fork, project, session, at, changes)
    return await _run_or_chat(invocation, start, is_chat=await launch.is_chat(project, session, at))


def _has_terminal(invocation: Invocation) -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and not invocation.json


async def _run_or_chat(invocation: Invocation, start: Start, *, is_chat: bool) -> int:
    """Run a session, and return the exit code. A chat is interactive if there is a terminal."""
    if not is_chat:
        return _print_result(invocation, await _run_with_progress(invocation, start))
    if _has_terminal(invocation):
        from hive.cli.chat.app import run_chat  # Only a chat needs prompt_toolkit, which is slow.

        return await run_chat(invocation.project(), start, verbose=invocation.verbose)
    return await _reply_once(invocation, start)


async def _reply_once(invocation: Invocation, start: Start) -> int:
    """Have the queen handle one message, and print her reply.

    This uses no live view, because that counts as an interactive user, and the chat would then wait
    for the next message forever.
    """
    session = await start(LineObserver(verbose=invocation.verbose))
    report, reply = report_of(session, invocation.project().repository), session.steering.reply
    if invocation.json:
        print_json(report)
    elif reply and reply.status == "done" and not session.steering.is_engaged:
        print_answer(reply.text)
    if any(patch["verdict"] == "pass" and not patch["applied"] for patch in report["patches"]):
        print_next_commands(report)
    return conclude(report)


async def _run_with_progress(invocation: Invocation, start: Start) -> Report:
    with _progress_view(verbose=invocation.verbose) as view:
        try:
            session = await start(view)
        except StoreError as error:
            if view.has_begun and view.session.seq:
                error.add_note(f"Go on with `hive resume {view.session.id}`.")
            raise
        view.write("")
    return report_of(session, invocation.project().repository)


def _print_result(invocation: Invocation, report: Report, **more: str) -> int:
    """Print the report, with `more` added to its JSON, and return the exit code."""
    invocation.print({**report, **more}, lambda _: print_report(report))
    print_next_commands(report)
    return conclude(report)


@command(cancellable=True, json_keys=Report)
@click.argument("message", default="")
@click.option(
    "--resume",
    "session",
    is_flag=False,
    flag_value="",
    metavar="[SESSION]",
    help="Continue that chat, or the latest one.",
)
@settings_options
async def chat(invocation: Invocation, message: str, session: str | None, **flags: Any) -> int:
    """Talk with the queen, who works in your checkout.

    With no terminal, or with --json, she handles MESSAGE, or else standard input, and her reply is
    printed.
    """
    project, frame_options = invocation.project(), pop_frame_options(flags)
    if not (message.strip() or sys.stdin.isatty()):
        message = _read_piped_message()
    if session is not None:
        id = await _chat_to_resume(project, session)
        start = partial(
            launch.resume,
            project,
            id,
            given_flags(flags),
            frame_options=frame_options,
            message=message,
        )
    elif message.strip() or _has_terminal(invocation):
        start = partial(
            launch.chat, project, message, given_flags(flags), frame_options=frame_options
        )
    else:
        raise InputError('With no terminal, a chat needs a message, as in `hive chat "Why?"`.')
    return await _run_or_chat(invocation, start, is_chat=True)


def _read_piped_message() -> str:
    """Read standard input, but only enough of it to tell that a message is too long."""
    data = sys.stdin.buffer.read(MAX_UTF8_BYTES * (MAX_MESSAGE_LENGTH + 2))
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


async def _chat_to_resume(project: Project, prefix: str) -> str:
    async with project.open() as log:
        sessions = [await log.resolve(prefix)] if prefix else await log.lengths()
    for id in reversed(sessions):
        if await launch.is_chat(project, id):
            return id
    if prefix:
        raise InputError(f"Session {prefix} is no chat. Continue it with `hive resume {prefix}`.")
    raise InputError("There is no chat here yet. Start one with `hive chat`.")


@contextmanager
def _progress_view(*, verbose: bool) -> Iterator[LineObserver]:
    """Show progress as a live view on a terminal, and as plain lines otherwise."""
    if not sys.stderr.isatty():
        yield LineObserver(verbose=verbose)
        return
    from hive.cli.live_view import LiveView  # Only a terminal needs Rich, which is slow to load.

    with LiveView(verbose=verbose) as view:
        yield view
