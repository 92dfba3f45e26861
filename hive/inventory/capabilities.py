"""Gathers the servers, packs and web tools, which share one set of names."""

from collections.abc import Mapping
from pathlib import Path

from agents.capabilities.server import Server
from agents.capabilities.settings import ServerSettings
from agents.capabilities.skill_files import slug
from agents.web.supplier import CAPABILITIES as WEB
from agents.workspace import Checkout
from hive import trust
from hive.files import config_folder
from hive.inventory.account import Account
from hive.inventory.additions import additions, repository_packs
from hive.inventory.places import SERVERS, Place, Places
from hive.inventory.servers import written_servers
from hive.playbook import BUILT_IN
from hive.settings import REPOSITORY_FILE, Settings, read_layer, user_file
from store.errors import InputError
from store.events.capability import Capability

UNTRUSTED = "it is the repository's own, and waits for `hive trust`"
NAMED_TOOLS = 12
"""How many of a server's tools stand in for a description."""


class Catalogue:
    def __init__(
        self, checkout: Checkout, settings: Settings, environ: Mapping[str, str], account: Account
    ) -> None:
        self.capabilities: dict[str, Capability] = {}
        self.servers: dict[str, Server] = {}
        self._checkout = checkout
        self._settings = settings
        self._environ = environ
        self._account = account
        self._sources: dict[str, str] = {}

    def read(self, places: Places) -> None:
        is_trusted = trust.covers_additions(self._checkout.common_dir, additions(places))
        self._read_own_servers()
        files = self._account.wanted("server", places.of(SERVERS))
        for written in written_servers(files, places.root, self._account):
            with self._account.trying("server", written.name, written.place.label):
                settings = written.translated()
                if written.place.root and not is_trusted:
                    raise InputError(UNTRUSTED)
                self._add_server(written.name, settings, written.place)
        self._read_packs(places, is_trusted=is_trusted)
        for each in WEB:
            with self._account.trying("web", each.name, "hive"):
                self._add(each, "hive")

    def _read_own_servers(self) -> None:
        root = self._checkout.root
        file = Place(None, root / REPOSITORY_FILE, root)
        layer = read_layer(file.path)
        repositorys = layer.get("mcp", {})
        if not trust.is_trusted(self._checkout.common_dir, layer):
            for name in repositorys:
                self._account.leave("server", name, file.label, UNTRUSTED)
            repositorys = {}
        for name, settings in self._settings.mcp.items():
            place = file if name in repositorys else Place(None, user_file())
            with self._account.trying("server", name, place.label):
                self._add_server(name, settings, place)

    def _add_server(self, name: str, settings: ServerSettings, place: Place) -> None:
        server = Server.of(
            slug(name),
            settings,
            self._checkout.root,
            self._environ,
            is_repositorys=bool(place.root),
        )
        capability = Capability(
            kind="server",
            name=server.name,
            description=_description(server),
            exposure=settings.exposure,
            source=place.label,
            launch="" if server.may_start else server.launch,
        )
        self._add(capability, place.label)
        self.servers[server.name] = server

    def _read_packs(self, places: Places, *, is_trusted: bool) -> None:
        folders, own = [config_folder() / "packs", BUILT_IN / "packs"], repository_packs(places)
        if is_trusted:
            folders += dict.fromkeys(file.path.parent for file in own)
        for file in () if is_trusted else own:
            self._account.leave("pack", file.path.stem, file.label, UNTRUSTED)
        packs, broken = [], {}  # PENDING find_packs(folders)
        for path, reason in broken.items():
            self._account.leave("pack", path.stem, Place(None, path, places.root).label, reason)
        for pack in packs:
            path = Path(pack.source)
            source = (
                "hive" if path.is_relative_to(BUILT_IN) else Place(None, path, places.root).label
            )
            with self._account.trying("pack", pack.name, source):
                self._add(pack, source)

    def _add(self, capability: Capability, source: str) -> None:
        name = capability.name
        exposure = self._settings.capabilities.exposure.get(name, capability.exposure)
        if first := self._sources.get(name):
            raise InputError(f"{first} has that name and comes first")
        self._sources[name] = source
        if exposure == "never":
            raise InputError('its exposure is "never"')
        self.capabilities[name] = capability.model_copy(update={"exposure": exposure})
        note = "always open" if exposure == "always" else "opened when a task needs it"
        note += "; its first start needs a yes" if capability.launch else ""
        self._account.take(capability.kind, name, source, note)


def _description(server: Server) -> str:
    """Other programs keep none, so the tools' names say what a server is for, once it has run."""
    listing = server.cached()
    tools = [tool.name for tool in listing.tools[:NAMED_TOOLS]] if listing else []
    # A name reaches the prompt unscreened, so it must be no sentence.
    tools = [slug(name) for name in tools]
    description = server.written.description or f"MCP server for {server.name}."
    return description + (f" Tools: {', '.join(tools)}" if tools else "")
