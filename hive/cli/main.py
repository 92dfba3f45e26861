"""The `hive` command: its table of commands, its global options, and how errors are reported."""

import io
import os
import sys
from pathlib import Path

import click

from hive.cli.exit_codes import BAD_INPUT, FAILED, INTERRUPTED
from hive.cli.group import LazyGroup
from hive.cli.hints import hint, set_place
from hive.cli.terminal import print_err
from judges.core.errors import CaseError, JudgeSetupError
from store.errors import HiveError, InputError

COMMANDS = {
    "Start work": {
        "run": "hive.cli.launch:run",
        "triage": "hive.cli.launch:triage",
        "chat": "hive.cli.launch:chat",
        "resume": "hive.cli.launch:resume",
        "fork": "hive.cli.launch:fork",
        "demo": "hive.cli.launch:demo",
    },
    "Steer": {
        "say": "hive.cli.messages:say",
        "frame": "hive.cli.messages:frame",
        "approve": "hive.cli.approvals:approve",
        "deny": "hive.cli.approvals:deny",
    },
    "Read results": {
        "report": "hive.cli.history:report",
        "board": "hive.cli.findings:board",
        "why": "hive.cli.findings:why",
        "patches": "hive.cli.patches:show_patches",
        "spend": "hive.cli.history:spend",
        "ui": "hive.cli.ui:ui",
    },
    "Act on results": {
        "apply": "hive.cli.patches:apply",
        "rewind": "hive.cli.rewind:rewind_checkout",
        "check": "hive.cli.check:check",
        "retract": "hive.cli.retract:retract",
        "restore": "hive.cli.retract:restore",
        "lessons": "hive.cli.lessons:lessons",
    },
    "Inspect history": {
        "sessions": "hive.cli.history:sessions",
        "log": "hive.cli.history:log_",
        "show": "hive.cli.history:show",
        "diff": "hive.cli.history:diff_sessions",
        "replay": "hive.cli.replay:replay_session",
    },
    "Set up": {
        "doctor": "hive.cli.setup:doctor",
        "trust": "hive.cli.setup:trust",
        "inherit": "hive.cli.setup:inherit",
        "login": "hive.cli.login:login",
        "logout": "hive.cli.login:logout",
        "skills": "hive.cli.skills:skills",
        "judge": "hive.cli.judge:judge",
        "mcp": "hive.cli.mcp:mcp",
        "completion": "hive.cli.completion:completion",
        "join": "hive.cli.join:join",
    },
    "Maintain the store": {
        "verify": "hive.cli.maintenance:verify",
        "rebuild": "hive.cli.maintenance:rebuild",
        "export": "hive.cli.maintenance:export",
        "import": "hive.cli.maintenance:import_",
        "prune": "hive.cli.maintenance:prune",
    },
}
"""Every command, under its heading in `hive --help`. Only the module of the one that is run is
imported, so a command that must start quickly shares no module with one that has slow imports."""

_PATH = click.Path(path_type=Path)


@click.group(
    cls=LazyGroup,
    sections=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "-C",
    "folder",
    type=_PATH,
    default=".",
    metavar="DIR",
    help="Work as if started in DIR, so that relative paths start there.",
)
@click.option(
    "--store",
    type=_PATH,
    help="Use this store, not the repository's. Commands that run no bee then need no repository.",
)
@click.option("--json", "as_json", is_flag=True, hidden=True, help="Print only JSON.")
@click.option("-v", "--verbose", is_flag=True, hidden=True, help="Show more of a run.")
@click.option("--debug", is_flag=True, help="Print diagnostics to standard error.")
@click.version_option(package_name="hive-swarm", prog_name="hive")
def hive(folder: Path, store: Path | None, **options: object) -> None:
    """Send a swarm of coding agents into a git repository, and check what they conclude.

    A SESSION is an id or a unique prefix, and defaults to the latest. To name an event, finding,
    patch or question of another session, pass --session or write k3x9:41 or k3x9:F2. A command that
    changes something refuses an id that several sessions have.
    """
    set_place(folder, store)


def main() -> None:
    """Run the command in `sys.argv`, and exit with its code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if instruction := os.environ.get("_HIVE_COMPLETE"):
        from hive.cli.completion import complete  # No command needs its imports.

        complete(hive, instruction)
        return
    sys.exit(_exit_code())


def _exit_code() -> int:
    """Run the command, and turn an expected error into a message and an exit code."""
    try:
        return int(hive.main(prog_name="hive", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except click.ClickException as error:
        path = (
            error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else "hive"
        )
        print_err(f"hive: {error.format_message()} See `{path} --help`.")
        return BAD_INPUT
    except click.Abort:
        return INTERRUPTED
    except (JudgeSetupError, CaseError) as error:
        print_err(hint(f"hive: {error}"))
        return BAD_INPUT
    except HiveError as error:
        message = error.for_command(["hive", *sys.argv[1:]])
        print_err(hint(" ".join(["hive:", message, *getattr(error, "__notes__", ())])))
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    except OSError as error:
        print_err(f"hive: {error}. Fix that and try again.")
        return FAILED
