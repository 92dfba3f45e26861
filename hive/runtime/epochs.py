"""What an epoch records as it opens, and what a resume or a fork takes over from the last."""

import os
from importlib.metadata import version
from typing import Any

from agents.workspace.git.checkout import Checkout
from hive.config.settings import Settings, SettingsLayer, load_settings
from hive.runtime.driver import Driver
from hive.runtime.observer import RunObserver
from hive.runtime.services import DEFAULT_COST
from hive.sessions.project import Project
from hive.sessions.user_events import FrameOptions
from store.errors import InputError
from store.events.playbook import Playbook
from store.projections.session import Session

DECISIONS_VERSION = 1
"""Raise this whenever the same recorded inputs would lead an actor to a different event.

A test replays sessions that were recorded under this number, and fails if one diverges.
"""

KEPT_FLAGS = (
    "model",
    "judge",
    "permissions",
    "test_command",
    "max_turns",
    "max_tokens",
    "max_cost",
    "max_time",
)
"""The settings that a session remembers from its flags. No endpoint is among them, so a session
from someone else cannot send a key anywhere."""


def epoch_fields(
    driver: Driver, playbook: Playbook, flags: SettingsLayer, frame_options: FrameOptions
) -> dict[str, Any]:
    terms = driver.terms(playbook).model_dump(mode="json")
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
            f"The {playbook.name} playbook has no model to hold to a goal. "
            "Use -p fix, or leave --until out."
        )
    if playbook.needs_model:
        epoch["inventory"] = driver.discovered.inventory.model_dump(mode="json")
    return driver.masker.mask_json(epoch)


def next_epoch_fields(
    driver: Driver, session: Session, flags: SettingsLayer, frame_options: FrameOptions
) -> dict[str, Any]:
    kept = _kept(driver.checkout, session) | flags
    return epoch_fields(driver, session.started.playbook, kept, frame_options)


def settings_after(
    project: Project, session: Session, flags: SettingsLayer, observer: RunObserver
) -> Settings:
    """The session's flags hold until new ones replace them. Its terms fill what nothing sets."""
    terms = session.terms
    earlier: SettingsLayer = {
        "models": terms.models,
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
        _kept(project.checkout, session),
        flags,
        fallback=earlier,
    )


def _kept(checkout: Checkout, session: Session) -> SettingsLayer:
    kept = {key: value for key, value in session.epoch.settings.items() if key in KEPT_FLAGS}
    if session.started.root != str(checkout.root):
        # What somebody allowed on another machine is not allowed here.
        kept.pop("permissions", None)
    return kept
