"""The command that takes back a chat's changes to the checkout."""

import sys
from typing import Any

import click

from hive.cli.command import Invocation, command, session_option
from hive.cli.terminal import say, tell
from hive.text.format import counted, one_line

MOST_PATHS = 20
ALL = "\nTo take that back too, name the checkpoint and pass --all."


@command()
@click.argument("checkpoint", required=False)
@click.option("--list", "listing", is_flag=True, help="List the checkpoints instead.")
@click.option("--undo", is_flag=True, help="Undo the last rewind.")
@click.option("--all", "everything", is_flag=True, help="Also what changed while commands ran.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@session_option
async def rewind(
    invocation: Invocation,
    checkpoint: str | None,
    listing: bool,
    undo: bool,
    everything: bool,
    yes: bool,
    session: str | None,
) -> None:
    """Take back what the queen of a chat changed since a CHECKPOINT, and keep your own edits."""
    from hive.commands import rewind
    from store.errors import InputError

    async def confirm(plan: dict[str, Any]) -> bool:
        if not (yes or sys.stdin.isatty()):
            raise InputError(f"This would change {_some(plan['paths'])}. Pass --yes to do it.")
        if not yes:
            tell(plan_text(plan))
        return yes or click.confirm("Rewind?", err=True)

    if undo and checkpoint:
        raise click.UsageError("--undo takes no checkpoint.")
    project = invocation.project()
    async with project.open() as log:
        if listing:
            found = rewind.checkpoints(await log.load(await log.resolve(session)))
            invocation.print({"checkpoints": found}, lambda _: say(checkpoints_text(found)))
        else:
            may_ask = sys.stdin.isatty() and not (yes or everything)
            done = await rewind.rewind(
                log,
                project.checkout,
                session,
                checkpoint,
                confirm,
                undo=undo,
                everything=None if may_ask else everything,
            )
            invocation.print(done, lambda _: say(outcome_text(done) + ALL * bool(done["unsure"])))


def checkpoints_text(found: list[dict[str, Any]]) -> str:
    lines = (
        f'{each["id"]}  before "{one_line(each["before"], 50)}": {_some(each["paths"])}'
        + " (rewound)" * each["rewound"]
        for each in found
    )
    return "\n".join(lines) or "The queen has changed no file."


def plan_text(plan: dict[str, Any]) -> str:
    if plan.get("is_about_unsure"):
        return (
            f"While her commands ran, {_some(plan['unsure'])} changed, by their doing or by yours. "
            "Say yes to take that back too, or no to keep it. Another question follows."
        )
    where = "the last rewind"
    if plan["checkpoint"]:
        where = f'"{one_line(plan["before"], 60)}" ({plan["checkpoint"]})'
    return f"This puts {_some(plan['paths'])} back to before {where}.{_kept(plan)}"


def outcome_text(done: dict[str, Any]) -> str:
    if done["rewound"]:
        return f"Rewound {counted(len(done['paths']), 'file')}.{_kept(done)}"
    return "Nothing was rewound." + ("" if done["paths"] else _kept(done))


def _kept(plan: dict[str, Any]) -> str:
    reasons = {
        "kept": "Kept, as you changed the same lines",
        "unsure": "Kept what changed while her commands ran, as it may be yours",
    }
    return "".join(f"\n{why}: {_some(plan[key])}." for key, why in reasons.items() if plan[key])


def _some(paths: list[str]) -> str:
    more = f" and {len(paths) - MOST_PATHS} more" if len(paths) > MOST_PATHS else ""
    return ", ".join(paths[:MOST_PATHS]) + more


COMMANDS = [rewind]
