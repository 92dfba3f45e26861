"""Records which repositories the user trusts.

Trust is a file in the data folder that holds a digest of what was trusted, so it ends when that
changes. "Additions" are a repository's own MCP servers and packs, and its variables for servers.
"""

import json
import os
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from hive.config.paths import data_folder
from judges.points import POINTS

NEEDS_TRUST = (
    "permissions", "providers", "prices", "workspace", "test_command",
    "capabilities", "mcp", "web", "diagnostics", "agents", "temporal",
)  # fmt: skip
"""The settings that can loosen permissions, send a key elsewhere, hide spending or run code."""


def needing_trust(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the settings that need trust."""
    # A safety point's thresholds and judge decide what runs without approval.
    points = (POINTS.get(name) for name in settings.get("points", {}))
    keys = (*NEEDS_TRUST, *("points" for point in points if point and point.kind == "safety"))
    return {key: settings[key] for key in keys if key in settings}


def is_trusted(repository: Path, settings: Mapping[str, Any]) -> bool:
    """Whether the user has trusted exactly these settings in this repository."""
    return _matches(_trust_file(repository), needing_trust(settings))


def grant(repository: Path, settings: Mapping[str, Any]) -> None:
    _write(_trust_file(repository), needing_trust(settings))


def revoke(repository: Path) -> None:
    _trust_file(repository).unlink(missing_ok=True)


def covers_additions(repository: Path, additions: Mapping[str, Any]) -> bool:
    """Whether the user has trusted exactly these servers and packs.

    They have their own digest, so that adding one does not end the trust in hive.toml.
    """
    return _matches(_trust_file(repository, ".additions"), additions)


def grant_additions(repository: Path, additions: Mapping[str, Any]) -> None:
    _write(_trust_file(repository, ".additions"), additions)


def revoke_additions(repository: Path) -> None:
    for suffix in (".additions", ".paths"):
        _trust_file(repository, suffix).unlink(missing_ok=True)


def trusted_paths(repository: Path) -> set[str]:
    """Return the paths outside the repository that its rules and skills may lead to."""
    file = _trust_file(repository, ".paths")
    return set(os.fsdecode(file.read_bytes()).split("\0")) if file.is_file() else set()


def grant_paths(repository: Path, paths: Iterable[str]) -> None:
    file = _trust_file(repository, ".paths")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(os.fsencode("\0".join(paths)))


def agent_settings(repository: Path) -> dict[str, str]:
    """Return the digest of each trusted file that outside agents take settings from."""
    file = _trust_file(repository, ".agents")
    digests: dict[str, str] = json.loads(file.read_text()) if file.is_file() else {}
    return digests


def set_agent_settings(repository: Path, digests: Mapping[str, str]) -> None:
    (file := _trust_file(repository, ".agents")).unlink(missing_ok=True)
    if digests:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(digests))


def _trust_file(repository: Path, suffix: str = "") -> Path:
    return data_folder() / "trusted" / (sha256(os.fsencode(repository)).hexdigest() + suffix)


def _matches(file: Path, trusted: Mapping[str, Any]) -> bool:
    return file.is_file() and file.read_text() == _digest(trusted)


def _write(file: Path, trusted: Mapping[str, Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(_digest(trusted))


def _digest(trusted: Mapping[str, Any]) -> str:
    return sha256(json.dumps(trusted, sort_keys=True, default=str).encode()).hexdigest()
