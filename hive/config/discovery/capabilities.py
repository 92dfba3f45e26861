"""Finds the capabilities: MCP servers, packs and web tools. They share one namespace."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from agents.features.capabilities.provider import is_offered
from agents.features.capabilities.servers.definition import points_at
from agents.features.capabilities.servers.server import McpServer
from agents.features.capabilities.settings import ServerSettings
from agents.features.capabilities.skill_files import slug
from agents.features.capabilities.tools import FIXED_TOOLS, USE_TOOL
from agents.features.packs.provider import find_packs
from agents.features.web.provider import CAPABILITIES as WEB
from agents.features.web.provider import WEB_TOOLS
from agents.registry import TOOLS
from agents.support.bans import ban_on
from agents.support.config_files import read_text
from agents.workspace.git.checkout import Checkout
from hive.config import trust
from hive.config.discovery.additions import additions, repository_packs
from hive.config.discovery.bans import Bans
from hive.config.discovery.environments import Environments, ServerLaunch, variables_set_in
from hive.config.discovery.locations import Location, Locations
from hive.config.discovery.report import DiscoveryReport
from hive.config.discovery.servers import ServerDefinition, find_definitions, layered
from hive.config.discovery.tables import SERVERS
from hive.config.paths import BUILT_IN, config_folder
from hive.config.settings import REPOSITORY_FILE, Settings, read_layer, user_file
from store.errors import InputError
from store.events.capability import Ban, Capability

UNTRUSTED = "it is defined by the repository, and waits for `hive trust`"
POINTS_AT_UNTRUSTED = "it could run this repository's files, and waits for `hive trust`"
UNTRUSTED_VARIABLES = "servers get the repository's variables only after `hive trust`"
MAX_NAMED_TOOLS = 12
"""How many of a server's tool names are added to its description."""


