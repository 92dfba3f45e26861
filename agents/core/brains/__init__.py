"""Brains, which choose an actor's next message and tool calls: a language model or a probe."""
