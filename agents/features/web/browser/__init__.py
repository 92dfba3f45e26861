"""The `browser` tool, and the Chromium that it drives."""
