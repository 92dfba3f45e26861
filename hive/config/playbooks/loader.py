"""Finds and validates a playbook's files, and builds the `Playbook` that a session records."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from agents.core.tool import WorkspaceTool
from agents.registry import PROBES, TOOLS
from agents.support.config_files import (
    M,
    files_by_name,
    parse_toml,
    read_text,
    suggestion,
    validated,
)
from hive.config.paths import BUILT_IN, config_folder, playbook_folders
from hive.config.playbooks.graph import ordered_steps
from hive.config.playbooks.schema import PlaybookFile, RoleFile, SourceFile
from judges.points import POINTS
from store.errors import InputError
from store.events.playbook import Playbook, Role


def load_playbook(name_or_path: str, folder: Path, root: Path) -> Playbook:
    """Load a playbook with its roles and prompts.

    A relative path starts at `folder`, and `root` is the repository's root.
    """
    path = _find(name_or_path, folder, root)
    file, source = _read(PlaybookFile, path)
    folders = [place for place in (path.parent, config_folder() / "playbooks") if place != BUILT_IN]
    folders.append(BUILT_IN)
    in_steps = dict.fromkeys(role for step in file.steps for role in step.roles)
    names = [*in_steps, file.queen, file.settler, *(file.delegates or ())]
    roles = {name: _role(name, file, folders, source) for name in names if name}
    prompts = (
        _prompts(folders, file, source) if any(not each.probe for each in roles.values()) else {}
    )
    _check(file, roles, source)
    models = tuple(name for name in in_steps if not roles[name].probe)
    return Playbook(
        name=path.stem,
        steps=tuple(ordered_steps(file, roles, source)),
        roles=roles,
        prompts=prompts,
        delegates=models if file.delegates is None else file.delegates,
        **file.model_dump(exclude={"description", "roles", "steps", "delegates"}),
    )


def _read(model: type[M], path: Path) -> tuple[M, SourceFile]:
    text = read_text(path)
    return validated(model, parse_toml(text, path), path, text), SourceFile(path, text)


def _find(name_or_path: str, folder: Path, root: Path) -> Path:
    path = folder / Path(name_or_path).expanduser()
    if "/" in name_or_path or name_or_path.lower().endswith(".toml"):
        return path
    known = files_by_name(playbook_folders(root), ".toml")
    if name_or_path.lower() not in known:
        raise InputError(f"There is no playbook {name_or_path!r}. There are: {', '.join(known)}.")
    return known[name_or_path.lower()]


def _role(name: str, file: PlaybookFile, folders: Sequence[Path], source: SourceFile) -> Role:
    role = file.roles.get(name)
    if role is None:
        known = files_by_name((place / "roles" for place in folders), ".toml")
        _require(name.lower(), [*known, *file.roles], "role", source)
        role, source = _read(RoleFile, known[name.lower()])
        if known[name.lower()].is_relative_to(BUILT_IN):
            # A built-in role does without the tools of a feature that has been removed.
            role = role.model_copy(update={"tools": tuple(x for x in role.tools if x in TOOLS)})
    for tool in role.tools:
        _require(tool, TOOLS, "tool", source)
    if role.probe is not None:
        _require(role.probe, PROBES, "probe", source)
        if role.agent:
            raise source.error_at(role.agent, "a role has either a probe or an agent.")
    return Role(
        name=name,
        description=role.description,
        prompt=role.prompt.strip(),
        tools=role.tools,
        probe=role.probe,
        agent=role.agent,
        makes_patches=any(TOOLS[tool].edits_files for tool in role.tools),
    )


def _prompts(folders: Sequence[Path], file: PlaybookFile, source: SourceFile) -> dict[str, str]:
    found = files_by_name((place / "prompts" for place in folders), ".md")
    for step in file.steps:
        _require(step.plan, found, "prompt", source)
    names = [*files_by_name([BUILT_IN / "prompts"], ".md"), *(step.plan for step in file.steps)]
    return {name: read_text(_inside_its_folder(found[name])) for name in names}


def _inside_its_folder(prompt: Path) -> Path:
    """Reject a prompt file that links out of its folder, and otherwise return it.

    A prompt is sent to a provider, so a repository must not point one at the user's files.
    """
    if not prompt.resolve().is_relative_to(prompt.parents[1].resolve()):
        raise InputError(f"{prompt} is a link that leads out of its folder. Copy the file instead.")
    return prompt


def _check(file: PlaybookFile, roles: dict[str, Role], source: SourceFile) -> None:
    for point in file.modes:
        _require(point, POINTS, "decision point", source)
    for name in filter(None, (file.queen, file.settler, *(file.delegates or ()))):
        if roles[name].probe:
            raise source.error_at(
                name, f"{name!r} is a probe, but a queen, settler or delegate needs a model."
            )
    for name in roles[file.queen].tools if file.queen else ():
        tool = TOOLS[name]
        changes = isinstance(tool, WorkspaceTool) and not tool.read_only and not file.converses
        if changes or tool.bees_only:
            raise source.error_at(
                file.queen or "",
                f"the queen of a swarm cannot have {name}. Remove it from her role's tools.",
            )


def _require(name: str, known: Iterable[str], kind: str, source: SourceFile) -> None:
    if name not in known:
        raise source.error_at(name, f"there is no {kind} {name!r}. {suggestion(name, known)}")
