"""What a workspace needs from the user's checkout besides commits, and the secrets in that."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import anyio

from agents.workspace.dependencies.linking import Dependencies
from agents.workspace.git.client import Git, terminated
from agents.workspace.git.filters import filtered_files
from agents.workspace.git.sparse import SparsePatterns, skipped_files
from agents.workspace.git.trees import NEVER_RECORDED, SUBMODULE_MODE, nested_repository_files
from store.masking import secrets_in

_DOTENV_NAMES = (".env*", "*.env")
_NOT_SEARCHED = (".git", "node_modules", "site-packages")
_SAMPLE_SUFFIXES = frozenset({".example", ".sample", ".template", ".dist"})
_PLAIN_NAME = re.compile(
    r"(?i)(^|_)(NAME|MODEL|MODULE|VERSION|HOST|REGION|IMAGE|TAG|BUCKET|PATH|DIR|FILE|EMAIL|USER"
    r"|DB|DATABASE|LANG|LOCALE|TZ|ENV)$"
)
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[^\s$]{12,}|(?=.*[a-z])(?=.*[A-Z])[\w+/=-]{20,}")
_OPAQUE_PART = re.compile(r"(?<![\w.-])(?=[\w-]{0,99}\d)[\w-]{20,}+(?!\.)")
"""A key inside a longer value, such as a webhook's address."""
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
    """The files that `workspace.copy` matches or that are too large to store, and submodules'."""
    oversized: list[str]
    """The untracked files among those that are too large to store."""
    filtered: dict[str, bool]
    """The files that git stores in another form than the checkout has, as `filtered_files`."""
    excludes: str
    """The patterns that git ignores in a workspace, in addition to its .gitignore files."""
    refs: dict[str, str]
    branch: str
    """The ref that the user's HEAD points to, or an empty string if it is detached."""
    sparse: SparsePatterns | None

    @classmethod
    async def inspect(
        cls,
        user: Git,
        safe_git: Git,
        base: str,
        named: list[str],
        oversized: list[str],
        start_folder: str,
    ) -> "SourceCheckout":
        """Read all this from the checkout. `named` is the result of `files_to_copy`."""
        entries = [each.split("\t", 1) for each in await safe_git.paths("ls-tree", "-r", base)]
        files = {path for _, path in entries}
        if sparse := await SparsePatterns.of(user):
            files -= await skipped_files(user)
        submodules = [path for kind, path in entries if kind.startswith(SUBMODULE_MODE)]
        dependencies = await anyio.to_thread.run_sync(
            Dependencies.find, user.folder, files, user.environ, start_folder
        )
        mirrored = tuple(f"{path}/" for path in dependencies.relative_paths())
        named = list(dict.fromkeys(named + oversized))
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
        oversized = [path for path in oversized if path in copied]
        filtered, (refs, branch) = await filtered_files(user, sorted(files)), await refs_of(user)
        return cls(dependencies, copied, oversized, filtered, excludes, refs, branch, sparse)


async def files_to_copy(user: Git, globs: tuple[str, ...]) -> list[str]:
    """List the untracked files that the globs match, and those in the folders that they match."""
    if not globs:
        return []
    specs = [f":(glob){glob.rstrip('/')}{suffix}" for glob in globs for suffix in ("", "/**")]
    return await user.paths("ls-files", "--others", "--exclude=node_modules", "--", *specs)


def secrets_in_file(file: Path) -> list[str]:
    """Return the values in a settings file whose keys suggest a secret, such as DB_PASSWORD.

    In a .env file, any value that looks made up by a machine counts too, whatever its key.
    """
    if not (os.access(file, os.R_OK) and file.is_file()):
        return []
    if file.stat().st_size > _MAX_SETTINGS_BYTES:
        return []
    is_dotenv = any(map(file.match, _DOTENV_NAMES))
    secrets = []
    for key, *values in _ASSIGNMENT.findall(file.read_text("utf-8-sig", errors="replace")):
        name, value = re.sub(r"[.-]", "_", key), "".join(values).strip()
        secrets += secrets_in({name: value})
        if is_dotenv and not _PLAIN_NAME.search(name) and not value.startswith(("/", ".", "~")):
            is_whole = "://" not in value and _OPAQUE.fullmatch(value)
            secrets += [value] if is_whole else _OPAQUE_PART.findall(value)
    return secrets


def secrets_in_dotenv_files(root: Path) -> list[str]:
    """Return the secrets in a checkout's .env files, at any depth. Blocks.

    They must be masked even where a command cannot read the files: a user may quote them, and a
    build may have copied them. `find` takes a fraction of the time of a walk in Python.
    """

    def any_of(names: tuple[str, ...]) -> list[str]:
        return ["(", *[word for name in names for word in ("-o", "-name", name)][1:], ")"]

    search = [*any_of(_NOT_SEARCHED), "-prune", "-o", *any_of(_DOTENV_NAMES), "-print0"]
    found = subprocess.run(
        [shutil.which("find", path=os.defpath) or "find", f"{root}/", *search],
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    files = map(Path, os.fsdecode(found.stdout).split("\0")[:-1])
    real = (file for file in files if _SAMPLE_SUFFIXES.isdisjoint(file.suffixes))
    return [secret for file in real for secret in secrets_in_file(file)]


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


async def refs_of(user: Git) -> tuple[dict[str, str], str]:
    """Return the branches and tags with their commits, and the ref that HEAD points to."""
    kinds = ("refs/heads", "refs/remotes", "refs/tags")
    words = (await user("for-each-ref", "--format=%(refname)%0a%(objectname)", *kinds)).split("\n")
    branch = await user("symbolic-ref", "--quiet", "HEAD", check=False)
    return dict(zip(words[::2], words[1::2], strict=False)), branch


def _exact_ignore_pattern(path: str) -> str:
    """Return an ignore pattern that matches only this path."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")
