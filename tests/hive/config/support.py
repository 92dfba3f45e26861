"""Runs discovery in a folder, and picks out parts of what it finds."""

import os

from agents.workspace.git.checkout import Checkout
from hive.config.discovery.additions import set_trust
from hive.config.discovery.inventory import discover_with_report
from hive.config.settings import load_settings


def found_in(folder):
    checkout = Checkout.find(folder)
    return discover_with_report(checkout, load_settings(checkout, os.environ, print), os.environ)


def bans_in(folder):
    return found_in(folder)[0].inventory.bans


def left_out(folder):
    return {(each.source, each.name): each.note for each in found_in(folder)[1] if not each.taken}


def reasons(folder):
    return {source: note for (source, _), note in left_out(folder).items()}


def trust(folder):
    return set_trust(Checkout.find(folder), trusted=True)
