"""Gathers the servers, packs and web tools, which share one set of names."""

from collections.abc import Mapping
from pathlib import Path

from agents.features.capabilities.definition import filled_in
from agents.features.capabilities.server import McpServer
from agents.features.capabilities.settings import ServerSettings
from agents.features.capabilities.skill_files import slug
from agents.features.capabilities.tools import FIXED_TOOLS, USE_TOOL
from agents.features.packs.provider import find_packs
from agents.features.web.provider import CAPABILITIES as WEB
from agents.features.web.provider import WEB_TOOLS
from agents.registry import TOOLS
from agents.support.config_files import read_text
from agents.workspace.git.checkout import Checkout
from hive.config import trust
from hive.config.discovery.additions import additions, repository_packs
from hive.config.discovery.locations import SERVERS, Location, Locations
from hive.config.discovery.report import DiscoveryReport
from hive.config.discovery.servers import written_servers
from hive.config.paths import config_folder
from hive.config.playbooks.loader import BUILT_IN
from hive.config.settings import REPOSITORY_FILE, Settings, read_layer, user_file
from store.errors import InputError
from store.events.capability import Capability

UNTRUSTED = "it is the repository's own, and waits for `hive trust`"
NAMED_TOOLS = 12
"""How many of a server's tools stand in for a description."""


class Catalogue:
    def __init__(
        self,
        checkout: Checkout,
        places: Locations,
        settings: Settings,
        environ: Mapping[str, str],
        account: DiscoveryReport,
    ) -> None:
        self.capabilities: dict[str, Capability] = {}
        self.servers: dict[str, McpServer] = {}
        self.trusted_packs: dict[str, str] = {}
        self._checkout = checkout
        self._settings = settings
        self._environ = environ
        self._account = account
        self._places = places
        self._is_trusted = trust.covers_additions(checkout.common_dir, additions(places))
        self._sources: dict[str, str] = {}

    def read(self) -> None:
        self._read_own_servers()
        files = self._account.wanted("server", self._places.of(SERVERS))
        found = written_servers(files, self._places.root, self._account)
        # As in Claude Code, the user's own for this project stands in for the repository's.
        for written in sorted(found, key=lambda each: not each.is_for_project):
            with self._account.trying("server", written.name, written.place.label):
                settings = written.translated()
                if written.place.root and not self._is_trusted:
                    raise InputError(UNTRUSTED)
                self._add_server(
                    written.name, settings, written.place, is_for_project=written.is_for_project
                )
        self._read_packs()
        for each in WEB:
            with self._account.trying("web", each.name, "hive"):
                self._add(each, "hive")

    def _read_own_servers(self) -> None:
        root = self._checkout.root
        file = Location(None, root / REPOSITORY_FILE, root)
        layer = read_layer(file.path)
        of_the_repository = layer.get("mcp", {})
        if not trust.is_trusted(self._checkout.common_dir, layer):
            for name in of_the_repository:
                self._account.leave("server", name, file.label, UNTRUSTED)
            of_the_repository = {}
        for name, settings in self._settings.mcp.items():
            place = file if name in of_the_repository else Location(None, user_file())
            with self._account.trying("server", name, place.label):
                self._add_server(name, settings, place)

    def _add_server(
        self, name: str, written: ServerSettings, place: Location, *, is_for_project: bool = False
    ) -> None:
        root = self._checkout.root
        server = McpServer(
            slug(name),
            written,
            filled_in(written, root, self._environ),
            root,
            is_repositorys=bool(place.root),
            starts_in_checkout=bool(place.root) or is_for_project or self._is_trusted,
        )
        capability = Capability(
            kind="server",
            name=server.name,
            description=_description(server),
            exposure=written.exposure,
            source=place.label,
            launch="" if server.may_start else server.launch,
        )
        self._add(capability, place.label, _remark(server))
        self.servers[server.name] = server

    def _read_packs(self) -> None:
        places = self._places
        folders, own = [config_folder() / "packs", BUILT_IN / "packs"], repository_packs(places)
        if self._is_trusted:
            folders += dict.fromkeys(file.path.parent for file in own)
        for file in () if self._is_trusted else own:
            self._account.leave("pack", file.path.stem, file.label, UNTRUSTED)
        packs, broken = find_packs(folders, {*TOOLS, *FIXED_TOOLS, USE_TOOL.name, *WEB_TOOLS})
        for path, reason in broken.items():
            self._account.leave("pack", path.stem, Location(None, path, places.root).label, reason)
        for pack in packs:
            path = Path(pack.source)
            source = (
                "hive" if path.is_relative_to(BUILT_IN) else Location(None, path, places.root).label
            )
            with self._account.trying("pack", pack.name, source):
                self._add(pack, source)
                if any(file.path == path for file in own):
                    self.trusted_packs[pack.source] = read_text(path)

    def _add(self, capability: Capability, source: str, remark: str = "") -> None:
        name = capability.name
        exposure = self._settings.capabilities.exposure.get(name, capability.exposure)
        if first := self._sources.get(name):
            raise InputError(f"{first} has that name and comes first")
        self._sources[name] = source
        if exposure == "never":
            raise InputError('its exposure is "never"')
        self.capabilities[name] = capability.model_copy(update={"exposure": exposure})
        note = "always open" if exposure == "always" else "opened when a task needs it"
        self._account.take(capability.kind, name, source, note + remark)


def _remark(server: McpServer) -> str:
    if not server.may_start:
        return "; its first start needs a yes"
    is_outside = server.settings.command and not server.starts_in_checkout
    return "; starts outside the checkout until `hive trust`" if is_outside else ""


def _description(server: McpServer) -> str:
    """Other programs keep none, so the tools' names say what a server is for, once it has run."""
    listing = server.cached()
    tools = [tool.name for tool in listing.tools[:NAMED_TOOLS]] if listing else []
    # A name reaches the prompt unscreened, so it must be no sentence.
    tools = [slug(name) for name in tools]
    named = f"Tools: {', '.join(tools)}" if tools else ""
    return f"{server.written.description} {named}".strip()
