"""An MCP server that is installed, and what is remembered of it between sessions."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote
from uuid import uuid4

import platformdirs
from pydantic import BaseModel, JsonValue

from agents.capabilities.settings import ServerSettings
from store.errors import InputError
from store.masking import secrets_in

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_QUERY_VALUE = re.compile(r"[?&][^=&]+=([^&#]+)")
_LIKE_A_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-][\w+/=.-]{15,}")


class ListedTool(BaseModel):
    name: str
    description: str
    parameters: dict[str, JsonValue]
    read_only: bool


class Listing(BaseModel):
    """What a server says of itself."""

    instructions: str
    tools: list[ListedTool]


@dataclass
class Server:
    name: str
    written: ServerSettings
    """With its variables still named, so that a new key does not make it another server."""
    settings: ServerSettings
    root: Path
    is_repositorys: bool
    starts_in_checkout: bool
    losses: int = 0
    """How often it has hung or died in this epoch."""
    failure: tuple[float, str] | None = None
    """When and why it last failed to start."""

    def working_folder(self) -> Path:
        """In a stranger's checkout, `npx` or `python -m` would run the stranger's code."""
        empty = platformdirs.user_cache_path("hive") / "servers" / "outside"
        empty.mkdir(parents=True, exist_ok=True)
        return (self.root if self.starts_in_checkout else empty) / self.settings.cwd

    def secrets(self) -> Iterator[str]:
        settings = self.settings
        named = {name.replace("-", "_"): value for name, value in settings.headers.items()}
        yield from secrets_in(named | settings.env)
        for name, value in settings.headers.items():
            if name.lower() == "authorization":
                yield value.rpartition(" ")[2]
        query = map(unquote, _QUERY_VALUE.findall(settings.url or ""))
        yield from filter(_LIKE_A_KEY.fullmatch, [*named.values(), *settings.env.values(), *query])

    @property
    def may_start(self) -> bool:
        return not self.is_repositorys or self._consent.exists()

    @property
    def launch(self) -> str:
        """What a person is asked to say yes to."""
        written = self.written
        start = written.url or shlex.join([written.command or "", *written.args])
        variables = sorted({name for name, _ in _VARIABLE.findall(written.model_dump_json())})
        uses = f", with your {', '.join(variables)}" if variables else ""
        return f"{start} (definition {self._fingerprint[:12]}{uses})"

    def allow(self) -> None:
        self._consent.parent.mkdir(parents=True, exist_ok=True)
        self._consent.touch()

    def cached(self) -> Listing | None:
        with suppress(OSError, ValueError):
            return Listing.model_validate_json(self._cache.read_bytes())
        return None

    def remember(self, listing: Listing) -> None:
        draft = self._cache.with_name(uuid4().hex)
        with suppress(OSError):
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(listing.model_dump_json(), encoding="utf-8")
            draft.replace(self._cache)

    @property
    def _cache(self) -> Path:
        return platformdirs.user_cache_path("hive") / "servers" / f"{self._fingerprint}.json"

    @property
    def _consent(self) -> Path:
        return platformdirs.user_data_path("hive") / "allowed-servers" / self._fingerprint

    @property
    def _fingerprint(self) -> str:
        identity = self.written.model_dump(
            include={"command", "args", "env", "cwd", "url", "headers"}
        )
        return sha256(ascii([str(self.root), identity]).encode()).hexdigest()


def filled_in(written: ServerSettings, root: Path, environ: Mapping[str, str]) -> ServerSettings:
    known = {**environ, "workspaceFolder": str(root), "userHome": str(Path.home())}
    return written.model_copy(update={key: _expanded(value, known) for key, value in written})


def _expanded(value: object, variables: Mapping[str, str]) -> object:
    def look_up(match: re.Match[str]) -> str:
        if (found := variables.get(match[1]) or match[2]) is None:
            raise InputError(f"it needs the variable {match[1]}, which is not set")
        return found

    match value:
        case str():
            return _VARIABLE.sub(look_up, value)
        case tuple():
            return tuple(_expanded(item, variables) for item in value)
        case dict():
            return {key: _expanded(item, variables) for key, item in value.items()}
    return value
