"""The `hive` command."""

import io
import sys
from pathlib import Path

import click

from hive.cli import (
    findings,
    history,
    inherit,
    judge,
    launch,
    lessons,
    maintenance,
    messages,
    patches,
    rewind,
    setup,
    skills,
    ui,
)
from hive.cli.command import BAD_INPUT, FAILED, INTERRUPTED, Invocation
from hive.cli.terminal import tell
from judges.core.errors import CaseError, JudgeSetupError
from store.errors import HiveError, InputError

_PATH = click.Path(path_type=Path)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "-C", "folder", type=_PATH, default=".", metavar="DIR", help="Work as if started in DIR."
)
@click.option("--store", type=_PATH, help="The log's file, if not the repository's own.")
@click.option("--json", "as_json", is_flag=True, hidden=True)
@click.option("--debug", is_flag=True, help="Print diagnostics to standard error.")
@click.version_option(package_name="hive-swarm", prog_name="hive")
@click.pass_context
def hive(
    context: click.Context, folder: Path, store: Path | None, as_json: bool, debug: bool
) -> None:
    """Send a swarm of coding agents into a git repository, and check what they conclude.

    A SESSION is an id or a unique prefix, and defaults to the latest.
    """
    context.obj = Invocation(folder, store, as_json, debug)


for module in (
    launch,
    messages,
    rewind,
    history,
    findings,
    lessons,
    patches,
    maintenance,
    judge,
    setup,
    inherit,
    skills,
    ui,
):
    for each in module.COMMANDS:
        hive.add_command(each)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.exit(_exit_code())


def _exit_code() -> int:
    try:
        return int(hive.main(prog_name="hive", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except click.ClickException as error:
        path = (
            error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else "hive"
        )
        tell(f"hive: {error.format_message()} See `{path} --help`.")
        return BAD_INPUT
    except click.Abort:
        return INTERRUPTED
    except (JudgeSetupError, CaseError) as error:
        tell(f"hive: {error}")
        return BAD_INPUT
    except HiveError as error:
        tell(f"hive: {error}")
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    except OSError as error:
        tell(f"hive: {error}. Mend the cause and try again.")
        return FAILED
