"""Shell completion. It imports little, as it runs at each press of Tab.

Importing the commands takes seconds, so Click completes from an outline of them, which is cached.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import platformdirs
from click.shell_completion import CompletionItem, ShellComplete, get_completion_class

from agents.workspace.git.checkout import Checkout
from hive.config.paths import default_store, playbook_folders
from hive.text.format import one_line
from store.errors import InputError
from store.sqlite.listing import session_goals

VARIABLE = "_HIVE_COMPLETE"

Outline = dict[str, Any]

# bash inserts a word unquoted, and names can come from a repository.
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    \b
    In ~/.bashrc:   eval "$(hive completion bash)"
    In ~/.zshrc:    eval "$(hive completion zsh)"    (after compinit)
    In config.fish: hive completion fish | source
    """
    click.echo(_completer(context.find_root().command, shell).source(), nl=False)


def complete(hive: click.Command, instruction: str) -> None:
    """Answer what Click's scripts put in `VARIABLE`, such as `bash_complete`."""
    shell, _, job = instruction.partition("_")
    completer = _completer(hive, shell)
    if job == "source":
        return click.echo(completer.source(), nl=False)
    words, begun = completer.get_completion_args()
    # bash splits `--session=k` into three words. The others replace it as one.
    items = completer.get_completions([word for word in words if word != "="], begun)
    if flag := re.match(r"--[\w-]+=", begun):
        items = [
            CompletionItem(flag[0] + each.value, help=each.help)
            for each in items
            if each.type == "plain"
        ]
    return click.echo("\n".join(map(completer.format_completion, items)))


def _completer(hive: click.Command, shell: str) -> ShellComplete:
    if not (kind := get_completion_class(shell)):
        raise SystemExit(f"hive: There is no completion for {shell!r}.")
    return kind(_command(_cached_outline(hive)), {}, "hive", VARIABLE)


def _cached_outline(hive: click.Command) -> Outline:
    source = Path(__file__).parent
    stamp = max(file.stat().st_mtime_ns for file in source.rglob("*.py"))
    name = hashlib.sha256(os.fsencode(source)).hexdigest()[:12]
    cache = platformdirs.user_cache_path("hive") / f"completion-{name}.json"
    with suppress(OSError, ValueError):
        outline: Outline = json.loads(cache.read_bytes())
        if outline.get("stamp") == stamp:
            return outline
    outline = _outline(hive) | {"stamp": stamp}
    with suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_text(json.dumps(outline))
    return outline


def _outline(command: click.Command) -> Outline:
    outline: Outline = {
        "name": command.name,
        "help": command.get_short_help_str(limit=100),
        "parameters": [_parameter_outline(each) for each in command.params],
    }
    if isinstance(command, click.Group):
        context = click.Context(command)
        found = (command.get_command(context, name) for name in command.list_commands(context))
        outline["commands"] = [_outline(each) for each in found if each and not each.hidden]
    return outline


def _parameter_outline(parameter: click.Parameter) -> Outline:
    words = (parameter.metavar or "").split("|")
    is_choice = len(words) > 1 and all(map(str.islower, words))
    outline = {
        "name": parameter.name,
        "nargs": parameter.nargs,
        "choices": list(getattr(parameter.type, "choices", ())) or (words if is_choice else []),
        "is_path": isinstance(parameter.type, click.Path | click.File),
    }
    if isinstance(parameter, click.Option):
        traits = {key: getattr(parameter, key) for key in ("is_flag", "multiple", "hidden", "help")}
        outline |= {"flags": [*parameter.opts, *parameter.secondary_opts], "traits": traits}
    return outline


def _command(outline: Outline) -> click.Command:
    """Build a command that takes the same words as the outlined one, and does nothing."""
    common = {
        "params": [_parameter(each) for each in outline["parameters"]],
        "short_help": outline["help"],
    }
    if "commands" not in outline:
        return click.Command(outline["name"], **common)
    return click.Group(outline["name"], list(map(_command, outline["commands"])), **common)


def _parameter(outline: Outline) -> click.Parameter:
    name, traits = outline["name"], dict(outline.get("traits", {}))
    if outline["choices"] or outline["is_path"]:
        traits["type"] = click.Path() if outline["is_path"] else click.Choice(outline["choices"])
    elif name in _NAMES:
        traits["shell_complete"] = _named_items
    if "flags" in outline:
        return click.Option([name, *outline["flags"]], **traits)
    return click.Argument([name], nargs=outline["nargs"], **traits)


def _named_items(
    context: click.Context, parameter: click.Parameter, begun: str
) -> list[CompletionItem]:
    options = context.find_root().params
    folder, checkout = Path(options["folder"] or ".").expanduser(), None
    with suppress(InputError):
        checkout = Checkout.find(folder)
    store = options["store"] and (folder / Path(options["store"]).expanduser()).resolve()
    # Click's script for fish ends a description at its first comma.
    return [
        CompletionItem(name, help=one_line(about.replace(",", ""), 60) or None)
        for name, about in _NAMES[parameter.name](checkout, store).items()
        if name.startswith(begun) and _PLAIN_NAME.fullmatch(name)
    ]


def _sessions(checkout: Checkout | None, store: Path | None) -> Mapping[str, str]:
    store = store or (default_store(checkout.common_dir) if checkout else None)
    return session_goals(store) if store else {}


def _playbooks(checkout: Checkout | None, store: Path | None) -> Mapping[str, str]:
    folders = playbook_folders(checkout.root if checkout else Path())
    files = (file for folder in folders for file in folder.glob("*.[tT][oO][mM][lL]"))
    return dict.fromkeys(sorted(file.stem.lower() for file in files), "")


_NAMES: dict[str, Callable[[Checkout | None, Path | None], Mapping[str, str]]] = {
    **dict.fromkeys(("session", "sessions", "a", "b"), _sessions),
    "playbook": _playbooks,
}
"""The parameters that take a name, each with the function that lists the names."""
