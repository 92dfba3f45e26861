"""Runs the finders for bans, skills, rules and capabilities, and combines their results.

This happens at the start of each epoch. A session keeps the always-on rules that it started with. A
resume finds skills and servers again, but does not announce new ones to running bees.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from agents.features.capabilities.drafts import Drafts
from agents.features.capabilities.installed import Installed
from agents.features.capabilities.servers.definition import keys_in
from agents.features.capabilities.skill_files import slug
from agents.support.config_files import suggestion
from agents.workspace.git.checkout import Checkout
from hive.config.discovery.bans import Bans
from hive.config.discovery.capabilities import POINTS_AT_UNTRUSTED, UNTRUSTED, CapabilityFinder
from hive.config.discovery.claude_bans import read_claude_bans
from hive.config.discovery.codex_bans import read_codex_bans
from hive.config.discovery.locations import LEADS_OUT_UNTRUSTED, Locations
from hive.config.discovery.report import DiscoveryReport, ReportEntry
from hive.config.discovery.rules import RuleFinder
from hive.config.discovery.skills import SkillFinder
from hive.config.discovery.tables import SUBFOLDER_SETTINGS, UNREAD_BANS, UNSUPPORTED
from hive.config.settings import REPOSITORY_FILE, Settings
from store.errors import InputError
from store.events.capability import Inventory
from store.masking import Masker, secrets_in


@dataclass(frozen=True)
class Discovered:
    """Everything that was found and will be used."""

    inventory: Inventory
    """What an epoch records of the skills, rules and capabilities."""
    guidance: str
    """The text of the rules that are always on."""
    installed: Installed
    """What tools need at run time, such as paths and keys. It is never recorded."""
    bans: Bans

    def require_known_bans(self) -> None:
        """Raise InputError if a file that may ban commands or files cannot be read."""
        for why in self.bans.unreadable:
            raise InputError(
                f"{why}. Mend the file, or leave its program out of `capabilities.inherit`."
            )


def discover(
    checkout: Checkout,
    settings: Settings,
    environ: Mapping[str, str],
    masker: Masker,
    warn: Callable[[str], None],
) -> Discovered:
    """Find everything for a run, have the servers' keys masked, and warn of what is ignored."""
    found, entries = discover_with_report(checkout, settings, environ)
    for server in found.installed.servers.values():
        masker.learn([*keys_in(server.settings), *secrets_in(server.inherited)])
    # Loading the settings has already warned about the repository's settings file.
    waiting = {each.source for each in entries if each.note == UNTRUSTED} - {REPOSITORY_FILE}
    if waiting:
        files = ", ".join(sorted(waiting))
        warn(f"The servers and packs in {files} wait for `hive trust`, and are ignored until then.")
    if names := {each.name for each in entries if each.note == POINTS_AT_UNTRUSTED}:
        listed = ", ".join(sorted(names))
        warn(
            f"Your servers that could run this repository's files wait for `hive trust`: {listed}."
        )
    if outside := sorted({each.source for each in entries if each.note == LEADS_OUT_UNTRUSTED}):
        warn(f"Rules or skills outside the repository wait for `hive trust`: {', '.join(outside)}.")
    for each in entries:
        if each.kind == "server" and each.note.startswith("it is not valid JSON"):
            warn(f"The servers in {each.source} are left out, as {each.note}.")
    for why in () if found.bans.unreadable else found.bans.unknown.values():
        warn(f"{why}, so that program's servers and skills are left out. See `hive inherit`.")
    names = {slug(each.name) for each in entries if each.kind in ("server", "pack", "web")}
    for name in sorted(settings.capabilities.exposure.keys() - names):
        warn(
            f"capabilities.exposure names {name!r}, which is not an installed server, pack or web "
            f"tool. {suggestion(name, names)}"
        )
    return found


def discover_with_report(
    checkout: Checkout, settings: Settings, environ: Mapping[str, str]
) -> tuple[Discovered, list[ReportEntry]]:
    """Find everything, and also return a report of what is used or skipped, and why."""
    locations, report = Locations(checkout, environ), DiscoveryReport(settings.capabilities.inherit)
    bans = Bans(checkout.root, report)
    read_claude_bans(locations, bans)
    read_codex_bans(locations, bans)
    for location in locations.of(UNREAD_BANS):
        bans.not_applied("", location, "hive reads only the bans of Claude Code and Codex")
    skill_finder = SkillFinder(locations, report, bans)
    skill_finder.read()
    rules = RuleFinder(locations, report, skill_finder)
    rules.read()
    capability_finder = CapabilityFinder(checkout, locations, settings, environ, report, bans)
    capability_finder.read()
    for location in locations.of(SUBFOLDER_SETTINGS):
        if not locations.is_where_hive_started(location):
            why = f"as in its own program, it counts only for a start in {location.scope}/"
            report.skip("other", "", location.label, why)
    for why, paths in UNSUPPORTED.items():
        for location in locations.of(tuple((None, path) for path in paths)):
            report.skip("other", "", location.label, why)
    installed = Installed(
        inventory=Inventory(
            skills=tuple(skill_finder.skills.values()),
            rules=tuple(rules.per_file),
            capabilities=tuple(capability_finder.capabilities.values()),
            bans=tuple(bans.on_calls),
        ),
        skills={name: location.real for name, location in skill_finder.files.items()},
        servers=capability_finder.servers,
        trusted_packs=capability_finder.trusted_packs,
        allowed=settings.capabilities.allow,
        drafts=Drafts.of(checkout.common_dir),
    )
    guidance = "\n\n".join(f"From {rule.source}:\n\n{rule.text}" for rule in rules.always)
    discovered = Discovered(installed.inventory, guidance, installed, bans)
    return discovered, list(dict.fromkeys(report.entries))
