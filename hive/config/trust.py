"""Which repositories' settings the user has trusted. Trust ends when what it covered changes."""

import json
import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from hive.config.paths import data_folder
from judges.points import POINTS

NEEDS_TRUST = (
    "permissions", "providers", "prices", "workspace", "test_command",
    "capabilities", "mcp", "web", "diagnostics",
)  # fmt: skip
"""These can loosen permissions, send a key elsewhere, hide spending or run a command."""


def guarded(settings: Mapping[str, Any]) -> dict[str, Any]:
    # A safety point's thresholds and judge decide what runs unasked.
    points = (POINTS.get(name) for name in settings.get("points", {}))
    keys = (*NEEDS_TRUST, *("points" for point in points if point and point.kind == "safety"))
    return {key: settings[key] for key in keys if key in settings}


def is_trusted(repository: Path, settings: Mapping[str, Any]) -> bool:
    return _covers(_mark(repository), guarded(settings))


def grant(repository: Path, settings: Mapping[str, Any]) -> None:
    _set(_mark(repository), guarded(settings))


def revoke(repository: Path) -> None:
    _mark(repository).unlink(missing_ok=True)


def covers_additions(repository: Path, additions: Mapping[str, Any]) -> bool:
    """Its servers and packs have a mark of their own, so a new one costs hive.toml nothing."""
    return _covers(_mark(repository, ".additions"), additions)


def grant_additions(repository: Path, additions: Mapping[str, Any]) -> None:
    _set(_mark(repository, ".additions"), additions)


def revoke_additions(repository: Path) -> None:
    _mark(repository, ".additions").unlink(missing_ok=True)


def _mark(repository: Path, suffix: str = "") -> Path:
    return data_folder() / "trusted" / (sha256(os.fsencode(repository)).hexdigest() + suffix)


def _covers(mark: Path, what: Mapping[str, Any]) -> bool:
    return mark.is_file() and mark.read_text() == _digest(what)


def _set(mark: Path, what: Mapping[str, Any]) -> None:
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.write_text(_digest(what))


def _digest(what: Mapping[str, Any]) -> str:
    return sha256(json.dumps(what, sort_keys=True, default=str).encode()).hexdigest()
