"""The commands about the library of lessons."""

from typing import TYPE_CHECKING

import click

from hive.cli.command import Invocation, command, json_option
from hive.cli.options import judge_option
from hive.cli.terminal import say, say_table, tell
from hive.text.format import indented

if TYPE_CHECKING:
    from hive.sessions.project import Project
    from hive.sessions.results import Json

_active_option = click.option("--active", is_flag=True, help="Leave out the retired ones.")

_ORIGINS = {
    "command": "added by you",
    "message": "said by you",
    "remember": "claimed by {author}",
    "reply": "claimed by {author}",
    "outcome": "drawn from the calls of {author}",
}


@click.group(invoke_without_command=True)
@_active_option
@json_option
@click.pass_context
def lessons(context: click.Context, active: bool, as_json: bool) -> None:
    """List, search, add and retire what later sessions are told. L1 is a lesson of this
    repository, and U1 one of yours for every repository.
    """
    context.obj.json |= as_json
    if not context.invoked_subcommand:
        context.invoke(list_, active=active)


def _project(invocation: Invocation) -> "Project | None":
    """The user-wide lessons can be reached from outside any repository."""
    return invocation.project() if invocation.store or invocation.checkout() else None


@command("list", only_reads=True)
@_active_option
async def list_(invocation: Invocation, active: bool) -> None:
    """List the lessons, with each one's source and use. This is the default."""
    from hive.commands.lessons import listing

    result = await listing(_project(invocation), only_active=active, warn=tell)
    nothing = "There are no lessons yet. State a rule in a session, or use `hive lessons add`."
    invocation.print(result, lambda _: say(_all_in_full(result) or nothing))


@command(only_reads=True)
@click.argument("words", nargs=-1, required=True)
async def search(invocation: Invocation, words: tuple[str, ...]) -> None:
    """List the active lessons that match, the best first."""
    from hive.commands.lessons import listing

    result = await listing(_project(invocation), " ".join(words) or " ", warn=tell)
    invocation.print(result, lambda _: say(_all_in_full(result) or "No active lesson matches."))


@command(only_reads=True)
@click.argument("lesson")
async def show(invocation: Invocation, lesson: str) -> None:
    """Print a lesson with all that has happened to it."""
    from hive.commands import lessons

    invocation.print(await lessons.show(_project(invocation), lesson), _say_history)


@command()
@click.argument("text")
@click.option("--user", "user_wide", is_flag=True, help="For every repository of yours.")
@click.option("--replaces", multiple=True, metavar="LESSON", help="Take this lesson's place.")
@judge_option
async def add(
    invocation: Invocation, text: str, user_wide: bool, replaces: tuple[str, ...], judge: str | None
) -> None:
    """Add a lesson in your own words. It replaces any that it restates or contradicts."""
    from hive.commands import lessons

    project = _project(invocation) if user_wide else invocation.project()
    result = await lessons.add(
        project, text, user_wide=user_wide, replaces=replaces, judge=judge, warn=tell
    )
    invocation.print(result, _say_added)


@command()
@click.argument("lesson")
@click.option("--reason", default="", help="Why, for the record.")
async def retire(invocation: Invocation, lesson: str, reason: str) -> None:
    """Stop recalling a lesson. It stays on record."""
    from hive.commands import lessons

    result = await lessons.retire(_project(invocation), lesson, reason)
    invocation.print(result, lambda _: say(_in_full(result)))


@command()
@click.argument("lesson")
async def restore(invocation: Invocation, lesson: str) -> None:
    """Bring back a lesson that was retired or replaced."""
    from hive.commands import lessons

    result = await lessons.restore(_project(invocation), lesson)
    invocation.print(result, lambda _: say(_in_full(result)))


@command()
@click.argument("lesson")
async def erase(invocation: Invocation, lesson: str) -> None:
    """Remove a lesson's words and history for good, as for a secret."""
    from hive.commands import lessons

    invocation.print(await lessons.erase(_project(invocation), lesson), _say_erased)


def _all_in_full(result: "Json") -> str:
    return "\n\n".join(map(_in_full, result["lessons"]))


def _in_full(lesson: "Json") -> str:
    status = lesson["status"] + (f" ({lesson['reason']})" if lesson["reason"] else "")
    if lesson["set_aside_by"] and not lesson["reason"]:
        status += f" (set aside here by {lesson['set_aside_by']})"
    origin = _ORIGINS[lesson["origin"]].format(**lesson)
    if source := lesson["source"]:
        origin += f" at {_place(source)}{' (pruned)' * source['pruned']}"
    if lesson["findings"]:
        origin += f", from {', '.join(lesson['findings'])}"
    if lesson["replaces"]:
        origin += f", in place of {', '.join(lesson['replaces'])}"
    use = ", ".join(f"{name} {count}" for name, count in lesson["use"].items() if count)
    head = "; ".join([status, origin, use or "not used yet"])
    return f"{lesson['id']}  {head}\n{indented(lesson['text'])}"


def _place(source: "Json") -> str:
    return f"{source['session']}:{source['seq']}"


def _say_history(lesson: "Json") -> None:
    say(_in_full(lesson) + "\n")
    say_table([_row(event) for event in lesson["history"]])


def _row(event: "Json") -> list[str]:
    from hive.text.events import verdict_summary

    data, what = event["data"], event["type"].removeprefix("lesson.")
    match what:
        case "verdict.recorded":
            what = f"compared with {data['subject']}: {verdict_summary(data)}"
        case "used":
            what = data["use"]
        case "retired":
            what = f"retired: {data['reason']}"
        case "shaken":
            retracted = ", ".join(data["retracted"])
            what = f"{retracted} retracted" if retracted else "its findings stand again"
    place = _place(data["source"]) if data.get("source") else ""
    return [event["time"][:19].replace("T", " "), event["actor"], place, what]


def _say_added(result: "Json") -> None:
    id, replaced = result["lesson"]["id"], ", ".join(result["replaced"])
    if not result["added"]:
        say(f"{id} says so already.")
    else:
        say(f"Added {id}{f', in place of {replaced}' if replaced else ''}.")


def _say_erased(result: "Json") -> None:
    say(f"Erased {result['erased']}.")
    if sessions := " ".join(result["sessions"]):
        say(f"Sessions still hold its words. To erase those too: hive prune {sessions}")


for each in (list_, search, show, add, retire, restore, erase):
    lessons.add_command(each)

COMMANDS = [lessons]
