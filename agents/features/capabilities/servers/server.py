"""An installed MCP server: its definition, its cached tool list and the user's approval."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import platformdirs
from pydantic import BaseModel, JsonValue

from agents.features.capabilities.servers.definition import variables_in
from agents.features.capabilities.servers.logins import Login
from agents.features.capabilities.settings import ServerSettings


class ListedTool(BaseModel):
    """A tool as its server describes it."""

    name: str
    description: str
    parameters: dict[str, JsonValue]
    needs_a_person: bool = False
    """The server asks that the user approves every call."""


class Listing(BaseModel):
    """A server's instructions and tools."""

    instructions: str
    tools: list[ListedTool]
    left_out: dict[str, str] = {}
    """Why hive cannot offer each of its other tools."""


@dataclass
class McpServer:
    """One server, and its state in this epoch."""

    name: str
    given_name: str
    """As it is written in its definition, which is how the user's bans name it."""
    definition: ServerSettings
    """With variables unexpanded. This identifies the server, so a new key needs no new approval."""
    settings: ServerSettings
    """The definition with its variables expanded."""
    root: Path
    is_from_repository: bool
    starts_in_checkout: bool
    inherited: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The environment that its process gets, besides its own `env`."""
    gets_every_variable: bool = False
    """`inherited` is the user's whole environment, so an approval must say so."""
    gets_roots: bool = False
    """It is told of the checkout when it asks for the client's roots."""
    is_running: bool = False
    losses: int = 0
    """How many times it has hung or died in this epoch."""
    failure: tuple[float, str] | None = None
    """When and why it last failed to start."""
    has_warned: bool = False
    """The user has been told that it needs a sign-in."""
    shown: dict[str, list[ListedTool]] = field(default_factory=dict, repr=False)
    """Its tools as each actor last heard of them."""

    @property
    def url(self) -> str:
        return self.settings.url or ""

    @property
    def may_sign_in(self) -> bool:
        """Whether it is an HTTP server whose definition gives no credentials of its own."""
        has_header = "authorization" in map(str.lower, self.settings.headers)
        return bool(self.url) and not has_header and not re.match(r"\w+://[^/?#]*@", self.url)

    @property
    def needs_sign_in(self) -> bool:
        """Whether it has asked for a sign-in that the user has not made since."""
        return self.may_sign_in and Login.at(self.url).challenge is not None

    def remarks(self) -> list[str]:
        """Return what its earlier runs have shown, for `hive inherit`."""
        listing, login = self.cached_listing(), f"`hive login {self.name}`"
        left_out = listing.left_out if listing else {}
        remarks = [f"without {name[:80]!r}, as {why}" for name, why in left_out.items()]
        if self.needs_sign_in:
            return [f"needs {login}", *remarks]
        if self.may_sign_in and Login.at(self.url).issuer:
            return ["signed in", *remarks]
        return (
            [f"not reached yet, and may need {login}"]
            if self.may_sign_in and not listing
            else remarks
        )

    def working_folder(self) -> Path:
        """Return the folder to start in: the checkout if that is allowed, or else an empty one.

        In an untrusted checkout, `npx` or `python -m` would run the repository's code.
        """
        empty = platformdirs.user_cache_path("hive") / "servers" / "outside"
        empty.mkdir(parents=True, exist_ok=True)
        return (self.root if self.starts_in_checkout else empty) / self.settings.cwd

    @property
    def may_start(self) -> bool:
        """Whether it is the user's own, or the user has approved this definition."""
        return not self.is_from_repository or self._consent_file.exists()

    @property
    def launch(self) -> str:
        """The command or URL, as shown to the user for approval."""
        definition = self.definition
        start = definition.url or shlex.join([definition.command or "", *definition.args])
        variables = variables_in(definition)
        uses = f", with your {', '.join(variables)}" if variables else ""
        uses = ", with all your environment variables" if self.gets_every_variable else uses
        return f"{start} (definition {self._fingerprint[:12]}{uses})"

    def allow(self) -> None:
        """Save the user's approval of this definition in this checkout."""
        self._consent_file.parent.mkdir(parents=True, exist_ok=True)
        self._consent_file.touch()

    def cached_listing(self) -> Listing | None:
        """Return the listing from the server's last run, in any session."""
        with suppress(OSError, ValueError):
            return Listing.model_validate_json(self._cache_file.read_bytes())
        return None

    def cache_listing(self, listing: Listing) -> None:
        """Save a listing atomically. A failure to write is ignored."""
        draft = self._cache_file.with_name(uuid4().hex)
        with suppress(OSError):
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(listing.model_dump_json(), encoding="utf-8")
            draft.replace(self._cache_file)

    @property
    def _cache_file(self) -> Path:
        return platformdirs.user_cache_path("hive") / "servers" / f"{self._fingerprint}.json"

    @property
    def _consent_file(self) -> Path:
        return platformdirs.user_data_path("hive") / "allowed-servers" / self._fingerprint

    @property
    def _fingerprint(self) -> str:
        identity = self.definition.model_dump(
            include={"command", "args", "env", "cwd", "url", "headers"}
        )
        identity |= {"inherits": "all"} if self.gets_every_variable else {}
        return sha256(ascii([str(self.root), identity]).encode()).hexdigest()
