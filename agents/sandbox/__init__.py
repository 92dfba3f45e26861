"""Confines a bee's commands, with what the operating system offers."""

from agents.sandbox.finding import find, why_not
from agents.sandbox.sandbox import Access, Policy, Sandbox

__all__ = ["Access", "Policy", "Sandbox", "find", "why_not"]
