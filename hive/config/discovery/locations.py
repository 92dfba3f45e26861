"""Where hive, Claude Code, Cursor and Codex keep their rules, skills and servers."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agents.features.capabilities.settings import Program
from agents.workspace.git.checkout import Checkout
from hive.config.paths import config_folder
from store.errors import InputError

LocationTable = tuple[tuple[Program | None, str], ...]
"""Pairs of a program and a path, in order of precedence.

The program is None for hive's own paths and for those that all programs share. A path's first part
names a folder in `Locations`.
"""

INSTRUCTION_FILES: LocationTable = (
    (None, "root/AGENTS.md"),
    ("claude", "root/CLAUDE.md"),
    ("claude", "root/.claude/CLAUDE.md"),
    ("claude", "root/CLAUDE.local.md"),
    ("codex", "root/AGENTS.override.md"),
    ("cursor", "root/.cursorrules"),
    (None, "hive/AGENTS.md"),
    ("claude", "claude/CLAUDE.md"),
    ("codex", "codex/AGENTS.override.md"),
    ("codex", "codex/AGENTS.md"),
)
RULES: LocationTable = (
    ("claude", "root/.claude/rules"),
    ("cursor", "root/.cursor/rules"),
    ("claude", "claude/rules"),
    ("cursor", "home/.cursor/rules"),
)
SKILLS: LocationTable = (
    (None, "git/skills"),
    (None, "root/.hive/skills"),
    (None, "root/.agents/skills"),
    ("claude", "root/.claude/skills"),
    ("cursor", "root/.cursor/skills"),
    ("codex", "root/.codex/skills"),
    (None, "hive/skills"),
    (None, "home/.agents/skills"),
    ("claude", "claude/skills"),
    ("cursor", "home/.cursor/skills"),
    ("codex", "codex/skills"),
)
SERVERS: LocationTable = (
    ("claude", "root/.mcp.json"),
    ("cursor", "root/.cursor/mcp.json"),
    ("codex", "root/.codex/config.toml"),
    ("claude", "claude-state/.claude.json"),
    ("cursor", "home/.cursor/mcp.json"),
    ("codex", "codex/config.toml"),
)
UNSUPPORTED: LocationTable = (
    ("claude", "root/.claude/commands"),
    ("claude", "root/.claude/agents"),
    ("cursor", "root/.cursor/commands"),
    ("claude", "claude/commands"),
    ("claude", "claude/agents"),
    ("claude", "claude/plugins"),
    ("codex", "codex/prompts"),
)
"""What hive does not read. It is only listed in the report."""
PACKS: LocationTable = ((None, "root/.hive/packs"),)

LEADS_OUT = "it leads out of the repository"
_PROSE = (".md", ".mdc", ".txt", "rules")


@dataclass(frozen=True)
class Location:
    """A file or folder to read, and the program that it belongs to."""

    program: Program | None
    path: Path
    root: Path | None = None
    """The checkout that contains it, which links may not leave. None for the user's own files."""

    def at(self, path: Path) -> "Location":
        """Return a location with another path, and the same program and root."""
        return replace(self, path=path)

    @property
    def label(self) -> str:
        """A short form of the path for display. Undecodable bytes are replaced."""
        path = self.path
        if self.root and path.is_relative_to(self.root):
            path = path.relative_to(self.root)
        elif path.is_relative_to(Path.home()):
            path = "~" / path.relative_to(Path.home())
        return str(path).encode(errors="replace").decode()

    @property
    def real(self) -> Path:
        return Path(os.path.realpath(self.path))

    @property
    def leads_out(self) -> bool:
        """Whether it is in a repository, and resolves through a symlink to outside it."""
        return bool(self.root and not self.real.is_relative_to(self.root))

    def read_prose(self, limit: int) -> str:
        """Read text for a model. A repository's file must resolve to a documentation file.

        Otherwise a symlink could expose an ignored file such as `.env`.
        """
        if self.root and not self.leads_out and not self.real.name.lower().endswith(_PROSE):
            raise InputError("it is a link to a file that is not prose")
        return self.read(limit)

    def read(self, limit: int) -> str:
        """Return at most `limit` characters, or raise InputError with the reason."""
        if self.leads_out:
            raise InputError(LEADS_OUT)
        try:
            if not self.path.is_file():
                raise InputError("it is not a file")
            with self.path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(limit)
        except OSError as error:
            raise InputError(f"it cannot be read: {error.strerror}") from None


class Locations:
    """Resolves the tables above for one checkout and user.

    `CLAUDE_CONFIG_DIR` and `CODEX_HOME` move the folders of those programs.
    """

    def __init__(self, checkout: Checkout, environ: Mapping[str, str]) -> None:
        home, claude = Path.home(), environ.get("CLAUDE_CONFIG_DIR")
        self.root = checkout.root
        self._folders = {
            "root": checkout.root,
            "git": checkout.common_dir / "hive",
            "home": home,
            "hive": config_folder(),
            "claude": Path(claude or home / ".claude"),
            "claude-state": Path(claude or home),
            "codex": Path(environ.get("CODEX_HOME") or home / ".codex"),
        }

    def of(self, table: LocationTable) -> Iterator[Location]:
        """Yield the locations in a table that exist, in any letter case."""
        for program, template in table:
            start, _, rest = template.partition("/")
            usual = self._folders[start] / rest
            for path in named(usual.parent, usual.name):
                yield Location(program, path, self.root if start == "root" else None)


def children(folder: Path) -> list[Path]:
    """Return a folder's entries in order, or none if it cannot be read."""
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


def named(folder: Path, name: str) -> list[Path]:
    """Return what the folder holds under that name, in any letter case."""
    return [path for path in children(folder) if path.name.lower() == name.lower()]
