"""Where the user's own files are."""

from pathlib import Path

import platformdirs

from agents.files import M, parse_toml, read_text, suggestion, validated

__all__ = [
    "M",
    "config_folder",
    "data_folder",
    "parse_toml",
    "read_text",
    "suggestion",
    "validated",
]


def config_folder() -> Path:
    return platformdirs.user_config_path("hive")


def data_folder() -> Path:
    return platformdirs.user_data_path("hive")
