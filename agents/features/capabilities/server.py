"""An MCP server that is installed, and what is remembered of it between sessions."""

import shlex
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import platformdirs
from pydantic import BaseModel, JsonValue

from agents.features.capabilities.definition import variables_in
from agents.features.capabilities.settings import ServerSettings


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
class McpServer:
    name: str
    written: ServerSettings
    """With its variables still named, so that a new key does not make it another server."""
    settings: ServerSettings
    root: Path
    is_repositorys: bool
    starts_in_checkout: bool
    is_running: bool = False
    losses: int = 0
    """How often it has hung or died in this epoch."""
    failure: tuple[float, str] | None = None
    """When and why it last failed to start."""

    def working_folder(self) -> Path:
        """In a stranger's checkout, `npx` or `python -m` would run the stranger's code."""
        empty = platformdirs.user_cache_path("hive") / "servers" / "outside"
        empty.mkdir(parents=True, exist_ok=True)
        return (self.root if self.starts_in_checkout else empty) / self.settings.cwd

    @property
    def may_start(self) -> bool:
        return not self.is_repositorys or self._consent.exists()

    @property
    def launch(self) -> str:
        """What a person is asked to say yes to."""
        written = self.written
        start = written.url or shlex.join([written.command or "", *written.args])
        variables = variables_in(written)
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
