"""The servers and packs that a repository brings along, which wait for `hive trust`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, get_args

from agents.capabilities.settings import Program
from agents.workspace import Checkout
from hive import trust
from hive.inventory.account import Account
from hive.inventory.places import PACKS, SERVERS, Place, Places, children
from hive.inventory.servers import written_servers
from store.errors import InputError

LARGEST_PACK = 2**20


def additions(places: Places) -> dict[str, dict[str, Any]]:
    """Return the definitions by file and name, whichever programs are inherited from."""
    found: dict[str, dict[str, Any]] = {}
    own = [place for place in places.of(SERVERS) if place.root]
    for server in written_servers(own, places.root, Account(get_args(Program))):
        found.setdefault(server.place.label, {})[server.name] = server.fields
    for pack in repository_packs(places):
        # Through a link too, since the pack is read through it.
        with suppress(InputError):
            found[pack.label] = {"pack": Place(None, pack.path).read(LARGEST_PACK)}
    return found


def repository_packs(places: Places) -> Sequence[Place]:
    files = (folder.at(path) for folder in places.of(PACKS) for path in children(folder.path))
    return [file for file in files if file.path.suffix.lower() == ".toml"]


def set_trust(checkout: Checkout, *, trusted: bool) -> dict[str, dict[str, Any]]:
    """Trust them as they are now, or stop trusting them."""
    if not trusted:
        trust.revoke_additions(checkout.common_dir)
        return {}
    found = additions(Places(checkout, os.environ))
    trust.grant_additions(checkout.common_dir, found)
    return found
