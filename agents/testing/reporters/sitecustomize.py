"""Runs as Python starts: sets the clock, caches bytecode, and reports on `unittest`."""

import os
import sys


def _start() -> None:
    if os.environ.get("TRIAGE_CLOCK_SHIFT"):
        __import__("hive_clock").shift(float(os.environ["TRIAGE_CLOCK_SHIFT"]))
    if os.environ.get("TRIAGE_REPORT"):
        _report_interpreter(os.environ["TRIAGE_REPORT"])
        if hasattr(sys, "pycache_prefix"):
            _cache_bytecode(os.environ["TRIAGE_BYTECODE"], os.environ["TRIAGE_ROOT"])
        if os.environ.get("TRIAGE_UNITTEST"):
            __import__("hive_unittest").install()
    _run_the_users_own()


def _report_interpreter(report: str) -> None:
    with open(report, "ab") as file:
        file.write(b"python " + os.fsencode(sys.executable) + b"\n")


def _cache_bytecode(cache: str, root: str) -> None:
    """Write bytecode to `cache` only, but also read what installed packages already have."""
    from importlib.machinery import SourceFileLoader

    def get_data(loader: object, path: str) -> bytes:
        if path.startswith(cache) and not os.path.exists(path):
            folder, name = os.path.split(path[len(cache) :])
            path = os.path.join(folder, "__pycache__", name)
        return bytes(read(loader, path))

    read = vars(SourceFileLoader.__mro__[1])["get_data"]
    SourceFileLoader.get_data = get_data  # type: ignore[method-assign,assignment]
    _drop_doubtful_bytecode(cache + root)
    sys.pycache_prefix, sys.dont_write_bytecode = cache, False


def _drop_doubtful_bytecode(folder: str) -> None:
    """Delete the bytecode that was written in the same second as its source.

    Python knows a source by its size and its time in whole seconds, so another revision that was
    checked out in that second could pass for it.
    """
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            try:
                with open(path, "rb") as file:
                    source_time = int.from_bytes(file.read(12)[8:], "little")
                if source_time >= int(os.path.getmtime(path)):
                    os.unlink(path)
            except OSError:  # Another process of the same run has deleted it.
                pass


def _run_the_users_own() -> None:
    """Run the `sitecustomize` that this one hides, if there is one."""
    from importlib.machinery import PathFinder

    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [each for each in sys.path if each != here])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


_start()