class CapabilityFinder:
    """Collects capabilities and reports each. Of two with the same name, the first wins."""

    def __init__(
        self,
        checkout: Checkout,
        locations: Locations,
        settings: Settings,
        environ: Mapping[str, str],
        report: DiscoveryReport,
        bans: Bans,
    ) -> None:
        self.capabilities: dict[str, Capability] = {}
        self.servers: dict[str, McpServer] = {}
        self.trusted_packs: dict[str, str] = {}
        self._checkout = checkout
        self._settings = settings
        self._environ = environ
        self._report = report
        self._bans = bans
        self._locations = locations
        self._is_trusted = trust.covers_additions(checkout.common_dir, additions(locations))
        self._sources: dict[str, str] = {}
        self._environments = Environments(
            checkout.root, environ, self._claudes_variables(), is_trusted=self._is_trusted
        )

    def read(self) -> None:
        self._read_own_servers()
        files = self._report.inherited("server", self._locations.of(SERVERS))
        found = find_definitions(files, self._locations, self._report)
        # A server that is switched off in one file must not come back through another.
        switched_off = self._bans.switched_off | {
            slug(each.name): f"it is switched off in {each.location.label}"
            for each in found
            if each.is_switched_off
        }
        found = layered(found, is_trusted=self._is_trusted)
        # As in Claude Code, the user's definition for this project overrides the repository's.
        for definition in sorted(found, key=lambda each: not each.is_for_project):
            with self._report.skip_on_error("server", definition.name, definition.location.label):
                if why := switched_off.get(slug(definition.name)):
                    raise InputError(why)
                self._add_inherited(definition)
        self._read_packs()
        for each in WEB:
            with self._report.skip_on_error("web", each.name, "hive"):
                # Only a ban on every host covers this one.
                if (ban := ban_on(self._bans.on_calls, "host", "")) and not ban.asks:
                    raise InputError(f"it is denied by {ban.rule} in {ban.source}")
                self._add(each, "hive")

    def _claudes_variables(self) -> Iterator[dict[str, str]]:
        """Yield the `env` tables of Claude Code's settings that its servers may have."""
        if "claude" not in self._settings.capabilities.inherit:
            return
        for location, env in variables_set_in(self._locations):
            if location.scope:
                why = "hive takes no variables from a subfolder"
                self._report.skip("other", "env", location.label, why)
            elif location.root and not self._is_trusted:
                self._report.skip("other", "env", location.label, UNTRUSTED_VARIABLES)
            else:
                self._report.take("other", "env", location.label, "for Claude Code's servers only")
                yield env

    def _add_inherited(self, definition: ServerDefinition) -> None:
        location = definition.location
        if location.root and not self._is_trusted:
            raise InputError(UNTRUSTED)
        settings = definition.translated()
        launch = self._environments.of(definition, settings)
        self._add_server(
            definition.name,
            settings,
            launch,
            location,
            is_for_project=definition.is_for_project,
            ignored=definition.ignored_keys(),
        )

    def _read_own_servers(self) -> None:
        """Add the servers under `[mcp]` in hive's settings."""
        root = self._checkout.root
        file = Location(None, root / REPOSITORY_FILE, root)
        layer = read_layer(file.path)
        of_the_repository = layer.get("mcp", {})
        if not trust.is_trusted(self._checkout.common_dir, layer):
            for name in of_the_repository:
                self._report.skip("server", name, file.label, UNTRUSTED)
            of_the_repository = {}
        for name, settings in self._settings.mcp.items():
            location = file if name in of_the_repository else Location(None, user_file())
            with self._report.skip_on_error("server", name, location.label):
                self._add_server(name, settings, self._environments.of_own(settings), location)

    def _add_server(
        self,
        name: str,
        definition: ServerSettings,
        launch: ServerLaunch,
        location: Location,
        *,
        is_for_project: bool = False,
        ignored: Sequence[str] = (),
    ) -> None:
        root = self._checkout.root
        self._bans.check_tools_of(name)
        is_for_here = bool(location.root) or is_for_project or self._is_trusted
        if not is_for_here and points_at(root, definition, {**self._environ, **launch.inherited}):
            raise InputError(POINTS_AT_UNTRUSTED)
        server = McpServer(
            slug(name),
            name,
            definition,
            launch.settings,
            root,
            is_from_repository=bool(location.root),
            starts_in_checkout=is_for_here,
            inherited=launch.inherited,
            gets_every_variable=launch.gets_every_variable,
            gets_roots=location.program in ("claude", "cursor"),
        )
        if location.program:
            self._bans.check_server(name, server.settings, location.program)
        capability = Capability(
            kind="server",
            name=server.name,
            description=_description(server, self._bans.on_calls),
            exposure=definition.exposure,
            source=location.label,
            launch="" if server.may_start else server.launch,
        )
        unset = [f"{', '.join(launch.unset)} not set"] if launch.unset else []
        ignoring = [f"ignoring its {', '.join(ignored)}"] if ignored else []
        remarks = "".join(f"; {each}" for each in (*unset, *ignoring, *server.remarks()))
        self._add(capability, location.label, _start_note(server) + remarks)
        self.servers[server.name] = server

    def _read_packs(self) -> None:
        locations = self._locations
        folders, own = [config_folder() / "packs", BUILT_IN / "packs"], repository_packs(locations)
        if self._is_trusted:
            folders += dict.fromkeys(file.path.parent for file in own)
        for file in () if self._is_trusted else own:
            self._report.skip("pack", file.path.stem, file.label, UNTRUSTED)
        packs, broken = find_packs(folders, {*TOOLS, *FIXED_TOOLS, USE_TOOL.name, *WEB_TOOLS})
        for path, reason in broken.items():
            self._report.skip("pack", path.stem, Location(None, path, locations.root).label, reason)
        for pack in packs:
            path = Path(pack.source)
            source = (
                "hive"
                if path.is_relative_to(BUILT_IN)
                else Location(None, path, locations.root).label
            )
            with self._report.skip_on_error("pack", pack.name, source):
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
        self._report.take(capability.kind, name, source, note + remark)


def _start_note(server: McpServer) -> str:
    """Return the part of a server's note in the report that says how it starts."""
    if not server.may_start:
        return "; its first start needs a yes"
    is_outside = server.settings.command and not server.starts_in_checkout
    return "; starts outside the checkout until `hive trust`" if is_outside else ""


def _description(server: McpServer, bans: Sequence[Ban]) -> str:
    """Return a server's description, with its tools' names if it has run before.

    Other programs' definitions have no description, so the names are all that says what it is for.
    """
    listing = server.cached_listing()
    tools = [each.name for each in listing.tools] if listing else []
    tools = [name for name in tools if is_offered(server, name, bans)][:MAX_NAMED_TOOLS]
    # Names reach the prompt unfiltered, so reduce them to slugs that cannot read as sentences.
    tools = [slug(name) for name in tools]
    named = f"Tools: {', '.join(tools)}" if tools else ""
    return f"{server.definition.description} {named}".strip()
