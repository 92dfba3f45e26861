"""The agent loop, and the interfaces that tools, hooks and features implement."""
