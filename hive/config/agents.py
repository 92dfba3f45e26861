"""Finds the definitions of outside agents, and whether a repository's settings for them may run."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from hashlib import file_digest
from pathlib import Path
from typing import Any

from agents.outside.settings import AgentDefinition
from agents.support.config_files import merged, parse_toml, read_text, suggestion
from agents.workspace.git.checkout import Checkout
from hive.config import trust
from hive.config.paths import BUILT_IN
from hive.config.settings import Settings
from store.errors import InputError
from store.events.playbook import OWN_AGENT


@cache
def _known() -> dict[str, dict[str, Any]]:
    files = sorted((BUILT_IN / "agents").glob("*.toml"))
    return {file.stem: parse_toml(read_text(file), file) for file in files}


def definitions(
    settings: Settings, names: Iterable[str] | None = None
) -> dict[str, AgentDefinition]:
    """Return the agents with these names, or all. Raise `InputError` for one that is undefined."""
    own = {name: each.model_dump(exclude_unset=True) for name, each in settings.agents.items()}
    tables = merged(_known(), own)
    found = {}
    for name in tables if names is None else names:
        if name not in tables:
            raise InputError(
                f"There is no agent {name!r}. {suggestion(name, [*tables, OWN_AGENT])} "
                f"To add one, give its `command` under [agents.{name}] in the settings."
            )
        found[name] = AgentDefinition.model_validate(tables[name])
        if not found[name].command:
            raise InputError(f"[agents.{name}] in the settings needs a `command`.")
    return found


def installed(defined: Mapping[str, AgentDefinition], environ: Mapping[str, str]) -> list[str]:
    """Return the names of the agents whose programs can be found."""
    return [name for name, each in defined.items() if each.program(environ)]


def set_trust(checkout: Checkout, *, trusted: bool) -> list[str]:
    """Trust the repository's settings for agents as they are now and name them, or revoke that."""
    files = _settings_files(checkout.root) if trusted else {}
    trust.set_agent_settings(checkout.common_dir, files)
    return list(files)


def is_trusted(checkout: Checkout, root: Path) -> bool:
    """Whether the user has trusted all the settings for agents under `root`, as they are.

    `root` is a workspace, which lacks the ignored files and in which a bee may have changed others.
    """
    files = _settings_files(root)
    return bool(files) and files.items() <= trust.agent_settings(checkout.common_dir).items()


def _settings_files(root: Path) -> dict[str, str]:
    return {str(file.relative_to(root)): _digest(file) for file in _files_under(root)}


def _files_under(root: Path) -> Iterator[Path]:
    for name in {name for each in _known().values() for name in each["repository_settings"]}:
        for path in sorted([root / name, *(root / name).rglob("*")]):
            is_installed = "node_modules" in path.relative_to(root).parts
            if (path.is_file() or path.is_symlink()) and not is_installed:
                yield path


def _digest(file: Path) -> str:
    if not file.is_file():
        return str(file.readlink())
    with file.open("rb") as opened:
        return file_digest(opened, "sha256").hexdigest()
