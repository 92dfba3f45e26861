"""The `skills` commands, for the skills that bees have drafted."""

import click

from agents.features.capabilities.drafts import Drafts
from hive.cli.command import Invocation, command
from hive.cli.group import LazyGroup
from hive.cli.terminal import print_out
from hive.config.paths import config_folder
from hive.sessions.results import Json
from hive.text.format import one_line


@command("drafts", json_keys="{drafts: [{name, description, file}]}")
async def list_drafts(invocation: Invocation) -> None:
    """List the skills that bees have drafted.

    Read and edit a draft's file before you accept it.
    """
    invocation.print({"drafts": _drafts(invocation).listed()}, _print_drafts)


def _print_drafts(result: Json) -> None:
    for draft in result["drafts"]:
        print_out(f"{draft['name']}: {one_line(draft['description'])}\n  {draft['file']}")
    if not result["drafts"]:
        print_out("There are no drafts. `hive inherit` lists the skills in use.")


@command(json_keys="{name, file}")
@click.argument("name")
@click.option(
    "--everywhere", is_flag=True, help="Put it in your config folder, for all your repositories."
)
async def accept(invocation: Invocation, name: str, everywhere: bool) -> None:
    """Turn a draft into a skill.

    It is kept in the repository's git directory, unless you pass --everywhere.
    """
    drafts = _drafts(invocation)
    file = drafts.accept(name, (config_folder() if everywhere else drafts.folder.parent) / "skills")
    invocation.print({"name": name, "file": str(file)}, lambda _: print_out(f"Accepted: {file}"))


@command(json_keys="{name}")
@click.argument("name")
async def discard(invocation: Invocation, name: str) -> None:
    """Delete a draft."""
    _drafts(invocation).discard(name)
    invocation.print({"name": name}, lambda _: print_out(f"Discarded {name}."))


def _drafts(invocation: Invocation) -> Drafts:
    return Drafts.of(invocation.project().checkout.common_dir)


@click.group(
    cls=LazyGroup,
    sections={"Read": {"drafts": list_drafts}, "Decide": {"accept": accept, "discard": discard}},
)
def skills() -> None:
    """Review the skills that bees have drafted."""
