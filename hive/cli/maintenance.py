"""The commands that keep the store: verify, rebuild, export, import and prune."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from hive.cli.command import FAILED, Invocation, command, session_argument
from hive.cli.terminal import say
from hive.config.settings import seconds_in
from hive.text.format import counted
from store.errors import InputError

if TYPE_CHECKING:
    from hive.sessions.results import Json


@command()
@session_argument
async def verify(invocation: Invocation, session: str | None) -> int:
    """Check the hashes of one session, or of all and the lessons. Name the first bad event."""
    from hive.commands import maintenance

    async with invocation.project().open() as log:
        result = await maintenance.verify(log, session)
    invocation.print(result, _say_verified)
    return 0 if result["ok"] else FAILED


def _say_verified(result: "Json") -> None:
    for fault in result["faults"]:
        where = "Session {session}" if "session" in fault else "The lessons in {lessons}"
        say((where + ": event {seq} {problem}.").format(**fault))
    if result["ok"]:
        events = counted(result["events"], "event")
        sessions = counted(result["sessions"], "session")
        lessons = (
            f", and {result['lesson_events']:,} of lessons" if result.get("lesson_events") else ""
        )
        say(f"Intact: {events} in {sessions}{lessons}.")


@command()
async def rebuild(invocation: Invocation) -> None:
    """Drop every cached projection and make it again from the events."""
    from hive.commands import maintenance

    async with invocation.project().open() as log:
        result = await maintenance.rebuild(log)
    lessons = counted(result.get("lessons", 0), "lesson")
    rebuilt = f"{counted(result['sessions'], 'session')} and {lessons}"
    invocation.print(result, lambda _: say(f"Rebuilt {rebuilt}."))


@command()
@session_argument
@click.option("--forks/--no-forks", default=True, help="Whether the session's forks go with it.")
async def export(invocation: Invocation, session: str | None, forks: bool) -> None:
    """Write a session to standard output as one self-contained JSON Lines file."""
    from hive.commands import maintenance

    async with invocation.project().open() as log:
        async for line in maintenance.export(log, await log.resolve(session), forks=forks):
            click.echo(line)


@command("import")
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--partial", is_flag=True, help="Take the valid part of a damaged file.")
async def import_(invocation: Invocation, file: Path, partial: bool) -> None:
    """Add an exported session to the store. Nothing in it is run."""
    from hive.commands import maintenance

    path = "-" if str(file) == "-" else invocation.folder / file
    try:
        opened = click.open_file(path, "rb")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    with opened:
        result = await maintenance.import_(invocation.project(), opened, partial=partial)
    invocation.print(result, _say_imported)


def _say_imported(result: "Json") -> None:
    for session, added in result["added"].items():
        say(
            f"Session {session}: "
            + (f"{counted(added, 'event')} added." if added else "already here.")
        )
    if result["damage"]:
        say(f"The rest was left out, from {result['damage']}.")


@command()
@click.argument("sessions", nargs=-1)
@click.option(
    "--older-than", type=seconds_in, metavar="SPAN", help="Delete sessions this old: 30d."
)
@click.option("--all", "everything", is_flag=True, help="Delete every session that is not running.")
async def prune(
    invocation: Invocation, sessions: tuple[str, ...], older_than: float | None, everything: bool
) -> None:
    """Delete sessions, not their lessons. With none named, clear what killed runs left behind."""
    from hive.commands import maintenance

    project = invocation.project()
    async with project.open() as log:
        result = await maintenance.prune(
            project, log, sessions, older_than=0 if everything else older_than
        )
    invocation.print(result, _say_pruned)


def _say_pruned(result: "Json") -> None:
    pruned = ", ".join(result["pruned"]) or "no session"
    say(f"Deleted {pruned}, and freed {result['freed_bytes'] / 1e6:.1f} MB.")
    if kept := ", ".join(result["forks_kept"]):
        say(f"Forks keep the events that they share. To erase those too, prune: {kept}")
    if kept := ", ".join(result.get("lessons_kept", ())):
        say(f"Their lessons stay, unless you use `hive lessons erase`: {kept}")


COMMANDS = [verify, rebuild, export, import_, prune]
