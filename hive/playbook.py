"""Finds a playbook's files, checks them, and reads them into the value that is recorded."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from agents.catalogue import PROBES, TOOLS
from hive.files import config_folder, parse_toml, read_text, suggestion, validated
from judges.points import POINTS
from judges.settings import Mode
from store.errors import InputError
from store.events import Playbook, Role, Step

BUILT_IN = Path(str(files("hive.playbooks")))
REPOSITORY_FOLDER = Path(".hive", "playbooks")


class _RoleFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    description: str = ""
    prompt: str = ""
    tools: tuple[str, ...] = ("read", "grep", "glob", "shell", "note", "withdraw")
    probe: str | None = None


class _PlaybookFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    description: str = ""
    goal: str = ""
    queen: str | None = None
    settler: str | None = None
    max_turns: Annotated[int, Field(ge=1)] | None = None
    modes: dict[str, Mode] = {}
    steps: Annotated[tuple[Step, ...], Field(min_length=1)]
    roles: dict[str, _RoleFile] = {}


def load_playbook(name_or_path: str, folder: Path, root: Path) -> Playbook:
    """`folder` is where a relative path starts, and `root` is the repository's."""
    path = _find(name_or_path, folder, root)
    file = validated(_PlaybookFile, parse_toml(read_text(path), path), path)
    homes = [home for home in (path.parent, config_folder() / "playbooks") if home != BUILT_IN]
    homes.append(BUILT_IN)
    names = [*(role for step in file.steps for role in step.roles), file.queen, file.settler]
    roles = {name: _role(name, file, homes, path) for name in names if name}
    _check(file, roles, path)
    return Playbook(
        name=path.stem,
        roles=roles,
        prompts=_prompts(homes) if any(not role.probe for role in roles.values()) else {},
        **file.model_dump(exclude={"description", "roles"}),
    )


def _find(name_or_path: str, folder: Path, root: Path) -> Path:
    path = folder / Path(name_or_path).expanduser()
    if "/" in name_or_path or name_or_path.lower().endswith(".toml"):
        return path
    # A repository may add playbooks, but cannot replace one that runs without being named.
    known = _named([config_folder() / "playbooks", BUILT_IN, root / REPOSITORY_FOLDER], ".toml")
    if name_or_path.lower() not in known:
        raise InputError(f"There is no playbook {name_or_path!r}. There are: {', '.join(known)}.")
    return known[name_or_path.lower()]


def _named(folders: Iterable[Path], suffix: str) -> dict[str, Path]:
    """Return files by their name in lower case. An earlier folder's file hides a later one's."""
    found: dict[str, Path] = {}
    for path in (path for folder in folders for path in sorted(folder.glob("*"))):
        if path.suffix.lower() == suffix:
            found.setdefault(path.stem.lower(), path)
    return found


def _role(name: str, file: _PlaybookFile, homes: Sequence[Path], source: Path) -> Role:
    role = file.roles.get(name)
    if role is None:
        known = _named((home / "roles" for home in homes), ".toml")
        _require(name.lower(), [*known, *file.roles], "role", source)
        source = known[name.lower()]
        role = validated(_RoleFile, parse_toml(read_text(source), source), source)
    for tool in role.tools:
        _require(tool, TOOLS, "tool", source)
    if role.probe is not None:
        _require(role.probe, PROBES, "probe", source)
    return Role(name=name, prompt=role.prompt.strip(), tools=role.tools, probe=role.probe)


def _prompts(homes: Sequence[Path]) -> dict[str, str]:
    found = _named((home / "prompts" for home in homes), ".md")
    return {
        name: read_text(_unlinked(found[name])) for name in _named([BUILT_IN / "prompts"], ".md")
    }


def _unlinked(prompt: Path) -> Path:
    """A prompt is sent to a provider, so a repository must not point one at the user's files."""
    if not prompt.resolve().is_relative_to(prompt.parents[1].resolve()):
        raise InputError(f"{prompt} is a link that leads out of its folder. Copy the file instead.")
    return prompt


def _check(file: _PlaybookFile, roles: dict[str, Role], source: Path) -> None:
    for point in file.modes:
        _require(point, POINTS, "decision point", source)
    for role in (file.queen, file.settler):
        if role and roles[role].probe:
            raise InputError(
                f"{source}: {role!r} is a probe, but a queen or settler needs a model."
            )
    after_probes = False
    for step in file.steps:
        place = f"{source}: step {step.name!r}"
        if not step.roles:
            raise InputError(f"{place} has no roles. Name at least one.")
        if step.fan_out == "plan" and not file.queen:
            raise InputError(f'{place} is planned by the queen. Add queen = "queen".')
        if step.fan_out == "leads" and not after_probes:
            raise InputError(f"{place} fans out over leads, so it must follow a step of probes.")
        after_probes = any(roles[role].probe for role in step.roles)


def _require(name: str, known: Iterable[str], kind: str, source: Path) -> None:
    if name not in known:
        raise InputError(f"{source}: there is no {kind} {name!r}. {suggestion(name, known)}")
