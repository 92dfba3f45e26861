"""The `rewind` command, and the texts that the chat's `/rewind` shares with it."""

import sys
from typing import Any

import click

from hive.cli.command import Invocation, command, session_option
from hive.cli.terminal import print_err, print_out
from hive.commands import rewind
from hive.text.format import counted, one_line
from store.errors import InputError

MAX_PATHS = 20
_ALL_HINT = "\nTo take that back too, run: hive rewind {checkpoint} --all --session {session}"


@command(
    "rewind",
    json_keys={
        "": "{session, checkpoint, before, paths, kept, unsure, lost, rewound}",
        "--list": "{checkpoints: [{id, seq, before, paths, rewound}]}",
    },
)
@click.argument("checkpoint", required=False)
@click.option("--list", "listing", is_flag=True, help="List the checkpoints instead.")
@click.option("--undo", is_flag=True, help="Undo the last rewind.")
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Also revert files that changed while one of her commands ran, and maybe not by "
    "that command. With --yes they are otherwise kept.",
)
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
@session_option
async def rewind_checkout(
    invocation: Invocation,
    checkpoint: str | None,
    listing: bool,
    undo: bool,
    everything: bool,
    yes: bool,
    session: str | None,
) -> None:
    """Revert the queen's changes in a chat, and keep yours.

    This goes back to CHECKPOINT, such as C1, or to the latest one that is not yet rewound.
    """

    async def confirm(plan: dict[str, Any]) -> bool:
        if not (yes or sys.stdin.isatty()):
            raise InputError(f"This would change {_path_list(plan['paths'])}. Pass --yes to do it.")
        if not yes:
            print_err(plan_text(plan))
        return yes or click.confirm("Rewind?", err=True)

    if undo and checkpoint:
        raise click.UsageError("--undo takes no checkpoint.")
    project = invocation.project()
    async with project.open() as log:
        if listing:
            found = rewind.checkpoints(await rewind.load_chat(log, project.checkout, session))
            invocation.print({"checkpoints": found}, lambda _: print_out(checkpoints_text(found)))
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
            hint = _ALL_HINT.format_map(done) if done["unsure"] else ""
            invocation.print(done, lambda _: print_out(outcome_text(done) + hint))


def checkpoints_text(found: list[dict[str, Any]]) -> str:
    lines = (
        f'{each["id"]}  before "{one_line(each["before"], 50)}": {_path_list(each["paths"])}'
        + " (rewound)" * each["rewound"]
        for each in found
    )
    return "\n".join(lines) or "The queen has changed no file."


def plan_text(plan: dict[str, Any]) -> str:
    """Describe what a rewind would do, for the user to confirm."""
    if plan.get("is_about_unsure"):
        return (
            f"While her commands ran, {_path_list(plan['unsure'])} changed, by them or by you. "
            "Say yes to take that back too, or no to keep it. Another question follows."
        )
    where = "the last rewind"
    if plan["checkpoint"]:
        where = f'"{one_line(plan["before"], 60)}" ({plan["checkpoint"]})'
    return f"This puts {_path_list(plan['paths'])} back to before {where}.{_kept_text(plan)}"


def outcome_text(done: dict[str, Any]) -> str:
    """Describe what a rewind did."""
    if done["rewound"]:
        return f"Rewound {counted(len(done['paths']), 'file')}.{_kept_text(done)}"
    return "Nothing was rewound." + ("" if done["paths"] else _kept_text(done))


def _kept_text(plan: dict[str, Any]) -> str:
    reasons = {
        "kept": "Kept, as you changed the same lines",
        "unsure": "Kept what changed while her commands ran, as it may be yours",
        "lost": "Not reverted, as too big to keep a copy of",
    }
    return "".join(
        f"\n{why}: {_path_list(plan[key])}." for key, why in reasons.items() if plan[key]
    )


def _path_list(paths: list[str]) -> str:
    more = f" and {len(paths) - MAX_PATHS} more" if len(paths) > MAX_PATHS else ""
    return ", ".join(paths[:MAX_PATHS]) + more
