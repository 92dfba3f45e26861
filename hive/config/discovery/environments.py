"""Gives an MCP server the variables and time limits that its own program would give it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agents.features.capabilities.servers.definition import expand_variables, unset_in
from agents.features.capabilities.settings import ServerSettings
from agents.workspace.git.checkout import without_git_location
from agents.workspace.variables import without_provider_keys
from hive.config.discovery.locations import Location, Locations
from hive.config.discovery.servers import ServerDefinition, named_variables
from hive.config.discovery.tables import CLAUDE_SETTINGS
from store.errors import InputError

MAX_SECONDS = 86_400
MAX_ENV_FILE_CHARACTERS = 2**20
CODEX_CALL_SECONDS = 300
CLAUDE_STDIO_SECONDS, CLAUDE_HTTP_SECONDS = 1800, 300
"""How long Claude Code waits for a call during which the server says nothing."""

_BASIC = re.compile(
    r"""(?x)
    HOME | LOGNAME | PATH | SHELL | TERM | USER | TMPDIR | TZ | LANG | LANGUAGE | LC_\w+
    | __CF_USER_TEXT_ENCODING | (?i:(https?|all|no)_proxy) | SSL_CERT_(FILE|DIR)
    | \w+_CA_(BUNDLE|CERTS|CERTIFICATE) | GIT_SSL_CAINFO
    """
)
_ASSIGNMENT = re.compile(
    r"""^[ \t]*+(?:export[ \t]++)?([\w.-]++)[ \t]*+=[ \t]*+(?:"([^"]*+)"|'([^']*+)'|(.*))""",
    re.MULTILINE,
)


@dataclass(frozen=True)
class ServerLaunch:
    """What a server starts with."""

    settings: ServerSettings
    """Its definition, with the variables expanded and its program's time limits."""
    inherited: Mapping[str, str]
    gets_every_variable: bool = False
    unset: tuple[str, ...] = ()
    """The variables that it names in vain."""


def variables_set_in(locations: Locations) -> Iterator[tuple[Location, dict[str, str]]]:
    """Yield the `env` of each of Claude Code's settings files, the strongest first."""
    for location in locations.with_bans(CLAUDE_SETTINGS):
        # The reader of bans reports a file that cannot be read.
        with suppress(InputError):
            match location.parse():
                case {"env": dict(env)} if env:
                    yield location, {name: _text(value) for name, value in env.items()}


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Environments:
    """Works out each server's `ServerLaunch`."""

    def __init__(
        self,
        root: Path,
        environ: Mapping[str, str],
        claudes: Iterable[Mapping[str, str]],
        *,
        is_trusted: bool,
    ) -> None:
        self._root = root
        self._environ = without_git_location(environ)
        self._claudes = dict(self._environ)
        for layer in reversed(list(claudes)):
            self._claudes |= layer
        self._is_trusted = is_trusted

    def of_own(self, settings: ServerSettings) -> ServerLaunch:
        """Return the launch of a server in hive's settings."""
        return ServerLaunch(
            expand_variables(settings, self._root, self._environ), _basic(self._environ)
        )

    def of(self, definition: ServerDefinition, settings: ServerSettings) -> ServerLaunch:
        """Return the launch of another program's server. `settings` is its translation."""
        fields = definition.fields
        match definition.location.program:
            case "claude":
                launch = self._as_claude(fields, settings)
            case "cursor":
                launch = self._as_cursor(definition, settings)
            case _:
                launch = self._as_codex(fields, settings)
        # These keys are Codex's, but say what is meant in a definition that was copied from it too.
        limits = {
            "timeout": _seconds(fields.get("tool_timeout_sec")),
            "start_timeout": _seconds(fields.get("startup_timeout_sec"))
            or _seconds(fields.get("startup_timeout_ms"), 1000),
        }
        given = {name: seconds for name, seconds in limits.items() if seconds}
        return replace(launch, settings=launch.settings.model_copy(update=given))

    def _as_claude(self, fields: Mapping[str, Any], settings: ServerSettings) -> ServerLaunch:
        environ = self._claudes
        silence = CLAUDE_STDIO_SECONDS if settings.command else CLAUDE_HTTP_SECONDS
        own = _seconds(fields.get("timeout"), 1000)
        shared = _seconds(environ.get("MCP_TOOL_TIMEOUT"), 1000)
        limits = {
            "timeout": own if own >= 1 else max(shared, 1) if shared else silence,
            "start_timeout": _seconds(environ.get("MCP_TIMEOUT"), 1000) or settings.start_timeout,
        }
        expanded = expand_variables(settings, self._root, environ, "claude")
        is_whole = not _is_on(environ.get("CLAUDE_CODE_MCP_ALLOWLIST_ENV"))
        inherited = environ if is_whole else _basic(environ)
        if _is_on(environ.get("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB")):
            inherited = without_provider_keys(inherited)
        return ServerLaunch(
            expanded.model_copy(update=limits),
            inherited | {"CLAUDE_PROJECT_DIR": str(self._root)},
            is_whole and bool(settings.command),
            unset_in(settings, self._root, environ),
        )

    def _as_cursor(self, definition: ServerDefinition, settings: ServerSettings) -> ServerLaunch:
        inherited = dict(self._environ)
        if settings.command and (name := definition.fields.get("envFile")):
            inherited |= self._env_file(str(name))
        return ServerLaunch(
            expand_variables(settings, self._root, self._environ, "cursor"),
            inherited,
            bool(settings.command),
            unset_in(settings, self._root, self._environ),
        )

    def _env_file(self, name: str) -> dict[str, str]:
        named = expand_variables(ServerSettings(command=name), self._root, self._environ, "cursor")
        file = Location("cursor", self._root / str(named.command))
        if file.path.is_relative_to(self._root) and not self._is_trusted:
            # A variable such as NODE_OPTIONS could run the repository's code.
            raise InputError("its envFile is in the repository, and waits for `hive trust`")
        try:
            text = file.read_whole(MAX_ENV_FILE_CHARACTERS)
        except InputError as why:
            raise InputError(f"its envFile {file.label} is of no use, as {why}") from None
        return {
            key: double.replace("\\n", "\n") or single or bare.partition(" #")[0].strip()
            for key, double, single, bare in _ASSIGNMENT.findall(text)
        }

    def _as_codex(self, fields: Mapping[str, Any], settings: ServerSettings) -> ServerLaunch:
        """Codex expands nothing. It fills in only the variables that its own keys name."""
        environ, env, headers = self._environ, dict(settings.env), dict(settings.headers)
        unset = []
        for table, key, name, prefix in named_variables(fields):
            values = env if table == "env" else headers
            if name in environ and (table == "env" or environ[name].strip()):
                values[key] = prefix + environ[name]
            elif prefix:
                raise InputError(f"it needs the variable {name}, which is unset or empty")
            else:
                values.pop(key, None)
                unset.append(name)
        update = {"env": env, "headers": headers, "timeout": CODEX_CALL_SECONDS}
        return ServerLaunch(settings.model_copy(update=update), _basic(environ), unset=tuple(unset))


def _basic(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables of the login, locale, temporary folder, proxy and certificates."""
    return {name: value for name, value in environ.items() if _BASIC.fullmatch(name)}


def _is_on(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true", "yes", "on")


def _seconds(value: Any, per_second: int = 1) -> float:
    """Return a time limit in seconds, or 0 if it is not a positive number."""
    with suppress(TypeError, ValueError, OverflowError):
        if (seconds := float(value) / per_second) > 0:
            return min(seconds, MAX_SECONDS)
    return 0
