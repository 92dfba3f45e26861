"""Finds the rules, skills and capabilities that the user has, and changes none of their files."""

from collections.abc import Callable, Mapping

from agents.capabilities.definition import keys_in
from agents.capabilities.drafts import Drafts
from agents.capabilities.installed import Installed
from agents.capabilities.skill_files import slug
from agents.files import suggestion
from agents.workspace import Checkout
from hive.inventory.account import Account, Entry
from hive.inventory.capabilities import UNTRUSTED, Catalogue
from hive.inventory.places import UNREAD, Places
from hive.inventory.rules import Rulebook
from hive.inventory.skills import Skillbook, find_skills
from hive.settings import REPOSITORY_FILE, Settings
from store.events.capability import Inventory
from store.masking import Masker


def take_inventory(
    checkout: Checkout,
    settings: Settings,
    environ: Mapping[str, str],
    masker: Masker,
    warn: Callable[[str], None],
) -> Installed:
    installed, entries = survey(checkout, settings, environ)
    masker.learn(key for server in installed.servers.values() for key in keys_in(server.settings))
    # The settings have given their own warning.
    waiting = {each.source for each in entries if each.note == UNTRUSTED} - {REPOSITORY_FILE}
    if waiting:
        warn(f"The servers and packs in {', '.join(sorted(waiting))} wait for `hive trust`.")
    names = {slug(each.name) for each in entries if each.kind in ("server", "pack", "web")}
    for name in sorted(settings.capabilities.exposure.keys() - names):
        warn(f"capabilities.exposure names {name!r}, which is not here. {suggestion(name, names)}")
    return installed


def survey(
    checkout: Checkout, settings: Settings, environ: Mapping[str, str]
) -> tuple[Installed, list[Entry]]:
    places, account = Places(checkout, environ), Account(settings.capabilities.inherit)
    skillbook = Skillbook(account)
    find_skills(places, account, skillbook)
    rules = Rulebook(account, skillbook)
    rules.read(places)
    catalogue = Catalogue(checkout, places, settings, environ, account)
    catalogue.read()
    for place in places.of(UNREAD):
        account.leave("other", "", place.label, "hive reads only rules, skills and MCP servers")
    installed = Installed(
        inventory=Inventory(
            skills=tuple(skillbook.skills),
            rules=tuple(rules.per_file),
            capabilities=tuple(catalogue.capabilities.values()),
        ),
        guidance="\n\n".join(f"From {rule.source}:\n\n{rule.text}" for rule in rules.always),
        skills={name: place.real for name, place in skillbook.places.items()},
        servers=catalogue.servers,
        trusted_packs=catalogue.trusted_packs,
        allowed=settings.capabilities.allow,
        drafts=Drafts.of(checkout.common_dir),
    )
    return installed, account.entries
