"""Packs: TOML files that turn a command-line program or a debugger into tools and a prompt."""
