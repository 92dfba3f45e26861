"""Runs a bee's commands in the operating system's sandbox: bubblewrap or `sandbox-exec`."""
