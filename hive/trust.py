"""Which repositories' settings the user has trusted. Trust ends when what it covered changes."""

import json
import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import platformdirs

from judges.points import POINTS

NEEDS_TRUST = ("permissions", "providers", "prices", "workspace", "test_command")
"""These can loosen permissions, send a key elsewhere, hide spending or run a command."""


def guarded(settings: Mapping[str, Any]) -> dict[str, Any]:
    # A safety point's thresholds and judge decide what runs unasked.
    points = (POINTS.get(name) for name in settings.get("points", {}))
    keys = (*NEEDS_TRUST, *("points" for point in points if point and point.kind == "safety"))
    return {key: settings[key] for key in keys if key in settings}


def is_trusted(repository: Path, settings: Mapping[str, Any]) -> bool:
    mark = _mark(repository)
    return mark.is_file() and mark.read_text() == _digest(settings)


def grant(repository: Path, settings: Mapping[str, Any]) -> None:
    mark = _mark(repository)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.write_text(_digest(settings))


def revoke(repository: Path) -> None:
    _mark(repository).unlink(missing_ok=True)


def _mark(repository: Path) -> Path:
    name = sha256(os.fsencode(repository)).hexdigest()
    return platformdirs.user_data_path("hive") / "trusted" / name


def _digest(settings: Mapping[str, Any]) -> str:
    return sha256(json.dumps(guarded(settings), sort_keys=True, default=str).encode()).hexdigest()
