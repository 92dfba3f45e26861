"""Builds what is recorded when an epoch opens, and the settings that a resume or fork inherits."""

import os
from importlib.metadata import version
from typing import Any

from agents.workspace.git.checkout import Checkout
from agents.workspace.git.version import check_git, git_version
from hive.config.settings import Settings, SettingsLayer, load_settings
from hive.runtime.driver import Driver
from hive.runtime.observer import RunObserver
from hive.runtime.services import DEFAULT_COST
from hive.sessions.project import Project
from hive.sessions.user_events import FrameOptions
from judges.cascade import NONE
from judges.points.goal_met import GoalMet
from store.errors import InputError
from store.events.playbook import Playbook
from store.projections.session import Session

DECISIONS_VERSION = 4
"""Raise this whenever the same recorded inputs would lead an actor to a different event.

A test replays sessions that were recorded under this number, and fails if one diverges.
"""

KEPT_FLAGS = (
    "model",
    "agent",
    "judge",
    "permissions",
    "test_command",
    "max_turns",
    "max_tokens",
    "max_cost",
    "max_time",
)
"""The flags that a session remembers for its later epochs.

No endpoint is among them, so a session from someone else cannot send an API key anywhere.
"""


def epoch_fields(
    driver: Driver, playbook: Playbook, flags: SettingsLayer, frame_options: FrameOptions
) -> dict[str, Any]:
    """Return the masked fields of the event that opens an epoch, or raise `InputError`."""
    merges = any(playbook.roles[role].makes_patches for s in playbook.steps for role in s.roles)
    if (warning := check_git(git_version(), merges=merges)) and playbook.needs_model:
        driver.observer.warn(warning)
    terms = driver.epoch_config(playbook).model_dump(mode="json")
    commands = [each.command for step in playbook.steps for each in step.criteria]
    for command in filter(None, [*commands, terms["test_command"]] if commands else ()):
        if driver.masker.mask(command) != command:
            raise InputError(
                "A command that checks patches holds a secret, and would run with it masked. "
                "Export the value as a variable, and name that in the command."
            )
    kept = {key: flags[key] for key in KEPT_FLAGS if key in flags}
    epoch = {
        "hive": version("hive-swarm"),
        "decisions": DECISIONS_VERSION,
        "terms": terms,
        "settings": kept,
        **frame_options.fields(),
    }
    if frame_options.until and not playbook.needs_model:
        raise InputError(
            f"The {playbook.name} playbook uses no model, so it cannot work towards --until. "
            "Use -p fix, or leave --until out."
        )
    if frame_options.until and not terms["models"] and terms["judges"][GoalMet.name] == NONE:
        raise InputError(
            "Nothing could confirm --until, as no agent checks its own work. Add --model, which "
            "then checks it, or leave --until out."
        )
    if playbook.needs_model:
        driver.discovered.require_known_bans()
        epoch["inventory"] = driver.discovered.inventory.model_dump(mode="json")
    driver.services.start_loading(playbook)  # Only now, so that no refusal has to wait for it.
    return driver.masker.mask_json(epoch)


def next_epoch_fields(
    driver: Driver, session: Session, flags: SettingsLayer, frame_options: FrameOptions
) -> dict[str, Any]:
    """Like `epoch_fields`, for a resume or a fork. New flags override the remembered ones."""
    kept = _remembered_flags(driver.checkout, session) | flags
    return epoch_fields(driver, session.started.playbook, kept, frame_options)


def next_epoch_settings(
    project: Project, session: Session, flags: SettingsLayer, observer: RunObserver
) -> Settings:
    """Load the settings for a session's next epoch.

    New flags override the remembered ones. The last epoch's configuration fills in whatever no
    flag, variable or file sets.
    """
    terms = session.terms
    earlier: SettingsLayer = {
        "models": terms.models,
        "agent": terms.agents,
        "test_command": terms.test_command,
        "max_turns": terms.limits.turns,
        "max_tokens": terms.limits.tokens,
        "max_time": terms.limits.seconds,
        "max_cost": None if terms.limits.cost == DEFAULT_COST else terms.limits.cost,
        "judge": terms.judge,
    }
    return load_settings(
        project.checkout,
        os.environ,
        observer.warn,
        _remembered_flags(project.checkout, session),
        flags,
        fallback=earlier,
    )


def _remembered_flags(checkout: Checkout, session: Session) -> SettingsLayer:
    """Return the flags that a session remembers."""
    kept = {key: value for key, value in session.epoch.settings.items() if key in KEPT_FLAGS}
    if session.started.root != str(checkout.root):
        # Permissions that were granted for another checkout do not carry over to this one.
        kept.pop("permissions", None)
    return kept
