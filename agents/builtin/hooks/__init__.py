"""The built-in hooks. `agents/core/hook.py` describes the hook points."""
