"""Stores the skills that bees have drafted. No bee sees one until the user accepts it."""

import shutil
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from agents.features.capabilities.markdown import Markdown
from agents.features.capabilities.skill_files import SKILL_FILE, read_skill
from store.errors import InputError


@dataclass(frozen=True)
class Drafts:
    """A folder of drafts, each in `NAME/SKILL.md`."""

    folder: Path

    @classmethod
    def of(cls, common_dir: Path) -> "Drafts":
        """Return the drafts of the repository with this git directory."""
        return cls(common_dir / "hive" / "skill-drafts")

    def files(self) -> dict[str, Path]:
        return {file.parent.name: file for file in sorted(self.folder.glob(f"*/{SKILL_FILE}"))}

    def listed(self) -> list[dict[str, str]]:
        return [
            {"name": name, "description": read_skill(file).line("description"), "file": str(file)}
            for name, file in self.files().items()
        ]

    def add(self, name: str, description: str, body: str) -> str:
        """Write a draft and return its name.

        A name that is taken gets a number, since the user may have edited the earlier draft.
        """
        names, taken = chain([name], (f"{name}-{number}" for number in count(2))), self.files()
        free = next(each for each in names if each not in taken)
        text = str(Markdown({"name": free, "description": description}, body))
        (self.folder / free).mkdir(parents=True, exist_ok=True)
        (self.folder / free / SKILL_FILE).write_text(text, encoding="utf-8")
        return free

    def file(self, name: str) -> Path:
        if not (file := self.files().get(name)):
            raise InputError(f"There is no draft {name!r}. `hive skills drafts` lists them.")
        return file

    def accept(self, name: str, skills: Path) -> Path:
        """Move a draft into the folder `skills`, and return its new `SKILL.md`."""
        draft, target = self.file(name).parent, skills / name
        if target.exists():
            raise InputError(f"There is a skill at {target} already. Move it, or rename the draft.")
        skills.mkdir(parents=True, exist_ok=True)
        shutil.move(draft, target)
        return target / SKILL_FILE

    def discard(self, name: str) -> None:
        shutil.rmtree(self.file(name).parent)
