"""Expands the variables in an MCP server's definition, and finds the secrets in it."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from agents.features.capabilities.settings import Program, ServerSettings
from store.errors import InputError
from store.masking import secrets_in

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+|/)(?::-([^}]*))?\}")
_ANY_VARIABLE = re.compile(r"\$\{?(?:env:)?(\w+)")
"""Also one that a shell in the server's command would expand."""
_ASSIGNMENT = re.compile(r"([\w-]+)[=:] ?(.+)")
# Requires 12 letters and digits in a row. That tells a key from the name of a model or a database,
# which may also appear in code and must not be masked.
_LIKE_A_KEY = re.compile(
    r"(?=.*(?<![^\W_])(?=[^\W_]*\d)(?=\d*[A-Za-z])[^\W_]{12})[\w+=-][\w+/=.-]{15,}"
)


def variables_in(definition: ServerSettings) -> list[str]:
    """Return the names of the `${VARIABLES}` that a definition uses."""
    return sorted({name for name, _ in _VARIABLE.findall(str(definition.model_dump()))})


def unset_in(definition: ServerSettings, root: Path, environ: Mapping[str, str]) -> tuple[str, ...]:
    """Return the variables that a definition uses, and that have neither a value nor a default."""
    used, known = _VARIABLE.finditer(str(definition.model_dump())), _known(root, environ)
    return tuple(sorted({each[1] for each in used if each[2] is None} - known.keys()))


def points_at(root: Path, definition: ServerSettings, environ: Mapping[str, str]) -> bool:
    """Whether a variable such as `${workspaceFolder}` gives a program a path in the checkout.

    Only the program knows whether it serves the files there or runs them, as `uv --directory` does.
    """
    known = _known(root, environ) | {"workspaceFolderBasename": str(root)}
    texts = (definition.command or "", definition.cwd, *definition.args, *definition.env.values())
    names = {name for text in texts for name in _ANY_VARIABLE.findall(text)}
    values = (known.get(name, "") for name in names - {"PATH"})  # Every server gets that one.
    places = (Path(os.path.realpath(each)) for each in values if each.startswith("/"))
    return bool(definition.command) and any(each.is_relative_to(root) for each in places)


def expand_variables(
    definition: ServerSettings,
    root: Path,
    environ: Mapping[str, str],
    program: Program | None = None,
) -> ServerSettings:
    """Return a definition with its variables expanded, as `program` or else hive does it.

    The names that Cursor and Claude Code predefine work too, as does a leading `~/` in `command`
    and `cwd`. A variable that is not set stays as it is written, except that Cursor's `${env:NAME}`
    becomes empty, and that hive's own definitions raise InputError.
    """
    known = _known(root, environ)

    def look_up(match: re.Match[str]) -> str:
        value, default = known.get(match[1]), match[2]
        # As in a shell, a default also replaces an empty value, but not in Claude Code.
        if value is not None and (value or default is None or program == "claude"):
            return value
        if default is not None:
            return default
        if not program:
            raise InputError(f"it needs the variable {match[1]}, which is not set")
        return "" if program == "cursor" and match[0].startswith("${env:") else match[0]

    fields = dict(definition)
    for key in ("command", "cwd"):
        fields[key] = fields[key] and re.sub(r"^~/", "${userHome}/", fields[key])
    return definition.model_copy(
        update={key: _expanded(each, look_up) for key, each in fields.items()}
    )


def _known(root: Path, environ: Mapping[str, str]) -> dict[str, str]:
    return {
        **environ,
        **dict.fromkeys(("workspaceFolder", "CLAUDE_PROJECT_DIR"), str(root)),
        **dict.fromkeys(("pathSeparator", "/"), os.sep),
        "workspaceFolderBasename": root.name,
        "userHome": str(Path.home()),
    }


def _expanded(value: object, look_up: Callable[[re.Match[str]], str]) -> object:
    match value:
        case str():
            return _VARIABLE.sub(look_up, value)
        case tuple():
            return tuple(_expanded(item, look_up) for item in value)
        case dict():
            return {key: _expanded(item, look_up) for key, item in value.items()}
    return value


def keys_in(settings: ServerSettings) -> Iterator[str]:
    """Yield each value whose name or shape suggests an API key, so that it can be masked."""
    named = [*settings.env.items(), *settings.headers.items()]
    yield from (value for _, value in named if _LIKE_A_KEY.fullmatch(value))
    named += [pair for pair in pairwise(settings.args) if pair[0].startswith("--")]
    named += [(each[1], each[2]) for each in map(_ASSIGNMENT.fullmatch, settings.args) if each]
    for name, value in named:
        yield from secrets_in({name.replace("-", "_"): value})
        if name.lower() == "authorization":
            yield value.rpartition(" ")[2]
    for url in (settings.url or "", *settings.args):
        parts = re.split(r"[/?&=#]", url)[3:] if url.startswith(("http:", "https:")) else []
        yield from filter(_LIKE_A_KEY.fullmatch, map(unquote, parts))
