"""The folders in which hive keeps the user's settings and data."""

from pathlib import Path

import platformdirs


def config_folder() -> Path:
    return platformdirs.user_config_path("hive")


def data_folder() -> Path:
    return platformdirs.user_data_path("hive")
