"""Makes Python's `time` and `datetime` modules report another date. The clock keeps running."""

import ctypes
import datetime
import gc
import time
from typing import Any


def shift(seconds: float) -> None:
    """Add `seconds` to the current time, from now on."""
    real_time, strftime = time.time, time.strftime

    def now() -> float:
        return real_time() + seconds

    def defaulting_to_now(convert: Any) -> Any:
        return lambda moment=None: convert(now() if moment is None else moment)

    replacements = {
        "time": now,
        "time_ns": lambda: int(now() * 1e9),
        "strftime": lambda form, moment=None: strftime(form, moment or time.localtime()),
    }
    for name in ("gmtime", "localtime", "ctime"):
        replacements[name] = defaulting_to_now(getattr(time, name))
    # As `staticmethod` would, this keeps `class A: clock = time.time` from making a method.
    vars(time).update({name: _Function(each) for name, each in replacements.items()})
    _set(datetime.date, "today", lambda cls: cls.fromtimestamp(now()))
    _set(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(now(), tz))
    _set(
        datetime.datetime,
        "utcnow",
        lambda cls: cls.fromtimestamp(now(), datetime.timezone.utc).replace(tzinfo=None),
    )


class _Function:
    def __init__(self, function: Any) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)


def _set(kind: type, name: str, method: Any) -> None:
    """Replace a class method of a built-in type. A subclass would break `isinstance` and `repr`."""
    gc.get_referents(vars(kind))[0][name] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
