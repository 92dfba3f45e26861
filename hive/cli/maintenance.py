"""The commands that maintain the store: verify, rebuild, export, import and prune."""

from pathlib import Path

import click

from hive.cli.command import Invocation, command, session_argument
from hive.cli.exit_codes import FAILED
from hive.cli.terminal import print_out
from hive.commands import maintenance
from hive.config.settings import parse_duration
from hive.sessions.results import Json
from hive.text.format import counted
from store.errors import InputError


@command(
    json_keys="{ok, sessions, events, lesson_events, faults: [{session?, lessons?, seq, problem}]}"
)
@session_argument
async def verify(invocation: Invocation, session: str | None) -> int:
    """Check the hashes, and name the first bad event.

    With no SESSION, this checks every session and the lessons. In the JSON, a fault in the lessons
    has `lessons`, the path of their store, in place of `session`.
    """
    async with invocation.project().open() as log:
        result = await maintenance.verify(log, session)
    invocation.print(result, _print_verified)
    return 0 if result["ok"] else FAILED


def _print_verified(result: Json) -> None:
    for fault in result["faults"]:
        where = "Session {session}" if "session" in fault else "The lessons in {lessons}"
        print_out((where + ": event {seq} {problem}.").format(**fault))
    if result["ok"]:
        events = counted(result["events"], "event")
        sessions = counted(result["sessions"], "session")
        lessons = (
            f", and {result['lesson_events']:,} of lessons" if result.get("lesson_events") else ""
        )
        print_out(f"Intact: {events} in {sessions}{lessons}.")


@command(json_keys="{sessions, lessons}")
async def rebuild(invocation: Invocation) -> None:
    """Rebuild the store's caches from the events."""
    async with invocation.project().open() as log:
        result = await maintenance.rebuild(log)
    lessons = counted(result.get("lessons", 0), "lesson")
    rebuilt = f"{counted(result['sessions'], 'session')} and {lessons}"
    invocation.print(result, lambda _: print_out(f"Rebuilt {rebuilt}."))


@command(json_keys=None)
@session_argument
@click.option(
    "--forks/--no-forks",
    default=True,
    help="Include the session's forks (the default), or leave them out.",
)
async def export(invocation: Invocation, session: str | None, forks: bool) -> None:
    """Write a session to standard output as JSON Lines.

    The file is self-contained, and `hive import` reads it.
    """
    async with invocation.project().open() as log:
        async for line in maintenance.export(log, await log.resolve(session), forks=forks):
            click.echo(line)


@command("import", json_keys="{session, events, added, damage}")
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--partial", is_flag=True, help="Import the valid part of a damaged file.")
async def import_(invocation: Invocation, file: Path, partial: bool) -> None:
    """Add an exported session to the store.

    Nothing in the file is run. If FILE is -, standard input is read.
    """
    path = "-" if str(file) == "-" else invocation.folder / file
    try:
        opened = click.open_file(path, "rb")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    with opened:
        result = await maintenance.import_(invocation.project(), opened, partial=partial)
    invocation.print(result, _print_imported)


def _print_imported(result: Json) -> None:
    for session, added in result["added"].items():
        print_out(
            f"Session {session}: "
            + (f"{counted(added, 'event')} added." if added else "already here.")
        )
    if result["damage"]:
        print_out(f"The rest was left out, from {result['damage']}.")


@command(json_keys="{pruned, forks_kept, lessons_kept, freed_bytes}")
@click.argument("sessions", nargs=-1)
@click.option(
    "--older-than",
    type=parse_duration,
    metavar="SPAN",
    help="Delete sessions at least this old, as in 30d.",
)
@click.option("--all", "everything", is_flag=True, help="Delete every session that is not running.")
async def prune(
    invocation: Invocation, sessions: tuple[str, ...], older_than: float | None, everything: bool
) -> None:
    """Delete sessions, but keep their lessons.

    This also clears what killed runs left behind. With no SESSIONS and no option, it does only
    that.
    """
    project = invocation.project()
    async with project.open() as log:
        result = await maintenance.prune(
            project, log, sessions, older_than=0 if everything else older_than
        )
    invocation.print(result, _print_pruned)


def _print_pruned(result: Json) -> None:
    pruned = ", ".join(result["pruned"]) or "no session"
    print_out(f"Deleted {pruned}, and freed {result['freed_bytes'] / 1e6:.1f} MB.")
    if kept := ", ".join(result["forks_kept"]):
        print_out(f"Forks keep the events that they share. To erase those too, prune: {kept}")
    if kept := ", ".join(result.get("lessons_kept", ())):
        print_out(f"Their lessons stay, unless you use `hive lessons erase`: {kept}")
