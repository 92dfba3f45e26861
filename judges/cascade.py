"""Parses a `--judge` value, such as `local,jev`, and builds the judges that it names."""

from importlib import import_module

from judges.core.errors import JudgeSetupError
from judges.core.judge import Judge, JudgeContext

NONE = "none"

BACKENDS = {
    "local": "judges.backends.local",
    "jev": "judges.backends.system_one",
    "classifier": "judges.backends.classifier",
    "llm": "judges.backends.llm",
}
"""The word before the first colon -> the module whose `build` makes that judge."""


def parse_cascade(text: str) -> tuple[str, ...]:
    """Return the names of the judges to ask, in order. `none` gives no names."""
    names = tuple(dict.fromkeys(_normalise(part) for part in text.split(",")))
    if names == (NONE,):
        return ()
    if NONE in names:
        raise JudgeSetupError(f"'none' cannot be part of the cascade {text!r}. Use it alone.")
    for name in names:
        if name.partition(":")[0] not in BACKENDS:
            raise JudgeSetupError(
                f"There is no judge {name!r}. Use local, jev, classifier:PROVIDER/MODEL,"
                " llm:PROVIDER:NAME or none."
            )
    return names


def build_judge(name: str, context: JudgeContext) -> Judge:
    """Import the back end that `name` selects, and build its judge."""
    judge: Judge = import_module(BACKENDS[name.partition(":")[0]]).build(name, context)
    return judge


def _normalise(name: str) -> str:
    kind, colon, rest = name.strip().partition(":")
    return kind.lower() + colon + rest
