"""The commands about the skills that bees have drafted."""

from typing import TYPE_CHECKING

import click

from hive.cli.command import Invocation, command
from hive.cli.terminal import say
from hive.text.format import one_line

if TYPE_CHECKING:
    from agents.features.capabilities.drafts import Drafts
    from hive.sessions.results import Json


@click.group()
def skills() -> None:
    """The skills that bees have drafted, for you to accept."""


@command("drafts")
async def list_drafts(invocation: Invocation) -> None:
    """List the drafts. Read and edit one before you accept it."""
    invocation.print({"drafts": _drafts(invocation).listed()}, _say_drafts)


def _say_drafts(result: "Json") -> None:
    for draft in result["drafts"]:
        say(f"{draft['name']}: {one_line(draft['description'])}\n  {draft['file']}")
    if not result["drafts"]:
        say("There are no drafts. `hive inherit` lists the skills in use.")


@command()
@click.argument("name")
@click.option("--everywhere", is_flag=True, help="For all your repositories, not only this one.")
async def accept(invocation: Invocation, name: str, everywhere: bool) -> None:
    """Make a draft a skill."""
    from hive.config.paths import config_folder

    drafts = _drafts(invocation)
    file = drafts.accept(name, (config_folder() if everywhere else drafts.folder.parent) / "skills")
    invocation.print({"name": name, "file": str(file)}, lambda _: say(f"Accepted: {file}"))


@command()
@click.argument("name")
async def discard(invocation: Invocation, name: str) -> None:
    """Delete a draft."""
    _drafts(invocation).discard(name)
    invocation.print({"name": name}, lambda _: say(f"Discarded {name}."))


def _drafts(invocation: Invocation) -> "Drafts":
    from agents.features.capabilities.drafts import Drafts

    return Drafts.of(invocation.project().checkout.common_dir)


for each in (list_drafts, accept, discard):
    skills.add_command(each)

COMMANDS = [skills]
