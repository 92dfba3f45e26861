"""The `skill` tool, which searches the skills or reads one."""

import shutil
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import anyio

from agents.core.tool import Arguments, Output, ToolContext, ToolError, WorldTool
from agents.features.capabilities.installed import Installed
from agents.features.capabilities.skill_files import attachments, read_skill, slug
from agents.workspace.errors import OutsideError
from agents.workspace.workspace import Workspace
from judges.core.similarity import highest, word_similarities
from store.events.capability import BanKind, Skill

MAX_RESULTS = 8
MAX_ATTACHMENTS = 500
MAX_ATTACHMENT_BYTES = 20 * 2**20


class SkillArguments(Arguments):
    name: str = ""
    """The skill to read."""
    query: str = ""
    """Or words to search for."""


class ReadSkill(WorldTool[SkillArguments]):
    """Read a skill, which is the user's instructions for one kind of job, or search for one."""

    name = "skill"
    arguments = SkillArguments
    read_only = True

    def reaches(self, arguments: SkillArguments) -> dict[BanKind, str]:
        return {"skill": slug(arguments.name)} if arguments.name else {}

    async def use(self, arguments: SkillArguments, context: ToolContext) -> Output:
        skills, name = context.resources[Installed].inventory.skills, slug(arguments.name)
        if not arguments.name:
            return Output(_search(arguments.query, skills))
        if not (file := context.resources[Installed].skills.get(name)):
            raise ToolError(f"There is no such skill. {_search(arguments.name, skills)}")
        await context.workspace.prepare()
        try:
            text = await anyio.to_thread.run_sync(_read, name, file, context.workspace)
        except (OSError, OutsideError) as error:
            raise ToolError(f"That skill cannot be read: {error}") from None
        return Output(text, {"skill": name})


def _search(query: str, skills: Sequence[Skill]) -> str:
    lines = {skill.name: f"- {skill.name}: {skill.description}" for skill in skills}
    scores = {name: score for name, score in word_similarities(query, lines).items() if score}
    if not scores:
        return f"No skill matches. Their names: {', '.join(lines) or 'none'}."
    return "\n".join(["The nearest:", *(lines[name] for name in highest(scores, MAX_RESULTS))])


def _read(name: str, file: Path, workspace: Workspace) -> str:
    """Return a skill's text, and copy its attachments to where the bee can read them."""
    if file.resolve() != file:
        # In a chat, a sandboxed command could replace the file with a symlink, and this code reads
        # outside the sandbox.
        raise ToolError("That skill has become a link since the session began.")
    body = read_skill(file).body
    if not (files := list(islice(attachments(file), MAX_ATTACHMENTS + 1))):
        return body
    size = sum(each.stat().st_size for each in files)
    if len(files) > MAX_ATTACHMENTS or size > MAX_ATTACHMENT_BYTES:
        return f"{body}\n\n[The files of this skill are too many or too large to copy.]"
    # Copy them, since the sandbox hides other programs' folders, which also hold their keys.
    for each in files:
        copy = workspace.output_file(f"skills/{name}/{each.relative_to(file.parent)}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        shutil.copy(each, copy)
    folder = workspace.name_of(workspace.output_file(f"skills/{name}"))
    return f"{body}\n\n[The files that this skill names are in {folder}/.]"
