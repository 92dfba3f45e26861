"""Additions: the MCP servers and packs that a repository defines, which need `hive trust`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, get_args

from agents.features.capabilities.settings import Program
from agents.workspace.git.checkout import Checkout
from hive.config import trust
from hive.config.discovery.locations import PACKS, SERVERS, Location, Locations, children
from hive.config.discovery.report import DiscoveryReport
from hive.config.discovery.servers import find_definitions
from store.errors import InputError

MAX_PACK_CHARACTERS = 2**20


def additions(locations: Locations) -> dict[str, dict[str, Any]]:
    """Return the repository's definitions by file and name, ignoring `capabilities.inherit`."""
    found: dict[str, dict[str, Any]] = {}
    own = [location for location in locations.of(SERVERS) if location.root]
    for server in find_definitions(own, locations.root, DiscoveryReport(get_args(Program))):
        found.setdefault(server.location.label, {})[server.name] = server.fields
    for pack in repository_packs(locations):
        # Follow symlinks out of the repository too, because loading the pack does.
        with suppress(InputError):
            found[pack.label] = {"pack": Location(None, pack.path).read(MAX_PACK_CHARACTERS)}
    return found


def repository_packs(locations: Locations) -> Sequence[Location]:
    files = (folder.at(path) for folder in locations.of(PACKS) for path in children(folder.path))
    return [file for file in files if file.path.suffix.lower() == ".toml"]


def set_trust(checkout: Checkout, *, trusted: bool) -> dict[str, dict[str, Any]]:
    """Trust the additions as they are now and return them, or revoke the trust."""
    if not trusted:
        trust.revoke_additions(checkout.common_dir)
        return {}
    found = additions(Locations(checkout, os.environ))
    trust.grant_additions(checkout.common_dir, found)
    return found
