"""The folders in which hive keeps the user's settings and data."""

from importlib.resources import files
from pathlib import Path

import platformdirs

BUILT_IN = Path(str(files("hive.playbooks")))


def config_folder() -> Path:
    return platformdirs.user_config_path("hive")


def data_folder() -> Path:
    return platformdirs.user_data_path("hive")


def default_store(git_folder: Path) -> Path:
    return git_folder / "hive" / "log.sqlite"


def playbook_folders(root: Path) -> list[Path]:
    """Return where playbooks are found by name, in order of precedence.

    A repository may add playbooks, but not replace a built-in one, which may run by default.
    """
    return [config_folder() / "playbooks", BUILT_IN, root / ".hive" / "playbooks"]
