"""The entry point of the `hive` command and of `python -m hive`."""

import gc
import sys
import threading
from pathlib import Path

PACKAGES = ("agents", "judges", "store")
LOADING_SECONDS = 8


def main() -> None:
    # PYTHONPATH, or `python -m`, can put a repository's own `agents` or `store` ahead of hive's.
    home = Path(__file__).resolve().parent.parent
    sys.path[:] = [entry for entry in sys.path if not _shadows(Path(entry).resolve(), home)]
    # The libraries make a large heap as they load, which the collector would walk again and again.
    # They leave almost no garbage, so it need not run at all until they have loaded.
    gc.set_threshold(0)
    collecting = threading.Timer(LOADING_SECONDS, gc.set_threshold, [50_000])
    collecting.daemon = True
    collecting.start()
    try:
        from hive.cli.main import main
    except KeyboardInterrupt:
        sys.exit(130)
    try:
        main()
    finally:
        gc.freeze()  # It would walk that once more as Python exits.


def _shadows(folder: Path, home: Path) -> bool:
    """Whether `folder` has a module that would be imported in place of one of hive's packages."""
    modules = (folder / name for package in PACKAGES for name in (package, f"{package}.py"))
    return folder != home and any(module.exists() for module in modules)


if __name__ == "__main__":
    main()
