"""One bee: its loop, brains, tools and workspace."""
