"""What workspaces take from the user's checkout beyond its commits."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import anyio

from agents.workspace.dependencies.linking import Dependencies
from agents.workspace.git.client import Git, terminated
from agents.workspace.git.trees import NEVER_RECORDED, SUBMODULE, files_under
from store.masking import secrets_in

_SAMPLES = (".example", ".sample", ".template")
_LARGEST_SETTINGS_FILE = 1 << 20
# NAME=value as in .env, and the like in YAML, JSON, TOML and INI files.
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[=:][ \t]*+"""
    r"""(?:"([^"]{0,16384})"|'([^']{0,16384})'|([^\s{\[](?:[^\r\n#]|(?<!\s)#)*))"""
)


@dataclass(frozen=True)
class SourceCheckout:
    dependencies: Dependencies
    copied: list[str]
    """The files that the settings name, and those of submodules."""
    excludes: str
    """What git leaves out in a workspace, besides what its .gitignore files name."""
    refs: dict[str, str]
    branch: str

    @classmethod
    async def survey(cls, user: Git, plain: Git, base: str, named: list[str]) -> "SourceCheckout":
        entries = [each.split("\t", 1) for each in await plain.paths("ls-tree", "-r", base)]
        files = {path for _, path in entries}
        submodules = [path for kind, path in entries if kind.startswith(SUBMODULE)]
        dependencies = await anyio.to_thread.run_sync(
            Dependencies.find, user.folder, files, user.environ
        )
        lent = tuple(f"{path}/" for path in dependencies.inside())
        copied = [path for path in named if path not in files and not path.startswith(lent)]
        excludes = await _users_excludes(user) + terminated(
            [*NEVER_RECORDED, *map(_exactly, [*dependencies.inside(), *copied])]
        )
        for submodule in (path for path in submodules if (user.folder / path).is_dir()):
            inner = await files_under(user.folder / submodule, plain)
            copied += [f"{submodule}/{path}" for path in inner]
        branch = await user("symbolic-ref", "--quiet", "HEAD", check=False)
        return cls(dependencies, copied, excludes, await _refs(user), branch)


async def named_files(user: Git, globs: tuple[str, ...]) -> list[str]:
    """List the untracked files that the globs match, and those in the folders that they match."""
    if not globs:
        return []
    specs = [f":(glob){glob.rstrip('/')}{inside}" for glob in globs for inside in ("", "/**")]
    return await user.paths("ls-files", "--others", "--exclude=node_modules", "--", *specs)


def secrets_of(file: Path) -> list[str]:
    """Return the values in a file of settings whose names say that they are secret."""
    if not file.is_file() or file.stat().st_size > _LARGEST_SETTINGS_FILE:
        return []
    text = file.read_text("utf-8-sig", errors="replace")
    return [
        secret
        for name, *values in _ASSIGNMENT.findall(text)
        for secret in secrets_in({re.sub(r"[.-]", "_", name): "".join(values).strip()})
    ]


def secrets_in_root(root: Path) -> list[str]:
    """Return the secrets in a checkout's .env files, which a user may quote and a chat can read."""
    real = (each for each in root.glob(".env*") if each.suffix not in _SAMPLES)
    return [secret for file in real if os.access(file, os.R_OK) for secret in secrets_of(file)]


async def _users_excludes(user: Git) -> str:
    configured = await user("config", "--path", "core.excludesFile", check=False)
    files = [
        user.folder / (configured or _config_folder(user.environ) / "git/ignore"),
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


def _exactly(path: str) -> str:
    """Return the ignore pattern that matches this path alone."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")
