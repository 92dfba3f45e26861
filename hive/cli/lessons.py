"""The `lessons` commands."""

import click

from hive.cli.command import Invocation, command, json_option
from hive.cli.group import LazyGroup
from hive.cli.options import judge_option
from hive.cli.terminal import print_err, print_out, print_table
from hive.commands import lessons as operations
from hive.sessions.project import Project
from hive.sessions.results import Json
from hive.text.events import verdict_summary
from hive.text.format import indented

_active_option = click.option("--active", is_flag=True, help="Leave out the retired lessons.")

_LESSON_KEYS = (
    "{id, text, status, scope, author, origin, added, source: {session, seq, pruned}, findings, "
    "replaces, replaced_by, set_aside_by, reason, use: {recalled, followed, ignored, repeated}, "
    "history?}"
)

_ORIGINS = {
    "command": "added by you",
    "message": "said by you",
    "remember": "claimed by {author}",
    "reply": "claimed by {author}",
    "outcome": "drawn from the calls of {author}",
}


def _project(invocation: Invocation) -> Project | None:
    """Return None outside a repository, where only the user-wide lessons are available."""
    return invocation.project() if invocation.store or invocation.checkout() else None


@command("list", read_only=True, json_keys="{lessons}")
@_active_option
async def list_(invocation: Invocation, active: bool) -> None:
    """List the lessons, with their sources and use.

    This is what `hive lessons` alone does. A lesson's status is active or retired.
    """
    result = await operations.listing(_project(invocation), only_active=active, warn=print_err)
    nothing = "There are no lessons yet. State a rule in a session, or use `hive lessons add`."
    invocation.print(result, lambda _: print_out(_lessons_text(result) or nothing))


@command(read_only=True, json_keys="{lessons}")
@click.argument("words", nargs=-1, required=True)
async def search(invocation: Invocation, words: tuple[str, ...]) -> None:
    """List the 20 active lessons that match best."""
    result = await operations.listing(_project(invocation), " ".join(words) or " ", warn=print_err)
    invocation.print(
        result, lambda _: print_out(_lessons_text(result) or "No active lesson matches.")
    )


@command(read_only=True, json_keys=_LESSON_KEYS)
@click.argument("lesson")
async def show(invocation: Invocation, lesson: str) -> None:
    """Print a lesson with its history."""
    invocation.print(await operations.show(_project(invocation), lesson), _print_history)


@command(json_keys="{lesson, added, replaced}")
@click.argument("text")
@click.option("--user", "user_wide", is_flag=True, help="Add it for all your repositories.")
@click.option(
    "--replaces", multiple=True, metavar="LESSON", help="Replace this lesson. This can be repeated."
)
@judge_option
async def add(
    invocation: Invocation, text: str, user_wide: bool, replaces: tuple[str, ...], judge: str | None
) -> None:
    """Add a lesson in your own words.

    It replaces any lesson that it restates or contradicts.
    """
    project = _project(invocation) if user_wide else invocation.project()
    result = await operations.add(
        project, text, user_wide=user_wide, replaces=replaces, judge=judge, warn=print_err
    )
    invocation.print(result, _print_added)


@command(json_keys=_LESSON_KEYS)
@click.argument("lesson")
@click.option("--reason", default="", metavar="TEXT", help="Record why.")
async def retire(invocation: Invocation, lesson: str, reason: str) -> None:
    """Stop giving a lesson to bees.

    It stays in the store, and `hive lessons restore` brings it back.
    """
    result = await operations.retire(_project(invocation), lesson, reason)
    invocation.print(result, lambda _: print_out(_lesson_text(result)))


@command(json_keys=_LESSON_KEYS)
@click.argument("lesson")
async def restore(invocation: Invocation, lesson: str) -> None:
    """Bring back a retired or replaced lesson."""
    result = await operations.restore(_project(invocation), lesson)
    invocation.print(result, lambda _: print_out(_lesson_text(result)))


@command(json_keys="{erased, sessions}")
@click.argument("lesson")
async def erase(invocation: Invocation, lesson: str) -> None:
    """Permanently remove a lesson's text and history.

    Use this if it contains a secret. The sessions that still contain the text are named, so that
    you can prune them.
    """
    invocation.print(await operations.erase(_project(invocation), lesson), _print_erased)


def _lessons_text(result: Json) -> str:
    return "\n\n".join(map(_lesson_text, result["lessons"]))


def _lesson_text(lesson: Json) -> str:
    status = lesson["status"] + (f" ({lesson['reason']})" if lesson["reason"] else "")
    if lesson["set_aside_by"] and not lesson["reason"]:
        status += f" (set aside here by {lesson['set_aside_by']})"
    origin = _ORIGINS[lesson["origin"]].format(**lesson)
    if source := lesson["source"]:
        origin += f" at {_event_reference(source)}{' (pruned)' * source['pruned']}"
    if lesson["findings"]:
        origin += f", from {', '.join(lesson['findings'])}"
    if lesson["replaces"]:
        origin += f", in place of {', '.join(lesson['replaces'])}"
    use = ", ".join(f"{name} {count}" for name, count in lesson["use"].items() if count)
    head = "; ".join([status, origin, use or "not used yet"])
    return f"{lesson['id']}  {head}\n{indented(lesson['text'])}"


def _event_reference(source: Json) -> str:
    return f"{source['session']}:{source['seq']}"


def _print_history(lesson: Json) -> None:
    print_out(_lesson_text(lesson) + "\n")
    print_table([_history_row(event) for event in lesson["history"]])


def _history_row(event: Json) -> list[str]:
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
    place = _event_reference(data["source"]) if data.get("source") else ""
    return [event["time"][:19].replace("T", " "), event["actor"], place, what]


def _print_added(result: Json) -> None:
    id, replaced = result["lesson"]["id"], ", ".join(result["replaced"])
    if not result["added"]:
        print_out(f"{id} says so already.")
    else:
        print_out(f"Added {id}{f', in place of {replaced}' if replaced else ''}.")


def _print_erased(result: Json) -> None:
    print_out(f"Erased {result['erased']}.")
    if sessions := " ".join(result["sessions"]):
        print_out(f"Sessions still hold its words. To erase those too: hive prune {sessions}")


@click.group(
    cls=LazyGroup,
    sections={
        "Read": {"list": list_, "search": search, "show": show},
        "Change": {"add": add, "retire": retire, "restore": restore, "erase": erase},
    },
    invoke_without_command=True,
)
@_active_option
@json_option
@click.pass_context
def lessons(context: click.Context, active: bool, as_json: bool) -> None:
    """Manage the lessons that later sessions are given.

    L1 is a lesson of this repository, and U1 is one for all your repositories.
    """
    if not context.invoked_subcommand:
        context.invoke(list_, active=active)
