"""The commands about workers' patches and what waits for a person."""

from typing import TYPE_CHECKING, Any

import click

from hive.cli.command import FAILED, Invocation, command, session_argument, session_option
from hive.cli.terminal import say, tell
from hive.text.format import counted, indented, one_line

if TYPE_CHECKING:
    from hive.sessions.results import Json

OUTPUT_LINES = 12

_reason_option = click.option(
    "--reason", default="", metavar="TEXT", help="Recorded, and told to a bee."
)


@command()
@session_argument
async def patches(invocation: Invocation, session: str | None) -> None:
    """Show what the workers made: each patch's verdict, advice, evidence and diff."""
    from hive.commands import patches

    project = invocation.project()
    async with project.open() as log:
        result = await patches.patches(log, session, project.repository)
    invocation.print(
        result, lambda _: say("\n\n".join(map(_in_full, result["patches"])) or "No patch.")
    )


def _in_full(patch: "Json") -> str:
    marks = [patch["verdict"] or "no verdict", patch["phase"], patch["bee"]]
    marks += [word for word in ("chosen", "applied") if patch[word]]
    notes = [f"Task: {one_line(patch['task'], 200)}", patch["reason"], patch["advice"]]
    if patch["flagged"]:
        notes.append(f"FLAGGED: it rests on {', '.join(patch['flagged'])}, which no longer stands.")
    if patch["evidence"]:
        notes.append(f"Evidence {patch['evidence']}:")
    for check in patch["checks"]:
        tail = "\n".join(check["output"].splitlines()[-OUTPUT_LINES:])
        notes.append(indented(f"$ {check['command']}\n{tail}\n[exit code {check['exit_code']}]"))
    head = f"{patch['id']}  {', '.join(marks)}"
    return "\n".join([head, indented("\n".join(filter(None, notes))), "", patch["diff"]]).rstrip()


@command(drives=True)
@click.argument("patch", required=False)
@session_option
@click.option("--force", is_flag=True, help="Apply a patch that has not passed.")
async def apply(invocation: Invocation, patch: str | None, session: str | None, force: bool) -> int:
    """Put a patch into your checkout, or with none named, all that passed together."""
    from hive.commands import patches

    project = invocation.project()
    async with project.open() as log:
        result = await patches.apply(log, project.checkout, patch, session, force=force)
    invocation.print(result, _say_applied)
    if result["flagged"]:
        tell(f"hive: it rests on {', '.join(result['flagged'])}, which no longer stands. Check it.")
    return FAILED if result["conflicts"] else 0


def _say_applied(result: "Json") -> None:
    names = ", ".join(result["patches"])
    if result["conflicts"]:
        say(f"Nothing was applied. {names} conflicts with your checkout:")
        say(
            indented(
                "\n".join("{path}: {reason}".format(**each) for each in result["conflicts"]), "  "
            )
        )
    elif result["already"]:
        say(f"Your checkout already has {names}.")
    else:
        say(f"Applied {names} to {counted(len(result['changed']), 'file')}, and staged nothing:")
        say(indented("\n".join(result["changed"]), "  "))


@command()
@click.argument("id", required=False)
@session_option
@_reason_option
@click.option(
    "--evidence", metavar="HASH", help="Approve a patch only if this is still its evidence."
)
async def approve(invocation: Invocation, **options: Any) -> None:
    """Say yes to a bee's call (A1) or a patch (P1), or to the one thing that waits."""
    await _answer(invocation, yes=True, **options)


@command()
@click.argument("id", required=False)
@session_option
@_reason_option
async def deny(invocation: Invocation, **options: Any) -> None:
    """Say no to a bee's call (A1) or a patch (P1), or to the one thing that waits."""
    await _answer(invocation, yes=False, **options)


async def _answer(
    invocation: Invocation, id: str | None, session: str | None, **answer: Any
) -> None:
    from hive.commands import approvals

    async with invocation.project().open() as log:
        result = await approvals.answer(log, id, session, **answer)
    invocation.print(result, _say_answered)


def _say_answered(result: "Json") -> None:
    word = "Approved" if result["approved"] else "Denied"
    say(f"{word} {result['session']}:{result['id']}:\n{indented(result['about'])}")
    if not result["live"]:
        say(f"Go on with `hive resume {result['session']}`.")


COMMANDS = [patches, apply, approve, deny]
