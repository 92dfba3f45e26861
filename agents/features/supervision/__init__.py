"""Hooks that keep the queen and the bees on task, and the background work of a session.

The hooks catch dead ends, drift, early stops and unmet goals. In the background, it writes the
plain-language status and keeps an idle chat's prompt cache warm. Probes are not supervised, and the
queen of a swarm is never sent back to work.
"""
