"""What a workspace needs from the user's checkout besides commits, and the secrets in that."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import anyio

from agents.workspace.dependencies.linking import Dependencies
from agents.workspace.git.client import Git, terminated
from agents.workspace.git.filters import filtered_files
from agents.workspace.git.trees import NEVER_RECORDED, SUBMODULE_MODE, nested_repository_files
from store.masking import secrets_in

_SAMPLE_SUFFIXES = (".example", ".sample", ".template")
_MAX_SETTINGS_BYTES = 1 << 20
# NAME=value as in .env, and the like in YAML, JSON, TOML and INI files.
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[=:][ \t]*+"""
    r"""(?:"([^"]{0,16384})"|'([^']{0,16384})'|([^\s{\[](?:[^\r\n#]|(?<!\s)#)*))"""
)


@dataclass(frozen=True)
class SourceCheckout:
    """The checkout's dependencies, files to copy, ignore patterns and refs."""

    dependencies: Dependencies
    copied: list[str]
    """The files that `workspace.copy` matches, and the files of submodules."""
    filtered: list[str]
    """The files that git stores in another form than the checkout has, as LFS does."""
    excludes: str
    """The patterns that git ignores in a workspace, in addition to its .gitignore files."""
    refs: dict[str, str]
    branch: str
    """The ref that the user's HEAD points to, or an empty string if it is detached."""

    @classmethod
    async def inspect(
        cls, user: Git, safe_git: Git, base: str, named: list[str], start_folder: str
    ) -> "SourceCheckout":
        """Read all this from the checkout. `named` is the result of `files_to_copy`."""
        entries = [each.split("\t", 1) for each in await safe_git.paths("ls-tree", "-r", base)]
        files = {path for _, path in entries}
        submodules = [path for kind, path in entries if kind.startswith(SUBMODULE_MODE)]
        dependencies = await anyio.to_thread.run_sync(
            Dependencies.find, user.folder, files, user.environ, start_folder
        )
        mirrored = tuple(f"{path}/" for path in dependencies.relative_paths())
        copied = [path for path in named if path not in files and not path.startswith(mirrored)]
        excludes = await _users_excludes(user) + terminated(
            [
                *NEVER_RECORDED,
                *map(_exact_ignore_pattern, [*dependencies.relative_paths(), *copied]),
            ]
        )
        for submodule in (path for path in submodules if (user.folder / path).is_dir()):
            inner = await nested_repository_files(user.folder / submodule, safe_git)
            copied += [f"{submodule}/{path}" for path in inner]
        branch = await user("symbolic-ref", "--quiet", "HEAD", check=False)
        filtered = await filtered_files(user, sorted(files))
        return cls(dependencies, copied, filtered, excludes, await _refs(user), branch)


async def files_to_copy(user: Git, globs: tuple[str, ...]) -> list[str]:
    """List the untracked files that the globs match, and those in the folders that they match."""
    if not globs:
        return []
    specs = [f":(glob){glob.rstrip('/')}{suffix}" for glob in globs for suffix in ("", "/**")]
    return await user.paths("ls-files", "--others", "--exclude=node_modules", "--", *specs)


def secrets_in_file(file: Path) -> list[str]:
    """Return the values in a settings file whose keys suggest a secret, such as DB_PASSWORD."""
    if not file.is_file() or file.stat().st_size > _MAX_SETTINGS_BYTES:
        return []
    text = file.read_text("utf-8-sig", errors="replace")
    return [
        secret
        for name, *values in _ASSIGNMENT.findall(text)
        for secret in secrets_in({re.sub(r"[.-]", "_", name): "".join(values).strip()})
    ]


def secrets_in_dotenv_files(root: Path) -> list[str]:
    """Return the secrets in the .env files at a checkout's root.

    They must be masked even if they are not copied: a user may quote them, and a chat can read
    them.
    """
    real = (each for each in root.glob(".env*") if each.suffix not in _SAMPLE_SUFFIXES)
    return [secret for file in real if os.access(file, os.R_OK) for secret in secrets_in_file(file)]


async def _users_excludes(user: Git) -> str:
    path = await user("config", "--path", "core.excludesFile", check=False)
    files = [
        user.folder / (path or _config_folder(user.environ) / "git/ignore"),
        user.folder / await user("rev-parse", "--git-path", "info/exclude"),
    ]
    texts = (file.read_text("utf-8-sig", "surrogateescape") for file in files if file.is_file())
    return terminated(texts)


def _config_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("XDG_CONFIG_HOME") or Path(environ.get("HOME", "/"), ".config"))


async def _refs(user: Git) -> dict[str, str]:
    kinds = ("refs/heads", "refs/remotes", "refs/tags")
    words = (await user("for-each-ref", "--format=%(refname)%0a%(objectname)", *kinds)).split("\n")
    return dict(zip(words[::2], words[1::2], strict=False))


def _exact_ignore_pattern(path: str) -> str:
    """Return an ignore pattern that matches only this path."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")
